package relay

import (
	"slices"
	"time"
)

const (
	expressLanes = 2
	minBulkLanes = 8
	maxBulkLanes = 256
	// maxLanes allows for both ends dialling all that they want of every carrier at once.
	maxLanes = 2 * (3*expressLanes + maxBulkLanes + 2*minBulkLanes + 1)

	packetSize = 1200
	// laneBurst is what a QUIC connection sends at once before its own pacing sets in.
	laneBurst = 10 * (packetSize - 50)
)

// A laneSet is the sender's view of the lanes in service.
type laneSet struct {
	express, bulk []*lane
	nextExpress   int
	carrier       Carrier // the worst among them
	dialled       int     // how many this end opened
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
	l.window, s.carrier = l.currentWindow(), max(s.carrier, l.carrier)
	s.dialled += int(bit(l.dialled, 1))
}

func (s *laneSet) remove(l *lane) {
	list := s.list(l.express)
	*list = slices.DeleteFunc(*list, func(other *lane) bool { return other == l })
	s.dialled -= int(bit(l.dialled, 1))
	s.carrier = None
	for _, other := range s.all() {
		s.carrier = max(s.carrier, other.carrier)
	}
}

func (s *laneSet) all() []*lane { return slices.Concat(s.express, s.bulk) }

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

// takeBulk returns the first bulk lane that can send at once, if any, and how much
// of want it can send. Filling the first lanes makes their windows grow, so that
// few are in use, with long bursts, and the rest cost nothing.
func (s *laneSet) takeBulk(want int, now, rtt time.Duration) (*lane, int) {
	if s.carrier != QUIC {
		if l := s.emptiestStream(now); l != nil {
			return l, want
		}
	}
	for _, l := range s.bulk {
		if l.carrier != QUIC || l.unacked >= l.window || now < l.restUntil {
			continue
		}
		size := max(minPiece, min(want, l.refill(now, rtt), l.window/2))
		// A window grows only while it is full, and to overfill it is harmless while acks flow.
		fits := l.unacked+size+size/16 <= l.window || now-l.ackedAt < rtt/8
		if fits && int(l.budget) >= size && !l.writing.Load() {
			return l, size
		}
	}
	return nil, 0
}

// emptiestStream spreads bulk evenly over the streams, since their windows are unknown.
func (s *laneSet) emptiestStream(now time.Duration) (best *lane) {
	for _, l := range s.bulk {
		ready := l.carrier != QUIC && !l.writing.Load() && (now >= l.restUntil || len(s.bulk) == 1)
		if ready && (best == nil || l.unacked < best.unacked) {
			best = l
		}
	}
	return best
}

func (s *laneSet) bulkWindow() (sum int) {
	for _, l := range s.bulk {
		sum += l.window
	}
	return sum
}

// refill follows the pacing that a lane does for itself, and returns the most that it
// sends at once. A piece that had to wait for that would look like a queue on the path.
func (l *lane) refill(now, rtt time.Duration) (burst int) {
	rate := 1.25 * float64(l.window) / rtt.Seconds()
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
