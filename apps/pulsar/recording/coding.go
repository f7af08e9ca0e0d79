package recording

// A Coding is how one value is stored. Readers give each value of under 8 bits a byte of its own.
type Coding uint8

// Voltages are Signed8 or in offset binary; power is in any of the last three, little-endian.
const (
	Signed8 Coding = iota
	Offset1
	Offset2
	Offset4
	Offset8
	Unsigned8
	Unsigned16
	Float32
)

// Missing is the byte for a lost value in offset binary of under 8 bits. Its level is 0.
const Missing = 0xff

// Bytes returns the size of one value.
func (c Coding) Bytes() int {
	switch c {
	case Unsigned16:
		return 2
	case Float32:
		return 4
	default:
		return 1
	}
}

// Levels returns the value of each byte, for a coding of one byte.
func (c Coding) Levels() (levels [256]float32) {
	const outer = 3.316505 // the best for 2-bit samples of Gaussian noise
	for code := range levels {
		switch {
		case c == Signed8:
			levels[code] = float32(int8(code))
		case c == Unsigned8:
			levels[code] = float32(code)
		case c == Offset8:
			levels[code] = float32(code) - 127.5
		case c == Offset4 && code < 16:
			levels[code] = float32(code - 8)
		case c == Offset2 && code < 4:
			levels[code] = [...]float32{-outer, -1, 1, outer}[code]
		case c == Offset1 && code < 2:
			levels[code] = float32(2*code - 1)
		}
	}
	return levels
}

// Silence fills raw with the value that stands for no data.
func (c Coding) Silence(raw []byte) {
	var code byte
	switch c {
	case Offset1, Offset2, Offset4:
		code = Missing
	case Offset8:
		code = 128 // no level is nearer to 0
	default:
	}
	for n := copy(raw, []byte{code}); n < len(raw); n *= 2 {
		copy(raw[n:], raw[:n])
	}
}
