package fft

import "math/bits"

// kernels are the loops that do the arithmetic, for one instruction set.
// The portable ones say what each does. The vector ones check no lengths, and need them above 0.
type kernels struct {
	name         string
	passes       [3]pass // of radix 4, 8 and 16
	forwardTiles func(spectrum, x []row, w []twiddle, twists []twist)
	inverseTiles func(x, spectrum, filter []row, w []twiddle, twists []twist)
	multiply     func(spectrum, filter []row)
	untangle     func(a, b []row, w *complex64)
	decode       func(x []row, data []byte, s *Samples)
	addBins      func(bins, power []float32, width int, scale float32)
}

type pass struct {
	forward, inverse func(x []row, w []twiddle, block int)
	detect           func(power []float32, powerStride int, x []row, stride, rows int)
}

func (k *kernels) pass(v level) *pass { return &k.passes[bits.TrailingZeros(uint(v.radix/4))] }

// supported returns the kernels that this processor can run, the fastest first.
func supported() []*kernels { return append(vectorKernels(), &portable) }

var portable = kernels{
	"portable", [3]pass{radix(4).pass(), radix(8).pass(), radix(16).pass()},
	forwardTiles, inverseTiles, multiply, untangle, decode, addBins,
}

// A radix is the number of equal pieces that a pass splits a block into.
type radix int

func (r radix) pass() pass { return pass{r.forward, r.inverse, r.detect} }

// forward splits x, which is the given block of its level: into r/4 pieces, and each of those into four.
func (r radix) forward(x []row, w []twiddle, block int) {
	switch r {
	case 8:
		split2(x, w[block][1])
	case 16:
		split4(x, &w[block])
	}
	pieces := int(r) / 4
	for i, size := 0, len(x)/pieces; i < pieces; i++ {
		split4(x[i*size:][:size], &w[block*pieces+i])
	}
}

// inverse undoes forward, but for a factor of r.
func (r radix) inverse(x []row, w []twiddle, block int) {
	pieces := int(r) / 4
	for i, size := 0, len(x)/pieces; i < pieces; i++ {
		merge4(x[i*size:][:size], &w[block*pieces+i])
	}
	switch r {
	case 8:
		merge2(x, w[block][1])
	case 16:
		merge4(x, &w[block])
	}
}

// detect is inverse for block 0, over the first rows of each piece. It leaves x alone, and writes the result's power.
func (r radix) detect(power []float32, powerStride int, x []row, stride, rows int) {
	var column [16]row
	for j := range rows {
		for i := range int(r) {
			column[i] = x[i*stride+j]
		}
		r.inverse(column[:r], firstTwiddles[:], 0)
		for i := range int(r) {
			z, dst := &column[i], power[i*powerStride+j*lanes:][:lanes]
			for lane := range dst {
				dst[lane] = z.re[lane]*z.re[lane] + z.im[lane]*z.im[lane]
			}
		}
	}
}

// forwardTiles finishes the transform of each block of four rows of x. w and twists start with the first tile's.
func forwardTiles(spectrum, x []row, w []twiddle, twists []twist) {
	for t := range len(x) / lanes {
		tile, dst := [lanes]row(x[t*lanes:]), spectrum[t*lanes:][:lanes]
		for i := range 4 {
			split4(tile[4*i:][:4], &w[4*t+i])
		}
		for j := range dst {
			for lane := range lanes {
				dst[j].set(lane, mul(tile[lane].at(j), mul(twists[t][j], laneTwists[j].at(lane))))
			}
		}
		radix(16).forward(dst, firstTwiddles[:], 0)
	}
}

// inverseTiles multiplies spectrum by filter, in place, and undoes forwardTiles from the product, but for a factor of 64.
func inverseTiles(x, spectrum, filter []row, w []twiddle, twists []twist) {
	multiply(spectrum, filter)
	for t := range len(x) / lanes {
		tile, dst := [lanes]row(spectrum[t*lanes:]), x[t*lanes:][:lanes]
		radix(16).inverse(tile[:], firstTwiddles[:], 0)
		for j := range tile {
			for lane := range dst {
				dst[lane].set(j, mulConj(tile[j].at(lane), mul(twists[t][j], laneTwists[j].at(lane))))
			}
		}
		for i := range 4 {
			merge4(dst[4*i:][:4], &w[4*t+i])
		}
	}
}

func multiply(spectrum, filter []row) {
	for i := range spectrum {
		x, h := &spectrum[i], &filter[i]
		for lane := range lanes {
			x.set(lane, mul(x.at(lane), h.at(lane)))
		}
	}
}

// untangle applies untanglePair to the points of a, which starts a tile whose turn is w, and those of b backwards.
func untangle(a, b []row, w *complex64) {
	for i := range a {
		mirror := &b[len(b)-1-i]
		for lane := range lanes {
			p, q := untanglePair(a[i].at(lane), mirror.at(lanes-1-lane), mul(*w, laneTurns[i].at(lane)))
			a[i].set(lane, p)
			mirror.set(lanes-1-lane, q)
		}
	}
}

// decode fills x with the samples that start data.
func decode(x []row, data []byte, s *Samples) {
	levels, stride := &s.Levels.table, s.Stride
	for i := range x {
		r, re, im := &x[i], data[i*lanes*stride+s.Real:], data[i*lanes*stride+s.Imag:]
		for lane := range lanes {
			r.re[lane], r.im[lane] = levels[re[lane*stride]], levels[im[lane*stride]]
		}
	}
}

// binsAtOnce divides the number of bins that addBins is given.
const binsAtOnce = 8

// addBins adds to each bin the sum of its width values of power, times scale.
// Its vector twins read, and ignore, up to 7 values past the last bin.
func addBins(bins, power []float32, width int, scale float32) {
	for i := range bins {
		var sum float32
		for _, p := range power[i*width:][:width] {
			sum += p
		}
		bins[i] += sum * scale
	}
}
