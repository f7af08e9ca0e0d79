package matmul

import (
	"context"
	"iter"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// A step is a millisecond or two of computing, in multiples of the kernel's own blocks.
const (
	stepFlops = 1 << 27
	stepSide  = 256 // its depth, and its least width
)

// A processor does a rank's computing.
type processor[T gemm.Float] struct {
	kernel     string
	addProduct func(c, a, b gemm.Matrix[T])
	stepRows   int
}

func newProcessor[T gemm.Float]() processor[T] {
	m := gemm.NewMultiplier[T]()
	return processor[T]{kernel: m.Kernel(), addProduct: m.AddProduct, stepRows: 1536}
}

// takeTurns adds the product to the rank's rows of C, and returns how long it computed.
func (r *rank[T]) takeTurns(ctx context.Context, form Form) (computing time.Duration, err error) {
	if r.store == nil {
		return 0, nil
	}
	broadcasts := make([]*globalcomm.Request, len(r.turns))
	start := func(t int) {
		if r.leaders != nil && t < len(r.turns) && broadcasts[t] == nil {
			broadcasts[t] = globalcomm.Ibcast(r.leaders, r.store.blocks[t].Data, r.sender(r.turns[t].owner))
		}
	}
	for t := range r.turns {
		start(t)
		if err := r.awaitBlock(ctx, broadcasts[t], t, form); err != nil {
			return 0, err
		}
		if form == Overlapped {
			start(t + 1)
		}
		began := time.Now()
		for s := range r.steps(t) {
			if err := r.take(s); err != nil {
				return 0, err
			}
		}
		computing += time.Since(began)
	}
	return computing, globalcomm.WaitAll(ctx, broadcasts...)
}

// awaitBlock returns once turn t's block is in the store, and the whole crew has done with the
// one before, whose buffer may thus be filled again.
func (r *rank[T]) awaitBlock(ctx context.Context, broadcast *globalcomm.Request, t int, form Form) error {
	if form == Sequential || !r.store.owned[t] {
		if err := globalcomm.WaitAll(ctx, broadcast); err != nil {
			return err
		}
	}
	// Sends are eager, so without this an owner would compute while its block travels, and overlap after all.
	if form == Sequential && r.leaders != nil {
		if err := r.leaders.Barrier(ctx); err != nil {
			return err
		}
	}
	return r.crew.Barrier(ctx)
}

// A step adds a·b to c.
type step[T gemm.Float] struct{ c, a, b gemm.Matrix[T] }

func (s step[T]) flops() float64 {
	return 2 * float64(s.c.Rows) * float64(s.a.Cols) * float64(s.c.Cols)
}

// steps cuts up the rank's computing in turn t.
func (r *rank[T]) steps(t int) iter.Seq[step[T]] {
	c, b := r.c, r.store.blocks[t]
	a := r.a.Block(0, r.turns[t].first, c.Rows, b.Rows)
	return func(yield func(step[T]) bool) {
		for i := 0; i < c.Rows; i += r.stepRows {
			rows := min(r.stepRows, c.Rows-i)
			for p := 0; p < b.Rows; p += stepSide {
				depth := min(stepSide, b.Rows-p)
				width := stepSide * max(stepFlops/(2*rows*depth*stepSide), 1)
				for j := 0; j < c.Cols; j += width {
					cols := min(width, c.Cols-j)
					if !yield(step[T]{c.Block(i, j, rows, cols), a.Block(i, p, rows, depth), b.Block(p, j, depth, cols)}) {
						return
					}
				}
			}
		}
	}
}

func (r *rank[T]) take(s step[T]) error {
	r.addProduct(s.c, s.a, s.b)
	return r.enter()
}

// enter enters the communicator, and waits for nothing. Only there do broadcasts
// advance, is a failure of the job noticed, and is an emulated rank slowed.
func (r *rank[T]) enter() error {
	_, _, err := globalcomm.Iprobe[byte](r.crew, r.crew.Rank(), 0)
	return err
}
