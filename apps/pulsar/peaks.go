package pulsar

import (
	"context"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// searchers returns the ranks that look for peaks, which take the trials in
// turn. A series takes less time to search than to send across the wide area,
// so they are the root's site.
func (r *rank) searchers() []int { return r.world.Sites()[r.world.SiteOf(root)].Ranks }

// gatherPeaks returns the peaks of all the series, in the order of the trials.
func (r *rank) gatherPeaks(ctx context.Context, series Series) ([]periodicity.Peak, error) {
	var peaks []periodicity.Peak
	searchers, searcher := r.searchers(), periodicity.NewSearcher(r.grid())
	answer := make([]periodicity.Peak, periodicity.MaxCandidates)
	for first := 0; first < len(series); first += len(searchers) {
		// The root is the first searcher.
		others := searchers[1:min(len(searchers), len(series)-first)]
		for i, other := range others {
			if err := globalcomm.Send(ctx, r.world, series[first+1+i], other, tagSeries); err != nil {
				return nil, err
			}
		}
		peaks = append(peaks, searcher.Peaks(first, series[first])...)
		for _, other := range others {
			status, err := globalcomm.Recv(ctx, r.world, answer, other, tagPeaks)
			if err != nil {
				return nil, err
			}
			peaks = append(peaks, answer[:status.Count]...)
		}
		if err := ctx.Err(); err != nil {
			return nil, context.Cause(ctx)
		}
	}
	return peaks, nil
}

// answerWithPeaks is the other ranks' side of gatherPeaks.
func (r *rank) answerWithPeaks(ctx context.Context) error {
	searchers := r.searchers()
	first := slices.Index(searchers, r.world.Rank())
	if first < 0 || first >= r.Plan.Trials.Count {
		return nil
	}
	searcher, series := periodicity.NewSearcher(r.grid()), make([]float32, r.Plan.Bins)
	for trial := first; trial < r.Plan.Trials.Count; trial += len(searchers) {
		if _, err := globalcomm.Recv(ctx, r.world, series, root, tagSeries); err != nil {
			return err
		}
		if err := globalcomm.Send(ctx, r.world, searcher.Peaks(trial, series), root, tagPeaks); err != nil {
			return err
		}
	}
	return nil
}
