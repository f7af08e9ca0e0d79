// Package fft is a single-precision Fourier transform made for convolution.
//
// A convolution does not care in which order the frequencies lie, so none is restored.
// Points lie in rows of 16, real and imaginary parts apart, which is one vector of each for
// AVX-512 and two for AVX2. The forward transform takes them as a polynomial, and splits its
// remainder modulo zᵐ-c into those modulo the factors of that, so all the butterflies of a block
// share one twiddle, and no table is nearly as large as the data. It does so in passes of radix 4,
// 8 or 16, depth first, so all but the widest run in the cache. The last splits would be within
// rows; for them each tile of 16 rows is transposed, and stays so. The inverse retraces the steps.
//
// The AVX2 and AVX-512 kernels give the same bits. The portable ones round differently.
package fft

import (
	"fmt"
	"math/bits"
	"sync"
)

// A Plan holds the tables for one length, about a byte for each point. It is safe for concurrent use.
type Plan struct {
	n int
	layout
	*kernels
	twiddles []twiddle   // by block, at any level
	twists   []twist     // by tile
	turns    []complex64 // by tile, for untangle
	spare    sync.Pool   // of *transform, for Forward and Convolve
}

// Size returns the least length that NewPlan accepts and that holds n points.
func Size(n int) int { return 1 << bits.Len(uint(max(n, 4)-1)) }

// NewPlan returns a plan for n points. It panics unless n is a power of two, 4 or more.
func NewPlan(n int) *Plan { return newPlan(n, supported()[0]) }

func newPlan(n int, k *kernels) *Plan {
	if n != Size(n) {
		panic(fmt.Sprintf("fft: length %d is not a power of two, 4 or more", n))
	}
	// Fewer points than a tile are padded with zeros. Their spectrum is then the first n positions of the tile's.
	tiles := max(n/tilePoints, 1)
	p := &Plan{n: n, layout: newLayout(tiles * lanes), kernels: k}
	p.twiddles, p.twists, p.turns = newTwiddles(4*tiles), newTwists(tiles), newTurns(tiles)
	p.spare.New = func() any { return p.newTransform() }
	return p
}

// Kernel names the instruction set that the plan uses.
func (p *Plan) Kernel() string { return p.name }

// Bin returns the frequency bin that lies at position i of a spectrum. The
// order is its own inverse, so Bin also returns the position of bin i.
func (p *Plan) Bin(i int) int { return reversed(i, p.n) }

// reversed returns i with its bits in reverse order, among n numbers.
func reversed(i, n int) int {
	return int(bits.Reverse(uint(i)) >> (bits.UintSize - bits.TrailingZeros(uint(n))))
}

// Forward replaces x by its spectrum, X[k] = Σ x[j]·exp(-2πi·jk/n), in the
// order that Bin describes. It panics unless x has the plan's length.
func (p *Plan) Forward(x []complex64) {
	p.check(len(x))
	t := p.spare.Get().(*transform)
	defer p.spare.Put(t)
	t.fill(p.n, func(run []row, first, count int) {
		for i, z := range x[first:][:count] {
			run[i/lanes].set(i%lanes, z)
		}
	})
	t.forward()
	for i := range x {
		r, lane := position(t.spectrum, i)
		x[i] = r.at(lane)
	}
}

// Convolve multiplies spectrum by filter, in place, and writes the product's
// inverse transform to dst, unscaled: a filter of 1/n restores Forward's input.
// dst may be spectrum. Convolve panics unless all three have the plan's length.
func (p *Plan) Convolve(dst, spectrum, filter []complex64) {
	p.check(len(dst))
	p.check(len(spectrum))
	p.check(len(filter))
	t := p.spare.Get().(*transform)
	defer p.spare.Put(t)
	clear(t.spectrum[:lanes])
	for i, h := range filter {
		spectrum[i] = mul(spectrum[i], h)
		r, lane := position(t.spectrum, i)
		r.set(lane, spectrum[i])
	}
	t.inverse(nil, len(p.levels)-1, t.work, 0)
	for first := 0; first < p.n; first += p.runRows * lanes {
		run := t.work[p.offset(first/lanes):]
		for i := range min(p.runRows*lanes, p.n) {
			dst[first+i] = run[i/lanes].at(i % lanes)
		}
	}
}

func (p *Plan) check(points int) {
	if points != p.n {
		panic(fmt.Sprintf("fft: %d points given to a plan for %d", points, p.n))
	}
}
