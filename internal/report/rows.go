package report

import (
	"cmp"
	"slices"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
	"github.com/farspan-hpc/farspan/internal/report/words"
)

const (
	mostRows        = 16
	timelineColumns = 250
	mostGaps        = 16
	spreadColumns   = 64
)

// A row is one site in the page's tables, or the mean of several.
type row struct {
	sites  []record.Site
	judged []verdict.Site

	Name         string
	Merged       bool
	RankCount    int
	record.Times              // of the average rank
	Share        verdict.Site // of the average site
	Work         record.Work
	Energy       energy

	Timeline, Spread stack
	Gaps             []string    // between the spread's columns, if they are few
	Least, Most      record.Rank // by computing
	Median           float64
}

func rowOf(sites []record.Site, judged []verdict.Site) row {
	r := row{sites: sites, judged: judged, Energy: energyOf(sites)}
	for _, s := range sites {
		r.RankCount += s.RankCount
	}
	for i, s := range sites {
		r.Times = verdict.AddTimes(r.Times, s.Times, r.weight(s))
		r.Share.Predicted += judged[i].Predicted / float64(len(sites))
		r.Share.Actual += judged[i].Actual / float64(len(sites))
		r.Share.Balanced += judged[i].Balanced / float64(len(sites))
	}
	if len(sites) == 1 {
		r.Name, r.Share, r.Work = words.Name(sites[0].Name), judged[0], sites[0].Work
	} else {
		r.Name, r.Merged = words.Count(len(sites), "other site"), true
	}
	return r
}

func (r row) weight(s record.Site) float64 { return float64(s.RankCount) / float64(r.RankCount) }

// notable keeps, of too many sites, the first, those named, and those that compute most and least. It merges the rest.
func notable(every []row, named []string) []row {
	if len(every) <= mostRows {
		return every
	}
	const busiest, idlest = 7, 3
	order := slices.Clone(every[1:])
	slices.SortStableFunc(order, func(a, b row) int { return cmp.Compare(b.Compute, a.Compute) })
	kept := slices.Concat(every[:1], order[:busiest])
	var sites []record.Site
	var judged []verdict.Site
	for _, r := range order[busiest : len(order)-idlest] {
		if slices.Contains(named, r.sites[0].Name) {
			kept = append(kept, r)
		} else {
			sites, judged = append(sites, r.sites...), append(judged, r.judged...)
		}
	}
	return slices.Concat(kept, []row{rowOf(sites, judged)}, order[len(order)-idlest:])
}

// draw adds the charts, for a run of the given length.
func (r *row) draw(seconds float64) {
	timeline := make([]record.Times, timelineColumns)
	var ranks []record.Rank
	for _, s := range r.sites {
		for c, column := range verdict.Sample(s.Timeline, seconds, timelineColumns) {
			timeline[c] = verdict.AddTimes(timeline[c], column, r.weight(s))
		}
		ranks = append(ranks, s.Ranks...)
	}
	r.Timeline = stackOf(timeline)

	slices.SortFunc(ranks, func(a, b record.Rank) int { return cmp.Or(cmp.Compare(b.Compute, a.Compute), a.Rank-b.Rank) })
	last := len(ranks) - 1
	r.Most, r.Least, r.Median = ranks[0], ranks[last], (ranks[last/2].Compute+ranks[(last+1)/2].Compute)/2
	// Picking ranks, and not averaging them, keeps one straggler in a million in sight.
	spread := make([]record.Times, min(spreadColumns, len(ranks)))
	for c := range spread {
		picked := ranks[c*last/max(1, len(spread)-1)]
		spread[c] = verdict.AddTimes(record.Times{}, picked.Times, verdict.Ratio(1, seconds))
		if c > 0 && len(spread) <= mostGaps {
			r.Gaps = append(r.Gaps, along(float64(c), float64(len(spread))))
		}
	}
	r.Spread = stackOf(spread)
}
