package matmul

import (
	"cmp"
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/apps/matmul/model"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	firstTrialBytes = 64 << 10

	// A trial broadcast is long enough once it takes this long, and so many round trips.
	enoughTrial = 400 * time.Millisecond
	enoughTrips = 8

	glancePart = 0.05 // of B

	// A link takes a while to find its rate. It has, once a round of trials beats the last by less than this.
	settledGain = 1.03
	maxRepeats  = 4
)

// A trial is a broadcast of so many elements, and how long the owner took to send it and to hear that all have it.
type trial struct {
	size    int
	seconds float64
}

// trials time broadcasts of fresh random numbers, at the leaders. After an error they do nothing.
type trials[T gemm.Float] struct {
	*rank[T]
	block int // the largest size worth trying
	count uint64
	err   error
}

func (r *rank[T]) newTrials() *trials[T] {
	return &trials[T]{rank: r, block: min(deepest(r.turns)*r.N, maxBlockBytes/int(r.elementBytes()))}
}

// glance finds a rough α and β for the first owner, from one round trip and one small trial.
func (t *trials[T]) glance(ctx context.Context) (model.Site, error) {
	roundTrip := t.run(ctx, 0, 1).seconds
	small := t.run(ctx, 0, min(int(glancePart*float64(t.K)*float64(t.N))+1, t.block))
	return t.figures(small, roundTrip, roundTrip), t.err
}

// timeWithCare finds α and β for each owner, and brings the links up to speed. Unlike the links' own
// figures, these allow for the routes that a broadcast takes, and for compression, which shortens even random numbers.
func (t *trials[T]) timeWithCare(ctx context.Context, owners measurements) error {
	roundTrips, large := make([]float64, len(owners)), make([]trial, len(owners))
	for owner := range owners {
		roundTrips[owner] = min(t.run(ctx, owner, 1).seconds, t.run(ctx, owner, 1).seconds)
		large[owner] = t.grow(ctx, owner, max(enoughTrial.Seconds(), enoughTrips*roundTrips[owner]))
	}
	t.settle(ctx, large)
	for owner := range owners {
		owners[owner] = t.figures(large[owner], t.fixedTime(ctx, owner, large[owner], roundTrips[owner]), roundTrips[owner])
	}
	return t.err
}

// figures scales a trial up to all of B, but for its fixed time.
func (t *trials[T]) figures(done trial, fixed, roundTrip float64) model.Site {
	perElement := max(done.seconds-fixed, 0) / float64(done.size)
	return model.Site{Latency: fixed - roundTrip/2, Transfer: perElement * float64(t.K) * float64(t.N)}
}

// grow returns the first of ever larger trials that lasts long enough, or is a whole block.
func (t *trials[T]) grow(ctx context.Context, owner int, enough float64) trial {
	last := t.run(ctx, owner, min(firstTrialBytes/int(t.elementBytes()), t.block))
	for t.err == nil && last.size < t.block && last.seconds < enough {
		last = t.run(ctx, owner, min(int(float64(last.size)*min(2*enough/last.seconds, 8)), t.block))
	}
	return last
}

// settle repeats the owners' trials in rotation while they get quicker, and keeps the best.
func (t *trials[T]) settle(ctx context.Context, best []trial) {
	for range maxRepeats {
		var before, after float64
		for owner := range best {
			b := &best[owner]
			before += b.seconds
			b.seconds = min(b.seconds, t.run(ctx, owner, b.size).seconds)
			after += b.seconds
		}
		if before < settledGain*after {
			return
		}
	}
}

// fixedTime returns the part of a trial's time that does not grow with its size. That is more
// than a round trip if a large broadcast takes detours, which matters if it falls short of a block.
func (t *trials[T]) fixedTime(ctx context.Context, owner int, large trial, roundTrip float64) float64 {
	if large.size == t.block {
		return roundTrip
	}
	const part = 4
	small := t.run(ctx, owner, large.size/part)
	return max(min((part*small.seconds-large.seconds)/(part-1), large.seconds/2), roundTrip)
}

func (t *trials[T]) run(ctx context.Context, owner, size int) trial {
	if t.err != nil {
		return trial{size: size}
	}
	data, sender := make([]T, size), t.sender(owner)
	if t.count++; t.leaders.Rank() == sender {
		generate(data, t.count, streamTrial, 0)
	}
	entered := t.enter() // an emulated rank pays for its computing in its next call, which must not be a timed one
	start := time.Now()
	t.err = cmp.Or(entered, globalcomm.Bcast(ctx, t.leaders, data, sender), t.leaders.Barrier(ctx))
	seconds := []float64{since(start)}
	t.err = cmp.Or(t.err, globalcomm.Bcast(ctx, t.leaders, seconds, sender))
	return trial{size, seconds[0]}
}
