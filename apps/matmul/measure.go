package matmul

import (
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/internal/machine"
	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/apps/matmul/model"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	// Calibration ends after this long, or after some part of the rank's work.
	maxCalibration        = time.Second
	calibrationPart       = 0.1
	trialsCalibrationPart = 0.5

	maxMeasuredOwners = 8 // the others are taken to be like these
)

// measurements are the models' inputs, taken before the product. They are by holder, and the same at every rank.
type measurements []model.Site

func (r *rank[T]) measure(ctx context.Context) (measurements, error) {
	measured := make(measurements, len(r.holders))
	if r.leaders != nil && len(r.holders) > 1 && r.K > 0 && r.N > 0 {
		if err := r.describeBroadcasts(ctx, measured); err != nil {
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
	if err != nil {
		return nil, err
	}
	for i, site := range r.holders {
		measured[i].Computing = computing[site]
	}
	return measured, nil
}

// describeBroadcasts gives each site that sends blocks its α and β. It is a collective of the leaders.
func (r *rank[T]) describeBroadcasts(ctx context.Context, measured measurements) (err error) {
	senders := measured[:1]
	if r.Generated {
		senders = measured
	}
	known := senders[:min(len(senders), maxMeasuredOwners)]
	switch links := machine.Of(r.leaders); {
	case r.Trials:
		err = r.newTrials().timeWithCare(ctx, known)
	case allStated(links):
		for owner := range known {
			known[owner] = statedBroadcast(links, owner, float64(r.K)*r.rowBytes())
		}
		err = r.warmLinks(ctx, links)
	default:
		known = known[:1]
		known[0], err = r.newTrials().glance(ctx)
	}
	for owner := range senders {
		senders[owner] = known[owner%len(known)]
	}
	return err
}

// calibrate returns how long the rank's rows should take, from the time of their first steps.
// All ranks run at once, as they will then.
func (r *rank[T]) calibrate(ctx context.Context) (float64, error) {
	if err := r.warmUp(); err != nil {
		return 0, err
	}
	total := 2 * float64(r.c.Rows) * float64(r.K) * float64(r.N)
	if err := r.world.Barrier(ctx); err != nil || total == 0 {
		return 0, err
	}
	enough := total * calibrationPart
	if r.Trials {
		enough = total * trialsCalibrationPart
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

// warmUp takes one step, so that no timed one finds cold caches or memory that the system has yet to map.
func (r *rank[T]) warmUp() error {
	clear(r.c.Data)
	if r.store == nil {
		return nil
	}
	for s := range r.allSteps {
		return r.take(s)
	}
	return nil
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

// predict returns when each site should finish; 0 for one that takes no part.
func (p plan) predict(measured measurements, form Form) []float64 {
	wide := model.WideArea{Sites: measured}
	for _, t := range p.turns {
		wide.Turns = append(wide.Turns, model.Turn{Owner: t.owner, Part: float64(t.rows) / float64(p.K)})
	}
	byHolder, finishes := wide.Overlapped, make([]float64, len(p.siteRows))
	if form == Sequential {
		byHolder = wide.Sequential
	}
	for i, finish := range byHolder() {
		finishes[p.holders[i]] = finish
	}
	return finishes
}

// flops returns the operations in so many rows of the product.
func (j job) flops(rows int) float64 { return gemm.Flops(rows, j.K, j.N) }
