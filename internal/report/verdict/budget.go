package verdict

import "github.com/farspan-hpc/farspan/internal/record"

// An analysis is a record, and the working from which its verdict is drawn.
type analysis struct {
	*record.Record
	marked bool
	unit   string
	sites  []site
	links  links

	slowest, busiest int     // the sites with the highest mean, and with the rank that computes most
	someSiteComputes float64 // seconds, outside the serial parts

	spent   map[Cause]float64
	starved float64 // the part of spent[Bandwidth] in which the slowest site computed on
}

func analyse(r *record.Record) *analysis {
	a := &analysis{Record: r, sites: make([]site, len(r.Sites)), links: measureLinks(r), spent: make(map[Cause]float64)}
	a.unit, a.marked = markedUnit(r.Sites)
	for i := range a.sites {
		s := &r.Sites[i]
		a.sites[i] = site{Site: s, busiest: s.Ranks[largest(s.Ranks, func(r *record.Rank) float64 { return r.Compute })]}
	}
	a.readTimelines()
	for i := range a.sites {
		a.sites[i].measureRanks(a.marked)
	}
	a.slowest = largest(a.sites, func(s *site) float64 { return s.mean })
	a.busiest = largest(a.sites, func(s *site) float64 { return s.most })
	a.measureShares()
	a.divideTime()
	return a
}

// divideTime gives out the run's length, to the causes that are best attested first.
func (a *analysis) divideTime() {
	left := a.Seconds
	spend := func(cause Cause, seconds float64) float64 {
		seconds = max(0, min(seconds, left))
		a.spent[cause] += seconds
		left -= seconds
		return seconds
	}

	slowest, busiest := a.sites[a.slowest], a.sites[a.busiest]
	for _, s := range a.sites {
		spend(Serial, s.serial)
	}
	slack := a.slack()
	spend(Processors, slowest.mean-slack)
	slack = spend(UnequalSites, slack)
	spend(UnequalRanks, busiest.most-slowest.mean)

	// For what is left, not even the busiest rank computed.
	if len(a.sites) == 1 {
		spend(InSite, left)
		return
	}
	stalled := spend(Bandwidth, a.links.fullest.sending)
	spend(Turns, a.someSiteComputes-busiest.most)
	spend(InSite, busiest.inSite)
	spend(a.links.blame(left, a.Seconds), left)

	a.heedLinks(stalled)
	a.starved = max(0, slack-a.slack())
	a.spent[UnequalSites] -= a.starved
	a.spent[Bandwidth] += a.starved
}

// heedLinks lowers the power of sites that their links could not feed. Sending that stalled
// every site is counted already, and what the slowest site hid behind its computing, the others could hide too.
func (a *analysis) heedLinks(stalled float64) {
	slowest := a.sites[a.slowest]
	explained := max(stalled, a.links.inbound[slowest.Name])
	for i := range a.sites {
		s := &a.sites[i]
		waited := s.SiteWait + s.WideWait // a site's ranks may wait for the one that receives
		if a.marked {
			waited = s.Work.End - s.Work.Compute // what it waits after its work is for a late site
		}
		if s.unfed = max(0, min(slowest.mean-s.mean, waited, a.links.inbound[s.Name]-explained)); s.unfed > 0 {
			s.power *= s.mean / (s.mean + s.unfed)
		}
	}
	a.normalise(func(s *site) *float64 { return &s.power })
}

// slack returns how much sooner than the slowest site a split by power would end.
func (a *analysis) slack() (seconds float64) {
	for _, s := range a.sites {
		seconds += s.power * (a.sites[a.slowest].mean - s.mean - s.unfed)
	}
	return seconds
}
