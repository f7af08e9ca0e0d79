package pulsar

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

const (
	minTurn      = 2  // records
	turnOverlaps = 16 // a stretch of a stream is at least this many times the overlap that it resends
	maxTurnRatio = 8  // and no worker's is more than this many times the least
)

// turns is the dealer's account of a stream. The workers take turns at its head, each for a
// stretch in proportion to its speed, which grows as the records arrive. One that is still
// dealing out its last stretch is passed over, so the next can begin while any worker has room.
type turns struct {
	streaming bool            // more may arrive
	unclaimed partition.Range // arrived, and in no stretch
	shortest  int64           // records in the slowest worker's turn
	onTurn    int             // the hand whose stretch ends at the unclaimed records
	turnLeft  int64           // records that it is still to get
}

// arrive says that the stream has so many records by now.
func (d *dealer) arrive(records int64) {
	d.left += records - d.unclaimed.End
	d.unclaimed.End = records
}

// claim adds unclaimed records to a worker's stretch, and returns that worker, or nil if none can have any.
func (d *dealer) claim() *hand {
	if d.unclaimed.Len() == 0 || d.turnLeft == 0 && !d.passTurn() {
		return nil
	}
	h, n := d.hands[d.onTurn], min(d.turnLeft, d.unclaimed.Len())
	h.stretch.End, d.unclaimed.Start, d.turnLeft = h.stretch.End+n, d.unclaimed.Start+n, d.turnLeft-n
	return h
}

// passTurn begins the turn of the next worker that is ready for one. With fixed shares none is passed over.
func (d *dealer) passTurn() bool {
	for step := range d.hands {
		i := (d.onTurn + 1 + step) % len(d.hands)
		if h := d.hands[i]; h.stretch.Len() == 0 && len(h.pending) < d.window(h) {
			h.joined = h.joined && h.stretch.End == d.unclaimed.Start
			h.stretch = partition.Range{Start: d.unclaimed.Start, End: d.unclaimed.Start}
			d.onTurn, d.turnLeft = i, d.turn(h, d.turnTime())
			return true
		} else if d.fixed {
			break
		}
	}
	return false
}

// weighed returns the pace that sets h's share.
func (d *dealer) weighed(h *hand) float64 {
	if d.fixed {
		return h.planned
	}
	return h.pace
}

// turnTime returns how long each worker should take over a stretch.
func (d *dealer) turnTime() float64 {
	fastest, slowest := math.Inf(1), 0.0
	for _, h := range d.hands {
		fastest, slowest = min(fastest, d.weighed(h)), max(slowest, d.weighed(h))
	}
	return float64(d.shortest) * min(slowest, maxTurnRatio*fastest)
}

func (d *dealer) turn(h *hand, time float64) int64 {
	return max(1, int64(math.Round(time/d.weighed(h))))
}

// appetite returns how many records past the oldest unanswered one keep every worker busy: two rounds of turns.
func (d *dealer) appetite() (records int64) {
	time := d.turnTime()
	for _, h := range d.hands {
		records += 2*d.turn(h, time) + int64(d.window(h))
	}
	return records
}

// frontier returns the first record of a stream that has not been answered.
func (d *dealer) frontier() int64 {
	first := d.unclaimed.Start
	for _, h := range d.hands {
		if h.stretch.Len() > 0 {
			first = min(first, h.stretch.Start)
		}
		if len(h.pending) > 0 {
			first = min(first, slices.Min(h.pending))
		}
	}
	return first
}

// dropFrom gives up the records from the given one on, unless they have been dealt.
func (d *dealer) dropFrom(record int64) {
	drop := func(r *partition.Range) {
		end := max(r.Start, min(r.End, record))
		d.left, r.End = d.left-(r.End-end), end
	}
	drop(&d.unclaimed)
	for _, h := range d.hands {
		drop(&h.stretch)
	}
	d.turnLeft = 0
}
