package relay

import (
	"fmt"
	"time"
)

// health is what the sender keeps to notice that the link has moved, stuck or died.
type health struct {
	announced Carrier // to Config.Moved
	measured  Carrier // whose path the pacer knows

	floor      uint64        // when last looked at
	stuckSince time.Duration // since when that piece has waited on the lanes now open, or never
	giveUpAt   time.Duration // set from the loss of the last lane until the link works again
}

// followCarrier acts on a change in the lanes.
func (s *sender) followCarrier() {
	h, best := &s.health, s.lanes.carrier
	for _, ln := range s.lanes.all() {
		best = min(best, ln.carrier)
	}
	if best != h.announced && s.link.cfg.Moved != nil {
		s.link.cfg.Moved(best)
	}
	if h.announced = best; best == None {
		h.giveUpAt = min(h.giveUpAt, s.now()+s.link.cfg.Patience)
		s.link.bulkWanted.Store(minBulkLanes)
		return
	}
	if s.lanes.carrier != h.measured {
		// Another carrier may take another path, whose length would pass for a queue.
		h.measured, s.pacer = s.lanes.carrier, newPacer(s.link.cfg.MaxRate)
		s.pacer.overStreams = h.measured != QUIC
		for i := range s.pieces.size {
			s.pieces.at(i).mark = mark{}
		}
	}
	s.pacer.noteRTT(s.lanes.all()[0].rtt)
	s.link.roundTrip.Store(int64(s.pacer.rtt))
}

// checkHealth returns when it must next be called, or why the link is beyond use.
//
// Lanes can stay open and carry nothing: when a path's MTU shrinks unannounced, their
// keep-alives pass and their data does not. New lanes start with small packets again.
func (s *sender) checkHealth(now time.Duration) (again time.Duration, err error) {
	h := &s.health
	switch {
	case s.lanes.empty():
		h.stuckSince = never
	case s.pieces.size == 0:
		h.stuckSince, h.giveUpAt = never, never
	case s.floor != h.floor:
		h.stuckSince, h.giveUpAt = now, never
	default:
		h.stuckSince = min(h.stuckSince, now)
	}
	h.floor = s.floor
	if now >= h.giveUpAt {
		return 0, fmt.Errorf("unreachable for %v", s.link.cfg.Patience)
	}
	if h.stuckSince == never {
		return h.giveUpAt, nil
	}
	limit := s.lanes.carrier.silence()
	if now >= h.stuckSince+limit {
		for _, ln := range s.lanes.all() {
			ln.drop()
		}
		h.stuckSince, h.giveUpAt = now, min(h.giveUpAt, now+s.link.cfg.Patience)
	}
	return min(h.stuckSince+limit, h.giveUpAt), nil
}
