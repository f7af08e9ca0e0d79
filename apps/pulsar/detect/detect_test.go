package detect

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestGammaSurpriseFollowsTheExactTail(t *testing.T) {
	for _, shape := range []float64{1, 2, 30, 1e4} {
		for _, z := range []float64{3, 6, 12} {
			want := -math.Log(distuv.Gamma{Alpha: shape, Beta: 1}.Survival(shape + z*math.Sqrt(shape)))
			if got := GammaSurprise(z, 2/math.Sqrt(shape)); math.Abs(got-want) > 0.05 {
				t.Errorf("shape %g, %g deviations: got %g, want %g", shape, z, got, want)
			}
		}
	}
}

func TestSigmaAllowsForTheTries(t *testing.T) {
	for _, z := range []float64{1, 5, 29, 31, 500} {
		if got := Sigma(GammaSurprise(z, 0)+math.Log(1e6), 1e6); math.Abs(got-z) > 1e-3 {
			t.Errorf("got %g, want %g", got, z)
		}
	}
}

func TestFlattenTakesOutASlopeButNotAPulse(t *testing.T) {
	series, flat := make([]float32, 1000), make([]float32, 1000)
	for i := range series {
		series[i] = 50 + float32(i)/1000
	}
	series[500] += 100
	Flatten(flat, series, 20, Mean)
	flat[500] -= 100
	for i, v := range flat {
		if math.Abs(float64(v)) > 0.025 {
			t.Fatalf("%g is left in bin %d", v, i)
		}
	}
}
