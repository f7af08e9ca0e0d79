package matmul

import (
	"context"
	"math"

	"github.com/farspan-hpc/farspan/apps/matmul/model"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

const (
	// A link finds its rate in so many round trips' worth of data. A site spends at most a part of B on that.
	warmingTrips = 8
	warmingPart  = 0.1
)

// allStated reports whether the site file gives both figures for every link.
func allStated(m partition.Machine) bool {
	for a := range m.Sites {
		for b := range a {
			if link := m.Link(a, b); link.Latency <= 0 || link.BytesPerSecond <= 0 {
				return false
			}
		}
	}
	return true
}

// statedBroadcast estimates a broadcast of so many bytes from the links' figures. It reaches
// each site directly and by way of every other, and ends when it has reached the last.
func statedBroadcast(m partition.Machine, owner int, bytes float64) model.Site {
	latency, slowest := 0.0, math.Inf(1)
	for to := range m.Sites {
		if to == owner {
			continue
		}
		direct := m.Link(owner, to)
		rate, inFlight := direct.BytesPerSecond, direct.BytesPerSecond*direct.Latency
		for via := range m.Sites {
			if via != owner && via != to {
				first, second := m.Link(owner, via), m.Link(via, to)
				detour := min(first.BytesPerSecond, second.BytesPerSecond)
				rate, inFlight = rate+detour, inFlight+detour*(first.Latency+second.Latency)
			}
		}
		latency, slowest = max(latency, inFlight/rate), min(slowest, rate)
	}
	return model.Site{Latency: latency, Transfer: bytes / slowest}
}

// warmLinks brings all the links up to their stated rates at once, which the broadcasts would do one after another.
func (r *rank[T]) warmLinks(ctx context.Context, m partition.Machine) error {
	most := min(warmingPart*float64(r.K)*r.rowBytes(), maxBlockBytes/2) / float64(len(m.Sites)-1)
	counts, total, home := make([]int, r.leaders.Size()), 0, r.leaders.SiteOf(r.leaders.Rank())
	for site := range m.Sites {
		if site != home && r.leaders.Rank() == r.sender(home) {
			link := m.Link(min(home, site), max(home, site))
			count := int(min(warmingTrips*2*link.Latency*link.BytesPerSecond, most) / float64(r.elementBytes()))
			counts[r.sender(site)], total = count, total+count
		}
	}
	data := make([]T, total)
	generate(data, 0, streamTrial, home)
	return globalcomm.Alltoallv(ctx, r.leaders, data, make([]T, total), counts, counts)
}
