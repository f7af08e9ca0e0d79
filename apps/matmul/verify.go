package matmul

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	// A sum of errors with random signs exceeds this many times their norm with a probability below 10⁻¹³ (Hoeffding).
	signsMargin = 8
	// Generated numbers' rounding errors are random, and a third of one rounding on average.
	generatedRoundings = 16
)

// A verdict is the outcome of a check. Errors are relative to the sum of the terms' magnitudes.
type verdict struct {
	MaxError  float64
	Unchecked int // rows that overflow, as their terms' magnitudes say that they may
}

func (v verdict) and(w verdict) verdict {
	return verdict{max(v.MaxError, w.MaxError), v.Unchecked + w.Unchecked}
}

// tolerance returns the largest error that rounding explains, in the product and in its check.
func (p plan) tolerance() float64 {
	const checkUnit = 0x1p-53
	unit := 0x1p-24
	if p.Double {
		unit = checkUnit
	}
	roundings := signsMargin * (gemm.Roundings(p.K) + len(p.turns))
	if p.Generated {
		roundings = generatedRoundings
	}
	return float64(roundings)*unit + signsMargin*2*float64(p.K+p.N)*checkUnit
}

// verify checks the product against matrices that have not travelled. Only the root's verdict covers it all.
func (r *rank[T]) verify(ctx context.Context, seed uint64) (v verdict, err error) {
	if r.Generated {
		v, err = r.checkGenerated(ctx, seed)
	} else if err = r.collect(ctx); err == nil && r.world.Rank() == root {
		v = checkWhole(r.store.c, r.store.a, r.store.b, rand.Uint64())
	}
	if err == nil && r.world.Rank() == root {
		err = r.judge(v)
	}
	return v, err
}

func (p plan) judge(v verdict) error {
	if v.MaxError <= p.tolerance() {
		return nil
	}
	return fmt.Errorf("%w: its error is %.3g, and rounding explains at most %.3g", ErrWrong, v.MaxError, p.tolerance())
}

func checkWhole[T gemm.Float](c, a, b gemm.Matrix[T], seed uint64) verdict {
	if len(c.Data) == 0 {
		return verdict{}
	}
	w := newWitness[T](b.Rows, b.Cols, seed)
	w.setAsideNonFinite(b)
	for p := range b.Rows {
		w.rows[p] = w.project(b.Row(p))
	}
	return w.check(c, a)
}

// checkGenerated has each crew generate B afresh, and each rank check its own rows.
func (r *rank[T]) checkGenerated(ctx context.Context, seed uint64) (verdict, error) {
	var v [1]verdict
	if r.store != nil {
		w, err := showInProcess(ctx, r.crew, r.leadersWitness())
		if err != nil {
			return v[0], err
		}
		row := make([]T, r.N)
		for p := r.crew.Rank(); p < r.K; p += r.crew.Size() {
			generate(row, seed, streamB, p)
			w.rows[p] = w.project(row)
		}
		if err := r.crew.Barrier(ctx); err != nil {
			return v[0], err
		}
		v[0] = w.check(r.c, r.a)
	}
	err := globalcomm.Reduce(ctx, r.world, v[:], v[:], globalcomm.NewOp(verdict.and, true), root)
	return v[0], err
}

func (r *rank[T]) leadersWitness() *witness[T] {
	if r.leaders == nil {
		return nil
	}
	return newWitness[T](r.K, r.N, rand.Uint64())
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
