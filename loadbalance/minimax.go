package loadbalance

import "math"

// minimax splits records among sites so that the latest finish is earliest.
// finish(i, v) is site i's time for v ≥ 1 records, and must not fall as v
// grows; a site with none costs nothing. Earlier sites win ties.
//
// Solving for equal finishes, as the paper does, gives fractions and can give
// negative shares. This instead bisects for the first deadline by which the
// sites can do all the records. Positive floats sort as their bits do, so 63
// steps find it exactly. Cost: O(sites · log records) a step, falling to
// O(sites) as each share is pinned down.
func minimax(records int64, sites int, finish func(site int, share int64) float64) []int64 {
	// What each site can do by a deadline known to be too early, by one known
	// to be late enough, and by the one on trial.
	early, late, trial := make([]int64, sites), make([]int64, sites), make([]int64, sites)
	for i := range late {
		late[i] = records
	}
	for lo, hi := uint64(0), math.Float64bits(math.Inf(1)); lo < hi; {
		mid := lo + (hi-lo)/2
		deadline := math.Float64frombits(mid)
		var done int64
		for i := range trial {
			trial[i] = lastWhere(early[i], late[i], func(share int64) bool { return finish(i, share) <= deadline })
			done = min(records, done+trial[i])
		}
		if done == records {
			hi, late, trial = mid, trial, late
		} else {
			lo, early, trial = mid+1, trial, early
		}
	}

	// The records still to place all end exactly at the deadline.
	left := records
	for _, share := range early {
		left -= share
	}
	for i := range early {
		extra := min(left, late[i]-early[i])
		early[i] += extra
		left -= extra
	}
	return early
}

// lastWhere returns the largest x in (lo, hi] for which ok holds, or else lo.
func lastWhere(lo, hi int64, ok func(int64) bool) int64 {
	for lo < hi {
		if mid := hi - (hi-lo)/2; ok(mid) {
			lo = mid
		} else {
			hi = mid - 1
		}
	}
	return lo
}
