package relay

import (
	"slices"
	"time"
)

const (
	expressLanes = 2
	minBulkLanes = 8
	maxBulkLanes = 256
	// maxLanes allows for both ends dialling all that they want at once.
	maxLanes = 2 * (expressLanes + maxBulkLanes)

	packetSize = 1200
	// laneBurst is what a QUIC connection sends at once before its own pacing sets in.
	laneBurst = 10 * (packetSize - 50)
	// minLaneShare is the least of the path's bytes in flight that justifies a lane.
	minLaneShare = 8 << 10
)

// A laneSet is the sender's view of the lanes in service.
type laneSet struct {
	express, bulk         []*lane
	nextExpress, nextBulk int
}

func (s *laneSet) empty() bool { return len(s.express) == 0 && len(s.bulk) == 0 }

func (s *laneSet) list(express bool) *[]*lane {
	if express {
		return &s.express
	}
	return &s.bulk
}

func (s *laneSet) add(l *lane) {
	list := s.list(l.express)
	*list = append(*list, l)
}

func (s *laneSet) remove(l *lane) {
	list := s.list(l.express)
	*list = slices.DeleteFunc(*list, func(other *lane) bool { return other == l })
}

// takeExpress returns the express lanes in turn, or failing those any lane.
// The set is not empty.
func (s *laneSet) takeExpress() *lane {
	list := s.express
	if len(list) == 0 {
		list = s.bulk
	}
	s.nextExpress = (s.nextExpress + 1) % len(list)
	return list[s.nextExpress]
}

// takeBulk returns the next bulk lane that can send at once, and how much of want
// it can send. If there is none, crowded is set, and the lane, if any, is one whose
// window is about to open: a window grows only while it is full.
func (s *laneSet) takeBulk(want int, now, rtt time.Duration) (chosen *lane, size int, crowded bool) {
	for range s.bulk {
		s.nextBulk = (s.nextBulk + 1) % len(s.bulk)
		l := s.bulk[s.nextBulk]
		if l.writing.Load() || now < l.restUntil {
			continue
		}
		window := l.Stats().Window
		burst := l.refill(now, float64(window)/rtt.Seconds())
		fit := max(minPiece, min(want, burst, window/2))
		if int(l.budget) < fit {
			continue
		}
		if l.unacked+fit <= window {
			return l, fit, false
		}
		// Our acks lag the lane's own, so it has a little more room than it seems to.
		if room := window + window/8 + packetSize - l.unacked; min(fit, room) > max(size, minPiece-1) {
			chosen, size = l, min(fit, room)
		}
	}
	return chosen, size, true
}

// refill follows the pacing that a lane does for itself, given its window's rate,
// and returns the most that it sends at once. A piece that had to wait for that
// pacing would look like a queue on the path.
func (l *lane) refill(now time.Duration, rate float64) (burst int) {
	rate *= 1.25
	burst = max(laneBurst, int(rate*2*time.Millisecond.Seconds()))
	l.budget = min(l.budget+rate*(now-l.refilledAt).Seconds(), float64(burst))
	l.refilledAt = now
	return burst
}

// newlyLost returns the bytes that the bulk lanes have lost since the last call.
func (s *laneSet) newlyLost() int {
	var sum int64
	for _, l := range s.bulk {
		lost := l.Stats().LostBytes
		sum += lost - l.lostBytes
		l.lostBytes = lost
	}
	return int(max(sum, 0))
}
