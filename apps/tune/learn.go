package tune

import (
	"errors"
	"fmt"

	"github.com/farspan-hpc/farspan/internal/record"
)

// A Split is how a program shared out its work.
type Split string

// A record tells only of a marked split. The others must be assumed.
const (
	Marked   Split = "marked"  // each rank has said how much it did
	Even     Split = "even"    // the same for every rank
	Weighted Split = "weights" // in proportion to the speeds that the job was told
)

// Below these, a computing time is mostly the program's start and the clock's noise.
const (
	minCompute     = 0.2  // seconds, at the busiest site
	minSiteCompute = 0.01 // at any other
	minComputePart = 0.05 // of an unmarked run, at the busiest site
	minBusyPart    = 0.02 // of that site's computing time, at any other
)

// minWork is the least that counts as any. With a record's limits, it keeps every ratio of rates finite.
const minWork = 1e-40

// Lessons are the speeds that a record shows.
type Lessons struct {
	Sites []Site // those of the record
	Split Split
	Unit  string // of marked work
}

// Learn works out speeds from a run. speeds has the site file's speed for each of the record's sites,
// and sets the scale. assumed is Even or Weighted, and counts only if the program has not marked its work.
func Learn(r *record.Record, speeds []float64, assumed Split) (Lessons, error) {
	l := Lessons{Split: assumed}
	if len(r.Sites) < 2 {
		return l, fmt.Errorf("the run had only the site %q, and a speed is relative to other sites", r.Sites[0].Name)
	}
	for _, s := range r.Sites {
		if s.Work.Done == 0 {
			continue
		}
		if l.Split == Marked && s.Work.Unit != l.Unit {
			return l, fmt.Errorf("site %q counted its work in %q and another in %q, which cannot be compared", s.Name, s.Work.Unit, l.Unit)
		}
		l.Split, l.Unit = Marked, s.Work.Unit
	}
	work, compute, busiest := make([]float64, len(r.Sites)), make([]float64, len(r.Sites)), 0.0
	for i, s := range r.Sites {
		work[i], compute[i] = l.Split.effort(s)
		busiest = max(busiest, compute[i])
	}
	switch {
	case busiest < minCompute:
		return l, fmt.Errorf("the run is too short to tell speeds: no site computed for more than %.2g s, and %g s are needed", busiest, minCompute)
	case l.Split != Marked && busiest < minComputePart*r.Seconds:
		return l, fmt.Errorf("the run has too little computing to tell speeds: no site computed for more than %.2g%% of it, and %g%% is needed",
			100*busiest/r.Seconds, 100*minComputePart)
	}
	seen := 0
	for i, s := range r.Sites {
		site := Site{Name: s.Name, Ranks: s.RankCount, Speed: speeds[i]}
		switch {
		case work[i] < minWork:
			site.Kept = "it did no work"
		case compute[i] < minSiteCompute || l.Split != Marked && compute[i] < minBusyPart*busiest:
			site.Kept = "it hardly computed"
		default:
			site.Rate, seen = work[i]/compute[i], seen+1
		}
		l.Sites = append(l.Sites, site)
	}
	if seen < 2 {
		return l, errors.New("only one site did enough of the work to tell its speed, and a speed is relative to other sites")
	}
	rescale(l.Sites)
	return l, nil
}

// effort returns the work of a site's average working rank, and the seconds for which it computed.
func (split Split) effort(s record.Site) (work, compute float64) {
	switch split {
	case Even:
		return 1, s.Compute
	case Weighted:
		return s.Speed, s.Compute
	}
	var workers float64
	for _, rank := range s.Ranks {
		if rank.Work.Done > 0 {
			workers, work, compute = workers+1, work+rank.Work.Done, compute+rank.Work.Compute
		}
	}
	return work / max(workers, 1), compute / max(workers, 1)
}
