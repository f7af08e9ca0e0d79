// Package route decides how the segments of a large collective travel between sites.
//
// The direct route crosses the wide area once, and is the default. Another route
// costs a second latency but spreads the bytes over more links, or avoids a slow
// one. It is taken only if a simulation of the links says that it clearly wins.
//
// Every site plans for itself, so a plan must not depend on the machine: times
// are added and compared as integers.
package route

import "time"

// What is assumed of a link whose figures are unknown. The rate is that of a site's
// uplink, which its links share. It is on the low side: a needless detour costs one
// latency, while a missed one can multiply the time by half the number of sites.
const (
	typicalLatency        = 20 * time.Millisecond
	typicalBytesPerSecond = 300e6 / 8
)

// longest caps the time of one segment, so that sums cannot overflow.
const longest = 100 * time.Hour

// A Link is one direction between two sites. Zero means unknown.
type Link struct {
	Latency        time.Duration // one way
	BytesPerSecond float64
}

// A Network gives the links between sites, by sender and receiver.
type Network [][]Link

func (l Link) latency() time.Duration {
	if l.Latency <= 0 {
		return typicalLatency
	}
	return min(l.Latency, longest)
}

// occupancy returns how long size bytes keep a link busy.
func (n Network) occupancy(l Link, size int) time.Duration {
	rate := l.BytesPerSecond
	if rate <= 0 {
		rate = typicalBytesPerSecond / float64(max(len(n)-1, 1))
	}
	return time.Duration(min(float64(size)/rate*float64(time.Second), float64(longest)))
}

// clearlyWins leaves a tenth for what the simulation does not know.
func clearlyWins(candidate, direct time.Duration) bool { return candidate < direct-direct/10 }

// A simulation carries segments of one size, one at a time on each link.
type simulation struct {
	links  [][]simulatedLink
	finish time.Duration // the latest arrival so far
}

type simulatedLink struct{ latency, occupancy, free time.Duration }

func (n Network) simulate(segmentSize int) *simulation {
	s := &simulation{links: make([][]simulatedLink, len(n))}
	for from, row := range n {
		s.links[from] = make([]simulatedLink, len(n))
		for to, l := range row {
			s.links[from][to] = simulatedLink{latency: l.latency(), occupancy: n.occupancy(l, segmentSize)}
		}
	}
	return s
}

// arrival returns when a segment that is ready at from would arrive at to.
func (s *simulation) arrival(from, to int, ready time.Duration) time.Duration {
	l := &s.links[from][to]
	return max(ready, l.free) + l.occupancy + l.latency
}

// carry books that journey.
func (s *simulation) carry(from, to int, ready time.Duration) time.Duration {
	arrival := s.arrival(from, to, ready)
	s.links[from][to].free = arrival - s.links[from][to].latency
	s.finish = max(s.finish, arrival)
	return arrival
}

// directFinish returns when the last of some segments, sent straight from one site to all others, arrives.
func (n Network) directFinish(from, segments, segmentSize int) time.Duration {
	var finish time.Duration
	for to, l := range n[from] {
		if to != from {
			finish = max(finish, l.latency()+time.Duration(segments)*n.occupancy(l, segmentSize))
		}
	}
	return finish
}
