package fft

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
)

func levels(level func(b byte) float32) *Levels {
	var table [256]float32
	for b := range table {
		table[b] = level(byte(b))
	}
	return NewLevels(table)
}

var (
	signed  = levels(func(b byte) float32 { return float32(int8(b)) })
	offset  = levels(func(b byte) float32 { return float32(b) - 127.5 })
	twoBits = levels(func(b byte) float32 { return [...]float32{-3.3, -1, 1, 3.3}[b%4] })
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// randomFilter returns a response of unit gain, and its filter.
func randomFilter(plan *Plan) ([]complex64, Filter) {
	rng, response := rand.New(rand.NewPCG(1, 0)), make([]complex64, plan.n)
	for k := range response {
		response[k] = Phasor(rng.Float64())
	}
	return response, plan.NewFilter(func(bin int) complex64 { return response[bin] })
}

// filteredPower is what a Convolver should detect, in double precision.
func filteredPower(s Samples, response []complex64) []float64 {
	n := len(response)
	var x []complex128
	for i := range n {
		var re, im float64
		if at := i * s.Stride; at+s.Stride <= len(s.Data) {
			re, im = float64(s.Levels.table[s.Data[at+s.Real]]), float64(s.Levels.table[s.Data[at+s.Imag]])
		}
		if s.Successive {
			x = append(x, complex(2*re, 0), complex(2*im, 0))
		} else {
			x = append(x, complex(re, im))
		}
	}
	x = coefficients(x)[:n]
	for k, h := range response {
		x[k] *= complex128(h)
	}
	powers := make([]float64, n)
	for i, z := range fourier.SequenceRadix2(x) {
		powers[i] = power(z)
	}
	return powers
}

func checkConvolver(t *testing.T, plan *Plan, s Samples) {
	t.Helper()
	response, filter := randomFilter(plan)
	c, got, want := plan.NewConvolver(), make([]float32, plan.n), filteredPower(s, response)
	c.Load(Samples{Data: randomBytes(2 * plan.n), Levels: offset, Stride: 2, Imag: 1}) // which must leave no trace
	c.Load(s)
	c.Detect(filter, got, 0, 1)
	what := fmt.Sprintf("power of bytes %d and %d of %d in %d (successive: %t)", s.Real, s.Imag, s.Stride, len(s.Data), s.Successive)
	wantClosePower(t, what, got, func(i int) float64 { return want[i] })
}

func TestConvolverAgreesWithDoublePrecision(t *testing.T) {
	everyPlan(t, func(t *testing.T, plan *Plan) {
		for _, successive := range []bool{false, true} {
			checkConvolver(t, plan, Samples{Data: randomBytes(2 * plan.n), Levels: signed, Stride: 2, Imag: 1, Successive: successive})
		}
	})
}

func TestEveryLayoutOfSamplesIsDecoded(t *testing.T) {
	if !signed.linear || !offset.linear || twoBits.linear {
		t.Error("the vector kernels are not given the 8-bit codings, and those alone")
	}
	for _, k := range supported() {
		plan := newPlan(512, k)
		for _, l := range []*Levels{signed, offset, twoBits} {
			for _, at := range [][3]int{{2, 0, 1}, {4, 0, 1}, {4, 2, 3}, {4, 1, 3}, {12, 4, 5}, {12, 4, 10}} {
				for _, points := range []int{600, 511, 301, 3} {
					data := randomBytes(points*at[0] + 1)
					checkConvolver(t, plan, Samples{Data: data, Levels: l, Stride: at[0], Real: at[1], Imag: at[2]})
				}
			}
		}
	}
}

func TestBinsOfAnyWidth(t *testing.T) {
	const n = 1 << 14
	s := Samples{Data: randomBytes(2 * n), Levels: signed, Stride: 2, Imag: 1}
	for _, k := range supported() {
		plan := newPlan(n, k)
		response, filter := randomFilter(plan)
		c, want := plan.NewConvolver(), filteredPower(s, response)
		unit := plan.NewFilter(func(int) complex64 { return 1 })
		c.Load(s)
		c.Apply(filter)
		for _, width := range []int{1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 63, 255, 256, 257, 1000, 4099, 9001, n} {
			const before = 1e7
			count := min(n/width, 43)
			from := n - count*width
			bins := slices.Repeat([]float32{before}, count+1)
			c.Detect(unit, bins[:count], from, width)
			wantClosePower(t, fmt.Sprint(k.name, " bins of width ", width), bins[:count], func(i int) (sum float64) {
				for _, p := range want[from+i*width:][:width] {
					sum += p
				}
				return before + sum/float64(width)
			})
			later := slices.Repeat([]float32{before}, count)
			if c.Detect(unit, later[:count-1], from+width, width); !slices.Equal(later, bins[1:]) {
				t.Errorf("%s: bins of width %d depend on the first that is asked for, or overrun", k.name, width)
			}
		}
	}
}

// chain returns the power after two filters, having detected after the first or not.
func chain(plan *Plan, successive, skip bool) []float32 {
	_, filter := randomFilter(plan)
	c, bins := plan.NewConvolver(), make([]float32, plan.n)
	c.Load(Samples{Data: randomBytes(2 * plan.n), Levels: signed, Stride: 2, Imag: 1, Successive: successive})
	if skip {
		c.Apply(filter)
	} else {
		c.Detect(filter, make([]float32, 1), 0, 1)
	}
	c.Detect(filter, bins, 0, 1)
	return bins
}

func TestSkippingATrialChangesNoBit(t *testing.T) {
	for _, k := range supported() {
		if plan := newPlan(2048, k); !slices.Equal(chain(plan, false, true), chain(plan, false, false)) {
			t.Errorf("%s: Apply and Detect leave different spectra", k.name)
		}
	}
}

func TestVectorKernelsGiveTheSameBits(t *testing.T) {
	sets := vectorKernels()
	if len(sets) < 2 {
		t.Skip("needs a processor with both AVX2 and AVX-512")
	}
	for n := 4; n <= 1<<*longest; n *= 2 {
		if !slices.Equal(chain(newPlan(n, sets[0]), true, false), chain(newPlan(n, sets[1]), true, false)) {
			t.Errorf("%s and %s differ at %d points", sets[0].name, sets[1].name, n)
		}
	}
}

func TestConvolverAllocatesNothing(t *testing.T) {
	plan := NewPlan(4096)
	_, filter := randomFilter(plan)
	c, bins, data := plan.NewConvolver(), make([]float32, 11), randomBytes(2*plan.n)
	if allocations := testing.AllocsPerRun(3, func() {
		c.Load(Samples{Data: data, Levels: signed, Stride: 2, Imag: 1, Successive: true})
		c.Detect(filter, bins, 1, 3)
		c.Detect(filter, bins, 1, 300)
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkConvolver(b *testing.B) {
	for log := 8; log <= 24; log++ {
		b.Run(fmt.Sprint("2^", log), func(b *testing.B) {
			n := 1 << log
			plan := NewPlan(n)
			_, filter := randomFilter(plan)
			c, bins := plan.NewConvolver(), make([]float32, n/64)
			s := Samples{Data: randomBytes(2 * n), Levels: signed, Stride: 2, Imag: 1}
			run := func(name string, step func()) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						step()
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/point")
				})
			}
			run("filter", func() { plan.NewFilter(func(bin int) complex64 { return Phasor(float64(bin) / 1000) }) })
			run("load", func() { c.Load(s) })
			s.Successive = true
			run("load-real", func() { c.Load(s) })
			run("detect", func() { c.Detect(filter, bins, 0, 64) })
		})
	}
}
