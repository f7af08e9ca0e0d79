package fft

import "fmt"

// Levels give the value of each byte.
type Levels struct {
	table [256]float32

	linear bool // whether byte b is int8(b^flip) + offset, which vectors compute faster than they look it up
	flip   byte
	offset float32
}

// NewLevels returns the levels in table.
func NewLevels(table [256]float32) *Levels {
	for _, flip := range []byte{0, 0x80} {
		l := &Levels{table: table, linear: true, flip: flip, offset: table[flip]}
		for b, level := range table {
			l.linear = l.linear && level == float32(int8(byte(b)^flip))+l.offset
		}
		if l.linear {
			return l
		}
	}
	return &Levels{table: table}
}

// Samples are points of two bytes each, among others' bytes.
type Samples struct {
	Data       []byte
	Levels     *Levels
	Stride     int // bytes from one point to the next
	Real, Imag int // where a point's two bytes are among those

	// Lead is the number of the first point of Data. Those before it, and those that Data is too short for, are 0.
	Lead int
	// Successive says that the two bytes are successive values of a real signal, rather than one complex value.
	Successive bool
}

// load sets the transform's points to s.
func (t *transform) load(s *Samples) {
	if min(s.Lead, s.Real, s.Imag) < 0 || max(s.Real, s.Imag) >= s.Stride {
		panic(fmt.Sprintf("fft: bytes %d and %d of every %d, from point %d on", s.Real, s.Imag, s.Stride, s.Lead))
	}
	end := min(s.Lead+len(s.Data)/s.Stride, t.n)
	t.fill(end, func(run []row, first int) {
		if first < s.Lead {
			clear(run)
		}
		for i, stop := max(first, s.Lead), min(first+len(run)*lanes, end); i < stop; {
			x, data := run[(i-first)/lanes:], s.Data[(i-s.Lead)*s.Stride:]
			if whole := (stop - i) / lanes; whole > 0 && i%lanes == 0 {
				t.decode(x[:whole], data, s)
				i += whole * lanes
			} else {
				x[0].set(i%lanes, complex(s.Levels.table[data[s.Real]], s.Levels.table[data[s.Imag]]))
				i++
			}
		}
	})
}
