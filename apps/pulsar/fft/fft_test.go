package fft

import (
	"flag"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
)

var longest = flag.Int("longest", 15, "the base-2 logarithm of the longest transform to test")

func noise(n int, seed uint64) (single []complex64, double []complex128) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range n {
		v := complex(float32(rng.NormFloat64()), float32(rng.NormFloat64()))
		single, double = append(single, v), append(double, complex128(v))
	}
	return single, double
}

// wantClose allows the few roundings in single precision that each pass adds.
func wantClose(t *testing.T, what string, got func(i int) complex64, want []complex128) {
	t.Helper()
	var miss, norm float64
	for i, w := range want {
		miss, norm = miss+power(complex128(got(i))-w), norm+power(w)
	}
	if relative := math.Sqrt(miss / norm); !(relative < 6e-7) {
		t.Errorf("%s of %d points: relative error %.2g", what, len(want), relative)
	}
}

func power(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

func wantClosePower(t *testing.T, what string, got []float32, want func(i int) float64) {
	t.Helper()
	wanted := make([]complex128, len(got))
	for i := range wanted {
		wanted[i] = complex(want(i), 0)
	}
	wantClose(t, what, func(i int) complex64 { return complex(got[i], 0) }, wanted)
}

// everyPlan runs test for each instruction set, at each length up to the one that -longest gives.
func everyPlan(t *testing.T, test func(t *testing.T, plan *Plan)) {
	for _, k := range supported() {
		t.Run(k.name, func(t *testing.T) {
			for n := 4; n <= 1<<*longest; n *= 2 {
				test(t, newPlan(n, k))
			}
		})
	}
}

// coefficients is the transform in double precision.
func coefficients(x []complex128) []complex128 { return fourier.CoefficientsRadix2(slices.Clone(x)) }

func TestTransformsAgreeWithDoublePrecision(t *testing.T) {
	everyPlan(t, func(t *testing.T, plan *Plan) {
		x, x128 := noise(plan.n, 1)
		filter, filter128 := noise(plan.n, 2)
		want := coefficients(x128)
		plan.Forward(x)
		wantClose(t, "spectrum", func(k int) complex64 { return x[plan.Bin(k)] }, want)

		for k := range want {
			want[k] *= filter128[plan.Bin(k)]
		}
		inPlace, dst := slices.Clone(x), make([]complex64, plan.n)
		plan.Convolve(dst, x, filter)
		wantClose(t, "product", func(k int) complex64 { return x[plan.Bin(k)] }, want)
		wantClose(t, "convolution", func(j int) complex64 { return dst[j] }, fourier.SequenceRadix2(want))
		if plan.Convolve(inPlace, inPlace, filter); !slices.Equal(inPlace, dst) {
			t.Errorf("convolution of %d points differs in place", plan.n)
		}
	})
}

func TestPeriodogramAgreesWithDoublePrecision(t *testing.T) {
	everyPlan(t, func(t *testing.T, plan *Plan) {
		g, got := plan.NewPeriodogram(), make([]float32, plan.n)
		for _, length := range []int{2 * plan.n, plan.n - 1} {
			values, _ := noise(length, 3)
			series, padded := make([]float32, length), make([]complex128, 2*plan.n)
			for i, v := range values {
				series[i] = real(v)
				padded[i] = complex(float64(series[i]), 0)
			}
			g.Power(got, series)
			want := coefficients(padded)
			wantClosePower(t, "periodogram", got, func(k int) float64 { return power(want[k]) })
		}
	})
}

func TestPhasorIsCorrectlyRoundedOrNearly(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	for range 10000 {
		turns := rng.NormFloat64() * math.Pow(10, 9*rng.Float64()-2)
		want := cmplx.Rect(1, 2*math.Pi*math.Remainder(turns, 1))
		if miss := complex128(Phasor(turns)) - want; max(math.Abs(real(miss)), math.Abs(imag(miss))) > 0x1p-25+1e-10 {
			t.Fatalf("Phasor(%v) is %v, want %v", turns, Phasor(turns), want)
		}
	}
}

func BenchmarkPeriodogram(b *testing.B) {
	for _, n := range []int{1 << 12, 1 << 16, 1 << 20} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			g, power, series := NewPlan(n).NewPeriodogram(), make([]float32, n), slices.Repeat([]float32{1}, n)
			for b.Loop() {
				g.Power(power, series)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/bin")
		})
	}
}
