package fft

import (
	"math/bits"
	"slices"
)

const (
	lanes      = 16
	tilePoints = lanes * lanes
)

// A row is 16 points: successive ones in time, and in a spectrum as position has it.
type row struct{ re, im [lanes]float32 }

func (r *row) at(lane int) complex64     { return complex(r.re[lane], r.im[lane]) }
func (r *row) set(lane int, z complex64) { r.re[lane], r.im[lane] = real(z), imag(z) }

// position returns where position i of the bit-reversed order lies in a spectrum, whose tiles are transposed.
func position(spectrum []row, i int) (r *row, lane int) {
	u := uint(i)
	return &spectrum[u/tilePoints*lanes+u%lanes], int(u / lanes % lanes)
}

// A level is one pass. Each of its blocks is radix blocks of the level below, stride rows apart.
type level struct{ radix, stride int }

// A layout places rows in time. A pass reads up to 16 streams at once, which at a stride of a power
// of two would all fall in one set of the cache. So rows of zeros make each stride odd.
type layout struct {
	rows    int     // without those zeros
	runRows int     // in a block of the lowest level, which has none
	levels  []level // from the narrowest
}

func newLayout(rows int) layout {
	l := layout{rows: rows}
	stride := 4 // the kernels for tiles do the pass below this
	for _, radix := range radices(rows / stride) {
		l.levels = append(l.levels, level{radix, stride})
		stride = radix*stride + 1
	}
	l.runRows = l.levels[0].radix * l.levels[0].stride
	return l
}

// radices factors n into as few passes as can be, from the narrowest.
// A lesser radix goes second, where the data are still near: wider passes go further for theirs.
func radices(n int) []int {
	log := bits.TrailingZeros(uint(n))
	passes := slices.Repeat([]int{16}, log/4)
	switch second := min(1, len(passes)); log % 4 {
	case 1:
		return slices.Insert(passes[1:], min(1, len(passes)-1), 4, 8)
	case 2:
		return slices.Insert(passes, second, 4)
	case 3:
		return slices.Insert(passes, second, 8)
	}
	return passes
}

func (l *layout) top() level { return l.levels[len(l.levels)-1] }

// offset returns where row i lies.
func (l *layout) offset(i int) int {
	at := i % 4
	i /= 4
	for _, v := range l.levels {
		at += i & (v.radix - 1) * v.stride
		i >>= bits.TrailingZeros(uint(v.radix))
	}
	return at
}
