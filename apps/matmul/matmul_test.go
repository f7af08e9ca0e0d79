package matmul

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/apps/matmul/npy"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

type body func(ctx context.Context, world *globalcomm.Comm) (*Result, error)

// runOnBed returns rank 0's outcome.
func runOnBed(t *testing.T, bed *testbed.Bed, multiply body) (result *Result, rootErr error) {
	_ = bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
		r, err := multiply(ctx, world)
		if world.Rank() == root {
			result, rootErr = r, err
		}
		return err
	})
	return result, rootErr
}

// runOn is runOnBed on a new bed, in virtual time.
func runOn(t *testing.T, layout testbed.Layout, multiply body) (result *Result, rootErr error) {
	synctest.Test(t, func(t *testing.T) { result, rootErr = runOnBed(t, testbed.New(t, layout), multiply) })
	return result, rootErr
}

func requesting(req Request) body {
	return func(ctx context.Context, world *globalcomm.Comm) (*Result, error) { return Multiply(ctx, world, req) }
}

func encoded(t *testing.T, m gemm.Matrix[float32]) []byte {
	var file bytes.Buffer
	if err := npy.Write(&file, npy.Float32, npy.Shape{m.Rows, m.Cols}, m.Data); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func asFile(t *testing.T, m gemm.Matrix[float32]) *File {
	content := encoded(t, m)
	array, err := npy.Open(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	return &File{Name: "test.npy", Array: array}
}

// wholeNumbers returns a matrix whose products are exact.
func wholeNumbers(rows, cols int) gemm.Matrix[float32] {
	m, random := gemm.New[float32](rows, cols), rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	for i := range m.Data {
		m.Data[i] = float32(random.IntN(19) - 9)
	}
	return m
}

func textbookProduct[T gemm.Float](a, b gemm.Matrix[T]) gemm.Matrix[T] {
	c := gemm.New[T](a.Rows, b.Cols)
	for i := range a.Rows {
		for p, x := range a.Row(i) {
			for j, y := range b.Row(p) {
				c.Row(i)[j] += x * y
			}
		}
	}
	return c
}

var (
	nearby  = emulate.Shape{Delay: time.Millisecond}
	layouts = map[string]testbed.Layout{
		"one site":              {Ranks: []int{5}},
		"unequal sites":         {Ranks: []int{2, 1, 3}, Speeds: []float64{1, 2, 4}, Shape: nearby},
		"a process each":        {Ranks: []int{3, 2}, Nodes: true, Shape: nearby},
		"stated links":          {Ranks: []int{2, 1, 2}, Nodes: true, Shape: emulate.Shape{Delay: time.Millisecond, BytesPerSecond: 1e7}},
		"the first has no rows": {Ranks: []int{2, 2, 1}, Speeds: []float64{1, 1000, 1000}, Shape: nearby},
	}
)

func TestFilesGiveTheTextbookProduct(t *testing.T) {
	for name, layout := range layouts {
		synctest.Test(t, func(t *testing.T) {
			bed := testbed.New(t, layout)
			for i, s := range [][3]int{{41, 29, 37}, {2, 50, 3}, {30, 1, 20}, {0, 4, 4}, {4, 0, 4}, {4, 4, 0}} {
				a, b := wholeNumbers(s[0], s[1]), wholeNumbers(s[1], s[2])
				result, err := runOnBed(t, bed, requesting(Request{A: asFile(t, a), B: asFile(t, b), Form: Form(i % 2)}))
				if err != nil {
					t.Fatalf("%s, %v: %v", name, s, err)
				}
				var got bytes.Buffer
				if err := result.WriteProduct(&got); err != nil || !bytes.Equal(got.Bytes(), encoded(t, textbookProduct(a, b))) {
					t.Errorf("%s, %v: the product differs; %v", name, s, err)
				}
			}
		})
	}
}

func TestGeneratedMatricesDoNotDependOnTheSplit(t *testing.T) {
	const order = 23
	var want map[float64]bool
	for name, layout := range layouts {
		var mu sync.Mutex
		terms := map[float64]bool{}
		_, err := runOn(t, layout, func(ctx context.Context, world *globalcomm.Comm) (*Result, error) {
			r := &rank[float64]{world: world}
			if err := errors.Join(r.setUp(ctx, job{M: order, K: order, N: order, Double: true, Generated: true}, Request{}), r.fill(ctx, 0)); err != nil {
				return nil, err
			}
			r.processor = processor[float64]{stepRows: order, addProduct: func(_, a, b gemm.Matrix[float64]) {
				mu.Lock()
				defer mu.Unlock()
				for i := range a.Rows {
					for p, x := range a.Row(i) {
						terms[x*b.Row(p)[order-1]] = true
					}
				}
			}}
			_, err := r.takeTurns(ctx, Overlapped)
			return nil, err
		})
		if want == nil {
			want = terms
		}
		if err != nil || len(terms) != order*order || !maps.Equal(terms, want) {
			t.Errorf("%s: %d distinct terms, which differ from another layout's; %v", name, len(terms), err)
		}
	}
}

func TestRowsFollowTheSpeedsInBothForms(t *testing.T) {
	result, err := runOn(t, layouts["unequal sites"], requesting(Request{Order: 64, Form: Both}))
	if err != nil {
		t.Fatal(err)
	}
	rows := []int{result.Sites[0].Rows, result.Sites[1].Rows, result.Sites[2].Rows}
	if !slices.Equal(rows, []int{8, 8, 48}) || len(result.Runs) != 2 || result.MaxError == 0 || result.MaxError > 2e-7 {
		t.Errorf("rows %v, %d runs, error %g", rows, len(result.Runs), result.MaxError)
	}
}

func TestASitesGoroutinesHoldEachBlockOnce(t *testing.T) {
	var stores sync.Map
	_, err := runOn(t, layouts["unequal sites"], func(ctx context.Context, world *globalcomm.Comm) (*Result, error) {
		r := &rank[float32]{world: world}
		err := r.setUp(ctx, job{M: 64, K: 64, N: 64, Generated: true}, Request{})
		if site, _ := stores.LoadOrStore(r.site(), r.store); site != r.store {
			t.Errorf("rank %d has a store of its own", world.Rank())
		}
		return nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOneWrongElementAtAnotherSiteFailsTheJob(t *testing.T) {
	a, b := wholeNumbers(40, 40), wholeNumbers(40, 40)
	for name, req := range map[string]Request{"generated": {Order: 40}, "files": {A: asFile(t, a), B: asFile(t, b)}} {
		result, err := runOn(t, layouts["unequal sites"], func(ctx context.Context, world *globalcomm.Comm) (*Result, error) {
			p := newProcessor[float32]()
			if addProduct := p.addProduct; world.Rank() == world.Size()-1 {
				p.addProduct = func(c, a, b gemm.Matrix[float32]) {
					addProduct(c, a, b)
					c.Row(1)[7]++
				}
			}
			j, _ := newJob(req)
			return multiply(ctx, world, j, req, p)
		})
		if result != nil || !errors.Is(err, ErrWrong) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
