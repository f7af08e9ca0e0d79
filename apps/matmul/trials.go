package matmul

import (
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/model"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	maxTrialOwners  = 8 // the others are taken to be like these
	firstTrialBytes = 64 << 10

	// A trial broadcast is long enough once it takes this long, and so many round trips.
	enoughTrial = 400 * time.Millisecond
	enoughTrips = 8

	// A link takes a while to find its rate. It has, once a trial beats the last by less than this.
	settledGain = 1.03
	maxRepeats  = 4
)

// timeBroadcasts measures broadcasts from each owner. The links' own figures would not do:
// a broadcast may use several routes at once, and compression shortens even random numbers.
func (r *rank[T]) timeBroadcasts(ctx context.Context, measured measurements) (err error) {
	owners := 1
	if r.Generated {
		owners = len(measured)
	}
	for owner := range owners {
		if owner >= maxTrialOwners {
			measured[owner] = measured[owner%maxTrialOwners]
		} else if measured[owner], err = r.timeBroadcastsFrom(ctx, owner); err != nil {
			return err
		}
	}
	return nil
}

// timeBroadcastsFrom finds α and β from trials that grow to a block's size at most. They also bring the links up to speed.
func (r *rank[T]) timeBroadcastsFrom(ctx context.Context, owner int) (model.Site, error) {
	var err error
	var trials uint64
	trial := func(size int) (seconds float64) {
		if trials++; err == nil {
			seconds, err = r.timeTrial(ctx, owner, size, trials)
		}
		return seconds
	}
	roundTrip := min(trial(1), trial(1))
	enough := max(enoughTrial.Seconds(), enoughTrips*roundTrip)
	block := min(deepest(r.turns)*r.N, maxBlockBytes/int(r.elementBytes()))

	size := min(firstTrialBytes/int(r.elementBytes()), block)
	took := trial(size)
	for err == nil && size < block && took < enough {
		size = min(int(float64(size)*min(2*enough/took, 8)), block)
		took = trial(size)
	}
	for range maxRepeats {
		before := took
		if took = min(took, trial(size)); before < settledGain*took {
			break
		}
	}
	// A large broadcast may take a longer way than an empty one. That matters if the trials fall short of a block.
	fixed := roundTrip
	if size < block {
		const part = 4
		fixed = min(max((part*trial(size/part)-took)/(part-1), roundTrip), took/2)
	}
	perElement := max(took-fixed, 0) / float64(size)
	return model.Site{Latency: fixed - roundTrip/2, Transfer: perElement * float64(r.K) * float64(r.N)}, err
}

// timeTrial returns how long the owner takes to broadcast so many fresh numbers, and to hear that all have them.
func (r *rank[T]) timeTrial(ctx context.Context, owner, size int, seed uint64) (float64, error) {
	data, sender := make([]T, size), r.sender(owner)
	if r.leaders.Rank() == sender {
		generate(data, seed, streamTrial, owner)
	}
	// An emulated rank pays for its computing in its next call, which must not be a timed one.
	if err := r.enter(); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := globalcomm.Bcast(ctx, r.leaders, data, sender); err != nil {
		return 0, err
	}
	if err := r.leaders.Barrier(ctx); err != nil {
		return 0, err
	}
	took := []float64{since(start)}
	err := globalcomm.Bcast(ctx, r.leaders, took, sender)
	return took[0], err
}
