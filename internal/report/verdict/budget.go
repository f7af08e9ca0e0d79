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
	var slack float64 // how much sooner than the slowest site a perfect split would end
	for _, s := range a.sites {
		spend(Serial, s.serial)
		slack += s.power * (slowest.mean - s.mean)
	}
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

	a.starved = min(slack, a.starvation(stalled))
	a.spent[UnequalSites] -= a.starved
	a.spent[Bandwidth] += a.starved
}

// starvation returns how much of the sites' inequality comes of links that could not feed them.
// Sending that stalled every site is counted already, and what the slowest site hid behind
// its computing, the others could hide too.
func (a *analysis) starvation(stalled float64) (seconds float64) {
	slowest := a.sites[a.slowest]
	explained := max(stalled, a.links.inbound[slowest.Name])
	for _, s := range a.sites {
		waited := s.SiteWait + s.WideWait // a site's ranks may wait for the one that receives
		if a.marked {
			waited = s.Work.End - s.Work.Compute // what it waits after its work is for a late site
		}
		seconds += s.power * max(0, min(slowest.mean-s.mean, waited, a.links.inbound[s.Name]-explained))
	}
	return seconds
}
