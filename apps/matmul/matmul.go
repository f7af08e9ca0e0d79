// Package matmul multiplies matrices across sites, after "Parallel Computing in Local Area Networks", chapter 4.
//
// Each site has rows of A and C in proportion to its speed. B is cut into blocks of rows, which are
// broadcast in turn; with each, every rank adds one part of the sum to its rows of C.
package matmul

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/apps/matmul/npy"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	root = 0

	// MaxOrder is the largest order of generated matrices.
	MaxOrder = 1 << 24
)

// ErrWrong is a product that has failed its check.
var ErrWrong = errors.New("the product is wrong")

// A Request says what to multiply: two files, or else generated square matrices.
type Request struct {
	A, B    *File
	Order   int
	Float64 bool // generate float64, not float32

	// Form may be Both only for generated matrices. A link's compression would recognise a B that it has carried before.
	Form Form

	// Trials has the models' inputs measured with care, however long that takes beside the product. Both implies it.
	Trials bool
}

// A job is what every rank knows of the request. A is M × K, and B is K × N.
type job struct {
	M, K, N   int
	Double    bool
	Generated bool
	Form      Form
	Trials    bool
}

func newJob(req Request) (job, error) {
	if req.A == nil {
		if req.Order < 1 || req.Order > MaxOrder {
			return job{}, fmt.Errorf("the matrices' order must be from 1 to %d, not %d", MaxOrder, req.Order)
		}
		return job{M: req.Order, K: req.Order, N: req.Order, Double: req.Float64, Generated: true, Form: req.Form, Trials: req.Trials || req.Form == Both}, nil
	}
	if req.Form == Both {
		return job{}, errors.New("both forms can be compared only on generated matrices")
	}
	j := job{Double: req.productType() != npy.Float32, Form: req.Form, Trials: req.Trials}
	var err error
	j.M, j.K, j.N, err = req.dimensions()
	return j, err
}

func (j job) elementBytes() int64 {
	if j.Double {
		return 8
	}
	return 4
}

// Multiply is a collective of the world's ranks. Only rank 0's request counts, and only it gets a result.
// If the product fails its check, the error matches ErrWrong.
func Multiply(ctx context.Context, world *globalcomm.Comm, req Request) (*Result, error) {
	var j [1]job
	if world.Rank() == root {
		var err error
		if j[0], err = newJob(req); err != nil {
			return nil, err
		}
	}
	if err := globalcomm.Bcast(ctx, world, j[:], root); err != nil {
		return nil, err
	}
	if j[0].Double {
		return multiply(ctx, world, j[0], req, newProcessor[float64]())
	}
	return multiply(ctx, world, j[0], req, newProcessor[float32]())
}

// A rank is one rank's part of a job.
type rank[T gemm.Float] struct {
	plan
	processor[T]
	world *globalcomm.Comm
	crew  *globalcomm.Comm // the site's ranks in this process, who share a store
	// leaders has the first rank of each crew that takes part. It is nil at other ranks.
	leaders *globalcomm.Comm

	store *store[T]      // nil if the crew takes no part
	a, c  gemm.Matrix[T] // this rank's rows, within the store
}

func multiply[T gemm.Float](ctx context.Context, world *globalcomm.Comm, j job, req Request, p processor[T]) (*Result, error) {
	start := time.Now()
	r := &rank[T]{world: world, processor: p}
	if err := r.setUp(ctx, j, req); err != nil {
		return nil, err
	}
	var measured measurements
	var runs []run
	for i, form := range j.Form.each() {
		err := r.fill(ctx, uint64(i))
		if err == nil && i == 0 {
			measured, err = r.measure(ctx)
		}
		if err != nil {
			return nil, err
		}
		done, err := r.run(ctx, form, uint64(i), measured)
		if err != nil {
			return nil, err
		}
		runs = append(runs, done)
	}
	if world.Rank() != root {
		return nil, nil
	}
	result := newResult(r.plan, world.Sites(), measured, runs)
	result.Type, result.Kernel, result.TotalSeconds = req.productType().String(), r.kernel, since(start)
	if !j.Generated {
		result.WriteProduct = productWriter(req, r.store.c)
	}
	return result, nil
}

// A run is one product, in one form.
type run struct {
	form Form
	// The times are by site, and are those of its slowest rank.
	seconds, computing []float64
	verdict
}

// run multiplies the matrices that fill has made from seed, and checks the product.
func (r *rank[T]) run(ctx context.Context, form Form, seed uint64, measured measurements) (run, error) {
	done := run{form: form}
	clear(r.c.Data)
	// The first barrier lets the last site to arrive leave early. All leave the second together.
	for range 2 {
		if err := r.world.Barrier(ctx); err != nil {
			return done, err
		}
	}
	share := globalcomm.Plan{Unit: "rows", Amount: float64(r.c.Rows)}
	if r.c.Rows > 0 {
		share.Time = time.Duration(r.predict(measured, form)[r.site()] * float64(time.Second))
	}
	start, work := time.Now(), r.world.StartWork(share)
	computing, err := r.takeTurns(ctx, form)
	if err != nil {
		return done, err
	}
	work.Finish(share.Amount)
	if done.seconds, err = r.longestBySite(ctx, since(start)); err != nil {
		return done, err
	}
	if done.computing, err = r.longestBySite(ctx, computing.Seconds()); err != nil {
		return done, err
	}
	done.verdict, err = r.verify(ctx, seed)
	return done, err
}

func (r *rank[T]) site() int { return r.world.SiteOf(r.world.Rank()) }

func (r *rank[T]) longestBySite(ctx context.Context, seconds float64) ([]float64, error) {
	return bySite(ctx, r.world, seconds, globalcomm.Max[float64]())
}

// bySite combines the values of each site's ranks, none of which may be negative, and gives every rank the results.
func bySite[T globalcomm.Real](ctx context.Context, world *globalcomm.Comm, value T, op globalcomm.Op[T]) ([]T, error) {
	values := make([]T, len(world.Sites()))
	values[world.SiteOf(world.Rank())] = value
	return values, globalcomm.Allreduce(ctx, world, values, values, op)
}

// clockTick is the least that anything is taken to last.
const clockTick = time.Microsecond

func since(start time.Time) float64 { return max(clockTick, time.Since(start)).Seconds() }
