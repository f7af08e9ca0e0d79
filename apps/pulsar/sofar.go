package pulsar

import (
	"context"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

// candidatesSoFar looks for pulsars in the first plan.Bins of the series, on this goroutine alone.
func candidatesSoFar(ctx context.Context, plan dedisperse.Plan, series Series, _ periodicity.Birdies) ([]periodicity.Candidate, error) {
	g := job{Plan: plan}.grid()
	var peaks []periodicity.Peak
	searcher, heads := periodicity.NewSearcher(g), make(Series, len(series))
	for trial := range series {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		heads[trial] = series[trial][:plan.Bins]
		peaks = append(peaks, searcher.Peaks(trial, heads[trial])...)
	}
	return periodicity.Candidates(g, heads, peaks, plan.Trials.DM), nil
}

// pulsesSince looks for single pulses from bin first up to plan.Bins, on this
// goroutine alone. A pulse near either end may show in the neighbouring range
// too, perhaps at another DM: Pulse.Same tells.
func pulsesSince(ctx context.Context, plan dedisperse.Plan, series Series, first int64) ([]transient.Pulse, error) {
	g := detect.GridOf(plan)
	var events []transient.Event
	searcher := transient.NewSearcher(g)
	for trial := range series {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		events = append(events, searcher.Events(trial, series[trial][:plan.Bins], int(first))...)
	}
	return transient.Merge(g, events), nil
}
