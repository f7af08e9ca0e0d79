package loadbalance

import (
	"math"
	"slices"
)

// Up to exactSites, the times without each site are exact. With more they may
// be late by withoutTolerance, which keeps the cost in proportion to the sites.
const (
	exactSites       = 32
	withoutTolerance = 1e-5
)

// withoutEach returns, for each site, when the others would end the job by
// themselves: +Inf if they could not. finish is as for minimax.
//
// Solving afresh for each site would be quadratic. But what each site can do by
// a deadline answers for all at once whether the others could meet it. So there
// is one bisection, which forks where the answers differ.
func withoutEach(records int64, sites int, finish func(site int, share int64) float64) []float64 {
	tolerance := withoutTolerance
	if sites <= exactSites {
		tolerance = 0
	}
	times := make([]float64, sites)

	// The times of the absent sites lie from lo to hi, as bits. early and late are as in minimax.
	var bisect func(absent []int, lo, hi uint64, early, late []int64)
	bisect = func(absent []int, lo, hi uint64, early, late []int64) {
		if len(absent) == 0 {
			return
		}
		if last := math.Float64frombits(hi); lo == hi || last <= math.Float64frombits(lo)*(1+tolerance) {
			for _, i := range absent {
				times[i] = last
			}
			return
		}
		mid := lo + (hi-lo)/2
		trial := make([]int64, sites)
		var done int64
		for i := range trial {
			trial[i] = lastWhere(early[i], late[i], func(share int64) bool { return finish(i, share) <= math.Float64frombits(mid) })
			done = min(2*records, done+trial[i]) // enough to spare any site
		}
		spared := func(i int) bool { return done-trial[i] >= records }
		needed := slices.DeleteFunc(slices.Clone(absent), spared)
		bisect(slices.DeleteFunc(absent, func(i int) bool { return !spared(i) }), lo, mid, early, trial)
		bisect(needed, mid+1, hi, trial, late)
	}

	all := make([]int, sites)
	for i := range all {
		all[i] = i
	}
	bisect(all, 0, math.Float64bits(math.Inf(1)), make([]int64, sites), slices.Repeat([]int64{records}, sites))
	return times
}
