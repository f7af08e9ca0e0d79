package pulsar

import (
	"context"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

// An analyst is what one rank needs to search series.
type analyst struct {
	grid     detect.Grid
	periodic *periodicity.Searcher // nil if the series are too short, or only pulses are sought
	single   *transient.Searcher
}

func newAnalyst(plan dedisperse.Plan, birdies periodicity.Birdies) *analyst {
	a := &analyst{grid: detect.GridOf(plan)}
	if a.single = transient.NewSearcher(a.grid); a.grid.Bins >= periodicity.MinBins {
		a.periodic = periodicity.NewSearcher(a.grid, birdies)
	}
	return a
}

// sightings are what stands out in one series.
type sightings struct {
	PeakCount, EventCount int
	Peaks                 [periodicity.MaxCandidates]periodicity.Peak
	Events                [transient.MaxPulses]transient.Event
}

type strengths [periodicity.MaxCandidates]float64

var (
	// The question is the first bin in which to look for single pulses.
	scan = errand[int, sightings]{1, func(a *analyst, trial int, first []int, series []float32) (s sightings) {
		if a.periodic != nil {
			s.PeakCount = copy(s.Peaks[:], a.periodic.Peaks(trial, series))
		}
		s.EventCount = copy(s.Events[:], a.single.Events(trial, series, first[0]))
		return s
	}}
	follow = errand[periodicity.Lead, periodicity.Fold]{2, func(a *analyst, _ int, lead []periodicity.Lead, series []float32) periodicity.Fold {
		return a.periodic.Follow(lead[0], series)
	}}
	weigh = errand[periodicity.Filter, strengths]{3, func(a *analyst, _ int, filters []periodicity.Filter, series []float32) (s strengths) {
		copy(s[:], a.periodic.Strengths(filters, series))
		return s
	}}
)

// find looks for pulsars, and for single pulses from bin first on.
func (c *crew) find(ctx context.Context, first int) ([]periodicity.Candidate, []transient.Pulse, error) {
	var peaks []periodicity.Peak
	var events []transient.Event
	trials := c.grid.Spread(0, len(c.series), len(c.series))
	err := scan.run(ctx, c, trials, func(int) []int { return []int{first} }, func(s sightings) {
		peaks, events = append(peaks, s.Peaks[:s.PeakCount]...), append(events, s.Events[:s.EventCount]...)
	})
	if err != nil {
		return nil, nil, err
	}
	candidates, err := periodicity.Candidates(ctx, c.grid, peaks, c)
	if err != nil {
		return nil, nil, err
	}
	return candidates, transient.Merge(c.grid, events), c.dismiss(ctx)
}

func (c *crew) Follow(ctx context.Context, trials []int, leads []periodicity.Lead) (folds []periodicity.Fold, err error) {
	err = follow.run(ctx, c, trials, func(i int) []periodicity.Lead { return leads[i : i+1] }, func(f periodicity.Fold) { folds = append(folds, f) })
	return folds, err
}

func (c *crew) Strengths(ctx context.Context, trials []int, filters []periodicity.Filter) (snr [][]float64, err error) {
	err = weigh.run(ctx, c, trials, func(int) []periodicity.Filter { return filters }, func(s strengths) { snr = append(snr, s[:len(filters)]) })
	return snr, err
}

// findSignals searches the whole series, with the ranks that are in joinCrew.
func (r *rank) findSignals(ctx context.Context, series Series) ([]periodicity.Candidate, []transient.Pulse, error) {
	return (&crew{newAnalyst(r.Plan, r.Birdies), series, r.world, r.helpers()}).find(ctx, 0)
}

// candidatesSoFar looks for pulsars in the first plan.Bins of the series, on this goroutine alone.
func candidatesSoFar(ctx context.Context, plan dedisperse.Plan, series Series, birdies periodicity.Birdies) ([]periodicity.Candidate, error) {
	candidates, _, err := (&crew{analyst: newAnalyst(plan, birdies), series: series}).find(ctx, int(plan.Bins))
	return candidates, err
}

// pulsesSince looks for single pulses from bin first up to plan.Bins, on this
// goroutine alone. A pulse near either end may show in the neighbouring range
// too, perhaps at another DM: Pulse.Same tells.
func pulsesSince(ctx context.Context, plan dedisperse.Plan, series Series, first int64) ([]transient.Pulse, error) {
	g := detect.GridOf(plan)
	_, pulses, err := (&crew{analyst: &analyst{grid: g, single: transient.NewSearcher(g)}, series: series}).find(ctx, int(first))
	return pulses, err
}
