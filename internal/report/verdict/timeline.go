package verdict

import "github.com/farspan-hpc/farspan/internal/record"

// Sample cuts a run of the given length into n equal columns, and returns for each
// the fraction of it that the timeline spent in each way. Sites' steps may differ.
func Sample(t record.Timeline, seconds float64, n int) []record.Times {
	columns := make([]record.Times, n)
	width := seconds / float64(n)
	for i, c := 0, 0; i < len(t.Steps) && c < n; {
		stepEnd, columnEnd := float64(i+1)*t.Step, float64(c+1)*width
		overlap := min(stepEnd, columnEnd) - max(stepEnd-t.Step, columnEnd-width)
		// The end of the run may cut the last step short.
		length := min(t.Step, seconds-float64(i)*t.Step)
		columns[c] = AddTimes(columns[c], t.Steps[i], Ratio(Ratio(overlap, length), width))
		if stepEnd < columnEnd {
			i++
		} else {
			c++
		}
	}
	return columns
}

// AddTimes returns sum + weight·t.
func AddTimes(sum, t record.Times, weight float64) record.Times {
	return record.Times{
		Compute:  sum.Compute + weight*t.Compute,
		SiteWait: sum.SiteWait + weight*t.SiteWait,
		WideWait: sum.WideWait + weight*t.WideWait,
	}
}

const (
	moments = 500 // at which the sites are compared

	idle = 0.1 // a site that computes for less of a moment than this is idle

	// One rank computes if a site's ranks together do between these many ranks' worth.
	leastOfOne, mostOfOne = 0.6, 1.3
)

// readTimelines finds each site's serial part, and how long the busiest site of the moment computed otherwise.
func (a *analysis) readTimelines() {
	width := a.Seconds / moments
	timelines := make([][]record.Times, len(a.sites))
	for i, s := range a.sites {
		timelines[i] = Sample(s.Timeline, a.Seconds, moments)
	}
	workStart, workEnd := a.workSpan()
	first, shared := -1, false // the first site to compute, and whether another has since
	for m := range moments {
		var highest float64
		active, lone := 0, -1
		for i, s := range a.sites {
			busy := timelines[i][m].Compute
			highest = max(highest, busy)
			if busy >= idle || busy*float64(s.RankCount) >= leastOfOne {
				active, lone = active+1, i
			}
		}
		if active == 1 && first < 0 {
			first = lone
		}
		// The first moments tell nothing: every rank computes until its first call.
		shared = shared || m > 1 && (active > 1 || active == 1 && lone != first)
		now := (float64(m) + 0.5) * width
		if active == 1 && (now < workStart || now > workEnd) {
			s, busy := &a.sites[lone], timelines[lone][m].Compute
			ranks := busy * float64(s.RankCount)
			oneRank := ranks <= mostOfOne && s.serial+width/2 < s.lead()
			// Without marks, a whole site that computes alone is merely late, unless no other has begun.
			oneSite := len(a.sites) > 1 && (a.marked || !shared)
			if ranks >= leastOfOne && (oneRank || oneSite) {
				s.serial += min(1, ranks) * width
				s.serialMean += busy * width
				continue
			}
		}
		a.someSiteComputes += highest * width
	}
}

// workSpan returns when the marked work began and ended, at any site. Without marks no moment lies in it.
func (a *analysis) workSpan() (start, end float64) {
	start = a.Seconds
	for _, s := range a.sites {
		if a.marked && s.Work.Done > 0 {
			start, end = min(start, s.Work.Start), max(end, s.Work.End)
		}
	}
	return start, end
}

// lead returns how much longer the busiest rank computes than the site's others. Without a
// lead, one rank's worth of computing is several ranks that each do a little.
func (s *site) lead() float64 {
	n := float64(s.RankCount)
	return Ratio(n*(s.busiest.Compute-s.Compute), n-1)
}
