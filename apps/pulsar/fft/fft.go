// Package fft is a single-precision Fourier transform made for convolution.
//
// A convolution does not care in which order the frequencies lie, so none is
// restored: Forward decimates in frequency and leaves its spectrum in
// bit-reversed order, and Convolve decimates in time from that order. Both
// recurse depth first, so all but the widest passes run in the cache, whatever
// its size. The arithmetic is all in the loops of kernels.go.
package fft

import (
	"fmt"
	"math"
	"math/bits"
)

// leafSize is the length, a power of four, that stays in the first-level cache
// with its filter and twiddle factors. It is transformed pass by pass.
const leafSize = 1024

// A Plan holds the twiddle factors for one length. It is safe for concurrent use.
type Plan struct {
	n      int
	radix4 [][]twiddle // radix4[k] serves the pass over 4^k points
	radix2 []complex64 // serves the widest pass when n is not a power of four
}

// Size returns the least length that NewPlan accepts and that holds n points.
func Size(n int) int { return 1 << bits.Len(uint(max(n, 4)-1)) }

// NewPlan returns a plan for n points. It panics unless n is a power of two, 4 or more.
func NewPlan(n int) *Plan {
	if n != Size(n) {
		panic(fmt.Sprintf("fft: length %d is not a power of two, 4 or more", n))
	}
	p := &Plan{n: n, radix4: make([][]twiddle, level(n)+1)}
	for k := 2; k < len(p.radix4); k++ {
		m := 1 << (2 * k)
		p.radix4[k] = make([]twiddle, m/4)
		for j := range p.radix4[k] {
			p.radix4[k][j] = twiddle{root(j, m), root(2*j, m), root(3*j, m)}
		}
	}
	if n != 1<<(2*level(n)) {
		p.radix2 = make([]complex64, n/2)
		for j := range p.radix2 {
			p.radix2[j] = root(j, n)
		}
	}
	return p
}

// Phasor returns exp(2πi·turns). It drops the whole turns first, in double precision.
func Phasor(turns float64) complex64 {
	sin, cos := math.Sincos(2 * math.Pi * (turns - math.Round(turns)))
	return complex(float32(cos), float32(sin))
}

func root(j, n int) complex64 { return Phasor(-float64(j) / float64(n)) }

// level returns the base-4 logarithm of n, rounded down.
func level(n int) int { return bits.TrailingZeros(uint(n)) / 2 }

// Bin returns the frequency bin that lies at position i of a spectrum. The
// order is its own inverse, so Bin also returns the position of bin i.
func (p *Plan) Bin(i int) int {
	return int(bits.Reverse(uint(i)) >> (bits.UintSize - bits.TrailingZeros(uint(p.n))))
}

// Forward replaces x by its spectrum, X[k] = Σ x[j]·exp(-2πi·jk/n), in the
// order that Bin describes. It panics unless x has the plan's length.
func (p *Plan) Forward(x []complex64) {
	p.check(x)
	if p.radix2 == nil {
		p.forward(x)
		return
	}
	forward2(x, p.radix2)
	p.forward(x[:p.n/2])
	p.forward(x[p.n/2:])
}

func (p *Plan) forward(x []complex64) {
	k := level(len(x))
	if len(x) <= leafSize {
		for ; k > 1; k-- {
			forward4(x, p.radix4[k])
		}
		forwardLast(x)
		return
	}
	forward4(x, p.radix4[k])
	for q := len(x) / 4; len(x) > 0; x = x[q:] {
		p.forward(x[:q])
	}
}

// Convolve multiplies spectrum by filter, in place, and writes the product's
// inverse transform to dst, unscaled: a filter of 1/n restores Forward's input.
// Filters therefore compound from one call to the next. dst may be spectrum.
// Convolve panics unless all three have the plan's length.
func (p *Plan) Convolve(dst, spectrum, filter []complex64) {
	p.check(dst)
	p.check(spectrum)
	p.check(filter)
	if p.radix2 == nil {
		p.convolve(dst, spectrum, filter)
		return
	}
	h := p.n / 2
	p.convolve(dst[:h], spectrum[:h], filter[:h])
	p.convolve(dst[h:], spectrum[h:], filter[h:])
	inverse2(dst, p.radix2)
}

func (p *Plan) convolve(dst, spectrum, filter []complex64) {
	top := level(len(dst))
	if len(dst) <= leafSize {
		filterFirst(dst, spectrum, filter)
		for k := 2; k <= top; k++ {
			inverse4(dst, p.radix4[k])
		}
		return
	}
	for i, q := 0, len(dst)/4; i < len(dst); i += q {
		p.convolve(dst[i:i+q], spectrum[i:i+q], filter[i:i+q])
	}
	inverse4(dst, p.radix4[top])
}

func (p *Plan) check(x []complex64) {
	if len(x) != p.n {
		panic(fmt.Sprintf("fft: %d points given to a plan for %d", len(x), p.n))
	}
}
