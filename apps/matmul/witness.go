package matmul

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
)

const sampledColumns = 3

// A witness checks C = A·B in float64 and in O(n²), sharing no code with the product. It compares C·x with A·(B·x)
// for a vector x of random signs (Freivalds), which involves every element, and recomputes a few columns in full.
type witness[T gemm.Float] struct {
	signs   []float64 // x; 0 for a column that is set aside
	columns [sampledColumns]int
	rows    []projection // of B
}

// A projection is all that the check needs of a row.
type projection struct {
	signed, norm float64
	sampled      [sampledColumns]float64
}

func witnessBytes(j job) float64 {
	return 8*float64(j.N) + float64(unsafe.Sizeof(projection{}))*float64(j.K)
}

// newWitness returns one for a B of at least one column, whose rows the caller must then project.
func newWitness[T gemm.Float](rows, cols int, seed uint64) *witness[T] {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &witness[T]{signs: make([]float64, cols), rows: make([]projection, rows)}
	for j := range w.signs {
		w.signs[j] = float64(2*random.IntN(2) - 1)
	}
	w.columns = [...]int{random.IntN(cols), random.IntN(cols), cols - 1} // a kernel's slips gather at the edge
	return w
}

// setAsideNonFinite marks the columns of b with a NaN or an infinity, which leave no element of C's finite.
func (w *witness[T]) setAsideNonFinite(b gemm.Matrix[T]) {
	for p := range b.Rows {
		for j, v := range b.Row(p) {
			if !isFinite(float64(v)) {
				w.signs[j] = 0
			}
		}
	}
}

func (w *witness[T]) project(row []T) (p projection) {
	var squares float64
	for j, sign := range w.signs {
		if sign != 0 {
			v := float64(row[j])
			p.signed, squares = p.signed+sign*v, squares+v*v
		}
	}
	if p.norm = math.Sqrt(squares); squares < 1e-280 || squares > 1e280 {
		p.norm = w.scaledNorm(row)
	}
	for s, j := range w.columns {
		if w.signs[j] != 0 {
			p.sampled[s] = float64(row[j])
		}
	}
	return p
}

// scaledNorm is for elements whose squares are out of range.
func (w *witness[T]) scaledNorm(row []T) (norm float64) {
	for j, sign := range w.signs {
		if sign != 0 && row[j] != 0 {
			norm = math.Hypot(norm, float64(row[j]))
		}
	}
	return norm
}

// check compares some rows of C with the same rows of A.
func (w *witness[T]) check(c, a gemm.Matrix[T]) (v verdict) {
	for i := range c.Rows {
		v = v.and(w.checkRow(c.Row(i), a.Row(i)))
	}
	return v
}

func (w *witness[T]) checkRow(c, a []T) verdict {
	var want, scale projection
	finite := true
	for p, element := range a {
		x, b := float64(element), &w.rows[p]
		finite = finite && isFinite(x)
		want.signed += x * b.signed
		scale.norm += math.Abs(x) * b.norm // at least the norm of the row of |A|·|B|
		for s, y := range b.sampled {
			want.sampled[s] += x * y
			scale.sampled[s] += math.Abs(x * y)
		}
	}
	for j, sign := range w.signs {
		if (!finite || sign == 0) && isFinite(float64(c[j])) {
			return verdict{MaxError: math.Inf(1)}
		}
	}
	if !finite {
		return verdict{}
	}

	smallest, largest := 0x1p-1022, math.MaxFloat64
	if unsafe.Sizeof(T(0)) == 4 {
		smallest, largest = 0x1p-126, math.MaxFloat32
	}
	// Below the smallest normal number, a rounding's error no longer shrinks with the term.
	underflow := smallest * float64(len(a)+1) * math.Sqrt(float64(len(c)))
	got := w.project(c)
	worst := math.Abs(got.signed-want.signed) / (scale.norm + underflow)
	for s := range got.sampled {
		worst = max(worst, math.Abs(got.sampled[s]-want.sampled[s])/(scale.sampled[s]+underflow))
	}
	switch {
	case isFinite(worst) && isFinite(scale.norm):
		return verdict{MaxError: worst}
	case scale.norm < largest/signsMargin:
		return verdict{MaxError: math.Inf(1)}
	}
	return verdict{Unchecked: 1}
}
