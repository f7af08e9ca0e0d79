package verdict

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/internal/record"
)

// An unmarked site that computes for less than this much of the busiest one's time
// is taken to have had no work, and not to be that much faster.
const noWork = 0.02

// A site is a record's site, and what follows from its figures. Times are in seconds.
type site struct {
	*record.Site
	busiest            record.Rank
	serial, serialMean float64 // its serial part, and what that adds to the mean over its ranks

	// Of computing outside the serial part, over the ranks that had work.
	mean, most float64
	inSite     float64 // the least that any rank waited for the site: the rest is waiting for each other

	unfed float64 // how long it waited for its link while the slowest site computed

	predicted, share float64 // of the work
	power            float64 // its part of all sites' measured speed
}

// markedUnit returns the unit in which the program marked its work, if it did so in one.
func markedUnit(sites []record.Site) (unit string, marked bool) {
	for _, s := range sites {
		if s.Work.Done > 0 {
			if marked && s.Work.Unit != unit {
				return "", false
			}
			unit, marked = s.Work.Unit, true
		}
	}
	return unit, marked
}

// measureRanks leaves out the ranks that a plan gave no work, as one does when a link cannot feed them.
func (s *site) measureRanks(marked bool) {
	worked := func(r record.Rank) bool { return r.Work.Done > 0 }
	chosen := marked && slices.ContainsFunc(s.Ranks, worked)
	s.inSite = math.Inf(1)
	var workers, total float64
	for _, r := range s.Ranks {
		s.inSite = min(s.inSite, r.SiteWait)
		if !chosen || worked(r) {
			workers, total = workers+1, total+r.Compute
		}
	}
	mean := s.Compute // exact, where the ranks are only a sample
	if int(workers) < len(s.Ranks) {
		mean = total / workers
	}
	s.mean = max(0, mean-s.serialMean)
	s.most = max(s.mean, s.busiest.Compute-s.serial)
}

// measureShares needs each site's mean. Without marks it assumes that
// every rank had the same work, as farspan tune does.
func (a *analysis) measureShares() {
	longest := a.sites[a.slowest].mean
	for i := range a.sites {
		s := &a.sites[i]
		ranks, took := float64(s.RankCount), s.mean
		s.predicted = ranks * s.Speed
		switch {
		case a.marked:
			s.predicted, s.share = s.Work.Planned, s.Work.Done
			if s.Work.Compute > 0 {
				took = s.Work.Compute
			}
		case s.mean > noWork*longest:
			s.share = ranks
		}
		s.power = Ratio(s.share, took)
	}
	a.normalise(func(s *site) *float64 { return &s.predicted })
	a.normalise(func(s *site) *float64 { return &s.share })
	a.normalise(func(s *site) *float64 { return &s.power })
}

func (a *analysis) normalise(field func(*site) *float64) {
	var total float64
	for i := range a.sites {
		total += *field(&a.sites[i])
	}
	for i := range a.sites {
		*field(&a.sites[i]) = Ratio(*field(&a.sites[i]), total)
	}
}
