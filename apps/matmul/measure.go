package matmul

import (
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/apps/matmul/model"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	// Calibration ends after this long, or after some part of the rank's work. One site has little to predict.
	maxCalibration       = time.Second
	calibrationPart      = 0.5
	aloneCalibrationPart = 0.05

	firstTrialBytes = 64 << 10
	maxTrialOwners  = 8 // the others are taken to be like these
	// A trial broadcast is long enough once it takes this long, and so many round trips.
	enoughTrial = 500 * time.Millisecond
	enoughTrips = 10
)

// measurements are the models' inputs, taken before the product. They are by holder, and the same at every rank.
type measurements []model.Site

func (r *rank[T]) measure(ctx context.Context) (measurements, error) {
	measured := make(measurements, len(r.holders))
	if r.leaders != nil && len(r.holders) > 1 && r.N > 0 {
		if err := r.timeBroadcasts(ctx, measured); err != nil {
			return nil, err
		}
	}
	if err := globalcomm.Bcast(ctx, r.world, measured, r.world.Sites()[r.holders[0]].Ranks[0]); err != nil {
		return nil, err
	}
	own, err := r.calibrate(ctx)
	if err != nil {
		return nil, err
	}
	computing, err := r.longestBySite(ctx, own)
	for i, site := range r.holders {
		measured[i].Computing = computing[site]
	}
	return measured, err
}

// calibrate returns how long the rank's rows should take, from the time of their first steps.
// All ranks run at once, as they will then.
func (r *rank[T]) calibrate(ctx context.Context) (float64, error) {
	if r.Generated { // memory that was never written is one page of zeroes, and quicker to read
		clear(r.a.Data)
		if r.leaders != nil {
			clear(r.store.b.Data)
		}
	}
	clear(r.c.Data)
	total := 2 * float64(r.c.Rows) * float64(r.K) * float64(r.N)
	if err := r.world.Barrier(ctx); err != nil || total == 0 {
		return 0, err
	}
	enough := total * calibrationPart
	if len(r.holders) == 1 {
		enough = total * aloneCalibrationPart
	}
	var done float64
	start := time.Now()
	for s := range r.allSteps {
		if err := r.take(s); err != nil {
			return 0, err
		}
		if done += s.flops(); done >= enough || time.Since(start) >= maxCalibration {
			break
		}
	}
	return since(start) * total / done, nil
}

func (r *rank[T]) allSteps(yield func(step[T]) bool) {
	for t := range r.turns {
		for s := range r.steps(t) {
			if !yield(s) {
				return
			}
		}
	}
}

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

// timeBroadcastsFrom sends ever larger trials, of a block's size at most. They also bring the links up to speed.
func (r *rank[T]) timeBroadcastsFrom(ctx context.Context, owner int) (model.Site, error) {
	var roundTrip float64
	for range 2 { // the first waits for those who come late
		var err error
		if roundTrip, err = r.timeTrial(ctx, owner, 1); err != nil {
			return model.Site{}, err
		}
	}
	enough := max(enoughTrial.Seconds(), enoughTrips*roundTrip)
	block := min(deepest(r.turns)*r.N, maxBlockBytes/int(r.elementBytes()))
	for size := min(firstTrialBytes/int(r.elementBytes()), block); ; {
		took, err := r.timeTrial(ctx, owner, size)
		took = max(took-roundTrip, 0)
		if err != nil || size == block || took >= enough {
			return model.Site{Latency: roundTrip / 2, Transfer: took * float64(r.K) * float64(r.N) / float64(max(size, 1))}, err
		}
		size = min(int(float64(size)*min(2*enough/took, 8)), block)
	}
}

// timeTrial returns how long the owner takes to broadcast so many fresh numbers, and to hear that all have them.
func (r *rank[T]) timeTrial(ctx context.Context, owner, size int) (float64, error) {
	data, sender := make([]T, size), r.sender(owner)
	if r.leaders.Rank() == sender {
		generate(data, uint64(owner), streamTrial, size)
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

// predict returns when each site should finish; 0 for one that takes no part.
func (p plan) predict(measured measurements, form Form) []float64 {
	wide := model.WideArea{Sites: measured}
	for _, t := range p.turns {
		wide.Turns = append(wide.Turns, model.Turn{Owner: t.owner, Part: float64(t.rows) / float64(p.K)})
	}
	finishes := make([]float64, len(p.siteRows))
	for i, finish := range wide.Finishes(form == Overlapped) {
		finishes[p.holders[i]] = finish
	}
	return finishes
}

// flops returns the operations in so many rows of the product.
func (j job) flops(rows int) float64 { return gemm.Flops(rows, j.K, j.N) }
