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

// Samples are points of two bytes each, among others' bytes. Any that Data is too short for are 0.
type Samples struct {
	Data       []byte
	Levels     *Levels
	Stride     int  // bytes from one point to the next
	Real, Imag int  // where a point's two bytes are among those
	Successive bool // whether they are successive values of a real signal, rather than one complex value
}

// load sets the transform's points to s.
func (t *transform) load(s *Samples) {
	if min(s.Real, s.Imag) < 0 || max(s.Real, s.Imag) >= s.Stride {
		panic(fmt.Sprintf("fft: a point of %d bytes has no bytes %d and %d", s.Stride, s.Real, s.Imag))
	}
	t.fill(min(len(s.Data)/s.Stride, t.n), func(run []row, first, count int) {
		data := s.Data[first*s.Stride:]
		if count >= lanes {
			t.decode(run[:count/lanes], data, s)
		}
		for i := count - count%lanes; i < count; i++ {
			point := data[i*s.Stride:]
			run[i/lanes].set(i%lanes, complex(s.Levels.table[point[s.Real]], s.Levels.table[point[s.Imag]]))
		}
	})
}
