package fft

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
)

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
		miss, norm = math.Hypot(miss, cmplx.Abs(complex128(got(i))-w)), math.Hypot(norm, cmplx.Abs(w))
	}
	if !(miss < 5e-7*norm) {
		t.Errorf("%s of %d points: relative error %.2g", what, len(want), miss/norm)
	}
}

func TestAgreesWithGonum(t *testing.T) {
	for n := 4; n <= 1<<15; n *= 2 {
		plan, reference := NewPlan(n), fourier.NewCmplxFFT(n)
		x, x128 := noise(n, 1)
		filter, filter128 := noise(n, 2)
		want := reference.Coefficients(nil, x128)
		plan.Forward(x)
		wantClose(t, "spectrum", func(k int) complex64 { return x[plan.Bin(k)] }, want)

		for k := range want {
			want[k] *= filter128[plan.Bin(k)]
		}
		inPlace, dst := slices.Clone(x), make([]complex64, n)
		plan.Convolve(dst, x, filter)
		wantClose(t, "product", func(k int) complex64 { return x[plan.Bin(k)] }, want)
		wantClose(t, "convolution", func(j int) complex64 { return dst[j] }, reference.Sequence(nil, want))
		if plan.Convolve(inPlace, inPlace, filter); !slices.Equal(inPlace, dst) {
			t.Errorf("convolution of %d points differs in place", n)
		}
	}
}

func BenchmarkConvolve(b *testing.B) {
	for _, n := range []int{1 << 12, 1 << 16, 1 << 20} {
		x, x128 := noise(n, 1)
		perPoint := func(b *testing.B) { b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/point") }
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			plan, dst, filter := NewPlan(n), make([]complex64, n), slices.Repeat([]complex64{1i}, n)
			for b.Loop() {
				plan.Convolve(dst, x, filter)
			}
			perPoint(b)
		})
		b.Run(fmt.Sprint(n, "-gonum"), func(b *testing.B) {
			plan, dst := fourier.NewCmplxFFT(n), make([]complex128, n)
			for b.Loop() {
				plan.Sequence(dst, x128)
			}
			perPoint(b)
		})
	}
}
