package gemm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const guard = -12345

// fenced returns a matrix of small whole numbers, whose products are exact in any order, inside a larger one of fence values.
func fenced[T Float](random *rand.Rand, rows, cols int, fence T) (inner, outer Matrix[T]) {
	left := 1 + random.IntN(3)
	outer = Dense(rows+2, left+cols+1, slices.Repeat([]T{fence}, (rows+2)*(left+cols+1)))
	inner = outer.Block(1, left, rows, cols)
	for i := range rows {
		for j := range cols {
			inner.Row(i)[j] = T(random.IntN(17) - 8)
		}
	}
	return inner, outer
}

// checkShape compares a product with the textbook loop's. A stray read meets a NaN, and a stray write a guard.
func checkShape[T Float](t *testing.T, m *Multiplier[T], random *rand.Rand, rows, depth, cols int) {
	t.Helper()
	a, _ := fenced(random, rows, depth, T(math.NaN()))
	b, _ := fenced(random, depth, cols, T(math.NaN()))
	c, got := fenced[T](random, rows, cols, guard)
	for _, add := range []bool{true, false} {
		before := slices.Clone(c.Data)
		for i := range rows {
			row := c.Row(i)
			if !add {
				clear(row)
			}
			for p, x := range a.Row(i) {
				for j, y := range b.Row(p) {
					row[j] += x * y
				}
			}
		}
		want := slices.Clone(got.Data)
		copy(c.Data, before)
		m.product(c, a, b, add)
		if !slices.Equal(got.Data, want) {
			t.Fatalf("%d × %d × %d, adding %v: wrong product, or a guard was overwritten", rows, depth, cols, add)
		}
	}
}

func eachKernel[T Float](t *testing.T, test func(*testing.T, *Multiplier[T])) {
	for _, k := range kernels[T]() {
		t.Run(fmt.Sprintf("%s/%T", k.name, T(0)), func(t *testing.T) { test(t, newMultiplier(k, aligned[T](blockBytes))) })
	}
	t.Run(fmt.Sprintf("chosen/%T", T(0)), func(t *testing.T) { test(t, NewMultiplier[T]()) })
}

func TestEveryEdgeOfATile(t *testing.T) {
	eachKernel(t, everyEdge[float32])
	eachKernel(t, everyEdge[float64])
}

func everyEdge[T Float](t *testing.T, m *Multiplier[T]) {
	random := rand.New(rand.NewPCG(1, 2))
	for rows := range 2*m.kernel.tiles[0].rows + 1 {
		for cols := range 2*m.kernel.width + 2 {
			checkShape(t, m, random, rows, 5, cols)
		}
		for depth := range 18 {
			checkShape(t, m, random, rows, depth, m.kernel.width+1)
		}
	}
}

func TestEveryEdgeOfABlock(t *testing.T) {
	eachKernel(t, blockEdges[float32])
	eachKernel(t, blockEdges[float64])
}

func blockEdges[T Float](t *testing.T, m *Multiplier[T]) {
	random := rand.New(rand.NewPCG(3, 4))
	blockCols := len(m.packed) / blockDepth
	for past := -1; past <= 1; past++ {
		checkShape(t, m, random, fewRows+1, blockDepth+past, blockCols+past)
		checkShape(t, m, random, 3, shallowDepth+past, len(m.packed)/shallowDepth+past)
		checkShape(t, m, random, 1, 2*blockDepth+past, 3)
		checkShape(t, m, random, 3, 2, len(m.packed)/2+past)
		checkShape(t, m, random, bandRows+past, 2, 3)
	}
}

func TestNaNAndInfinityStayInTheirRowsAndColumns(t *testing.T) {
	eachKernel(t, func(t *testing.T, m *Multiplier[float32]) {
		ones := func(rows, cols int) Matrix[float32] { return Dense(rows, cols, slices.Repeat([]float32{1}, rows*cols)) }
		a, b, c := ones(7, 3), ones(3, 19), New[float32](7, 19)
		a.Row(6)[2], b.Row(0)[18] = float32(math.Inf(1)), float32(math.NaN())
		m.Multiply(c, a, b)
		for at, got := range c.Data {
			want := 3.0
			if at%19 == 18 {
				want = math.NaN()
			} else if at/19 == 6 {
				want = math.Inf(1)
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("element (%d, %d) is %v, want %v", at/19, at%19, got, want)
			}
		}
	})
}

func TestBadShapesPanic(t *testing.T) {
	square := New[float32](4, 4)
	short := Matrix[float32]{Rows: 4, Cols: 4, Stride: 4, Data: make([]float32, 15)}
	for name, b := range map[string]Matrix[float32]{"mismatched": New[float32](3, 4), "short": short} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			NewMultiplier[float32]().Multiply(New[float32](4, 4), square, b)
		})
	}
}

func TestProductsAllocateNothing(t *testing.T) {
	m, a, c := NewMultiplier[float32](), New[float32](21, 21), New[float32](21, 21)
	if n := testing.AllocsPerRun(3, func() { m.Multiply(c, a, a) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
