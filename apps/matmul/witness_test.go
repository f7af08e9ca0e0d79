package matmul

import (
	"math"
	"testing"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
)

func TestTheCheckTellsRoundingFromFaults(t *testing.T) {
	t.Run("float32", func(t *testing.T) { roundingAndFaults[float32](t, job{}, 1e-22, 1e25) })
	t.Run("float64", func(t *testing.T) { roundingAndFaults[float64](t, job{Double: true}, 1e-160, 1e170) })
}

// The squares of tiny and huge are out of T's range.
func roundingAndFaults[T gemm.Float](t *testing.T, j job, tiny, huge T) {
	type matrix = gemm.Matrix[T]
	j.M, j.K, j.N = 7, 600, 21
	nan, inf := T(math.NaN()), T(math.Inf(1))
	scale := func(m matrix, factor T) {
		for i := range m.Data {
			m.Data[i] *= factor
		}
	}
	for name, c := range map[string]struct {
		prepare   func(a, b matrix)
		unchecked int
	}{
		"random": {prepare: func(_, _ matrix) {}},
		"errors that add up": {prepare: func(a, b matrix) {
			for _, m := range []matrix{a, b} {
				for i := range m.Data {
					m.Data[i] = 0.1
				}
			}
		}},
		"a row of zeroes":  {prepare: func(a, _ matrix) { clear(a.Row(3)) }},
		"underflow":        {prepare: func(a, b matrix) { scale(a, tiny); scale(b, tiny) }},
		"opposite scales":  {prepare: func(a, b matrix) { scale(a, tiny); scale(b, huge) }},
		"overflow":         {prepare: func(a, b matrix) { scale(a, huge); scale(b, huge) }, unchecked: j.M},
		"NaN and infinity": {prepare: func(a, b matrix) { a.Row(1)[5], b.Row(9)[j.N-1], b.Row(2)[0] = inf, nan, -inf }},
	} {
		a, b, product := gemm.New[T](j.M, j.K), gemm.New[T](j.K, j.N), gemm.New[T](j.M, j.N)
		generate(a.Data, 0, streamA, 0)
		generate(b.Data, 0, streamB, 0)
		c.prepare(a, b)
		gemm.NewMultiplier[T]().Multiply(product, a, b)
		if v := checkWhole(product, a, b, 1); (plan{job: j}).judge(v) != nil || v.Unchecked != c.unchecked {
			t.Errorf("%s: a right product gets %+v", name, v)
		}
		if c.unchecked > 0 {
			continue
		}
		// An element gets an error like its row's largest element, or the wrong kind of value.
		var typical T
		for _, v := range product.Row(0)[1 : j.N-1] {
			typical = max(typical, v, -v, tiny*1e10*tiny)
		}
		for at := 0; at < len(product.Data); at += 13 {
			right := product.Data[at]
			faults := []T{right + typical, nan}
			if !isFinite(float64(right)) {
				faults = []T{0}
			}
			for _, product.Data[at] = range faults {
				if (plan{job: j}).judge(checkWhole(product, a, b, uint64(at))) == nil {
					t.Errorf("%s: element %d passes as %g, though it is %g", name, at, product.Data[at], right)
				}
			}
			product.Data[at] = right
		}
	}
}
