// Package tune finds the figures of a site file: the sites' speeds, by a calibration
// or from the record of a run, and their links' latency and bandwidth.
package tune

import (
	"cmp"
	"slices"
)

// A Site is what is known of one site's speed.
type Site struct {
	Name  string
	Ranks int
	Speed float64 // of one rank, on the site file's scale

	// Rate is what one rank was seen to do in a second. If it is zero, Kept says why the site keeps its speed.
	Rate float64
	Kept string
}

// rescale gives the sites that have a rate speeds in proportion to it.
//
// Only ratios were measured, yet the new speeds must stand beside those of sites that were not.
// So the site whose old speed fits its rate in the most typical way keeps that speed. If a
// minority of the speeds were wrong, only those change. Of two, the one that lags is the one to change.
func rescale(sites []Site) {
	seen := slices.DeleteFunc(slices.Clone(sites), func(s Site) bool { return s.Rate == 0 })
	slices.SortStableFunc(seen, func(a, b Site) int { return cmp.Compare(a.Rate/a.Speed, b.Rate/b.Speed) })
	anchor := seen[len(seen)/2]
	for i, s := range sites {
		if s.Rate > 0 {
			sites[i].Speed = anchor.Speed * (s.Rate / anchor.Rate)
		}
	}
}
