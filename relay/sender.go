package relay

import (
	"context"
	"math"
	"time"
)

const (
	minPiece = frameHeader + 10 + smallRecord // with its number, one packet
	maxPiece = maxFrame

	// An ack waits for company, unlike a record, but not once it stands for this many bytes.
	ackAfterBytes = 512 << 10
	never         = time.Duration(math.MaxInt64)
)

// A piece is kept from when it is cut until it is acknowledged.
type piece struct {
	frame *buffer // nil once acknowledged
	size  int
	lane  *lane // that answers for it
	mark  mark  // for the pacer; zero if its timing says nothing of the path
}

// A sender is the one goroutine that decides what leaves when, and on which lane.
// Its times count from the link's birth.
type sender struct {
	link  *Link
	mail  mail
	queue queue
	lanes laneSet
	pacer pacer

	floor     uint64       // the number of the oldest piece kept
	pieces    deque[piece] // from floor on
	spanBytes int          // their sizes
	inFlight  int          // the sizes of the unacknowledged on bulk lanes
	express   int          // and on express lanes
	orphans   deque[uint64]
	echoes    deque[uint64] // express pieces that are yet to be sent a second time
	watched   uint64        // pieces below it need no rescue, or have had it
	lastFresh bool          // the last paced piece served the fresh line

	owed      ack // not yet sent
	owedBytes int
	ackDue    time.Duration
	scratch   []byte

	health health
}

func newSender(l *Link) *sender {
	return &sender{
		link: l, pacer: newPacer(l.cfg.MaxRate),
		floor: 1, ackDue: never, health: health{stuckSince: never, giveUpAt: never},
	}
}

func (s *sender) now() time.Duration { return time.Since(s.link.born) }

// next is the number of the next piece.
func (s *sender) next() uint64 { return s.floor + uint64(s.pieces.size) }

// run sends until the link fails, or until ctx has ended and all is delivered.
func (s *sender) run(ctx context.Context) error {
	timer := time.NewTimer(never)
	defer timer.Stop()
	closing, closeBy, timerAt := ctx.Done(), never, never
	for {
		if err := s.readMail(); err != nil {
			return err
		}
		wakeAt := s.transmit()

		now := s.now()
		flushed := s.queue.empty() && s.pieces.size == 0
		if closing == nil && (flushed || s.lanes.empty() || now >= closeBy) {
			return context.Cause(ctx)
		}
		checkAt, err := s.checkHealth(now)
		if err != nil {
			return err
		}
		if wakeAt = min(wakeAt, s.ackDue, checkAt, closeBy); wakeAt < timerAt {
			timerAt = wakeAt
			timer.Reset(wakeAt - now)
		}
		s.link.inbox.ackArmed.Store(s.ackDue != never)
		select {
		case <-s.link.inbox.wake:
		case <-timer.C:
			timerAt = never
		case <-closing:
			closing, closeBy = nil, s.now()+flushTimeout
		case <-s.link.alive.Done():
			return nil
		}
	}
}

// sayBye tells the other end why the link ends, and waits for it to hang up.
func (s *sender) sayBye(cause error) {
	timeout := time.After(byeTimeout)
	told := map[*lane]bool{}
	for {
		s.link.inbox.collect(&s.mail)
		s.updateLanes()
		if s.lanes.empty() {
			return
		}
		for range expressLanes {
			if ln := s.lanes.takeExpress(); !told[ln] {
				told[ln] = true
				reason := cause.Error()
				ln.send(newFrame(frameBye, []byte(reason[:min(len(reason), maxByeLength)])))
			}
		}
		select {
		case <-s.link.inbox.wake:
		case <-timeout:
			return
		}
	}
}

func (s *sender) readMail() error {
	m := &s.mail
	s.link.inbox.ackArmed.Store(false) // first, so that no arrival falls between
	s.link.inbox.collect(m)
	s.updateLanes()
	if len(m.received.arrivals) > 0 {
		s.owed.floor = max(s.owed.floor, m.received.floor)
		s.owed.arrivals = append(s.owed.arrivals, m.received.arrivals...)
		s.owedBytes += m.receivedSize
		s.ackDue = min(s.ackDue, s.now()+s.pacer.ackDelay())
	}
	s.queue.add(m.records, m.bytes, s.floor)
	return s.takeAck(&m.acked)
}

func (s *sender) updateLanes() {
	if len(s.mail.opened)+len(s.mail.lost) == 0 {
		return
	}
	for _, ln := range s.mail.opened {
		s.lanes.add(ln)
	}
	for _, ln := range s.mail.lost {
		s.lanes.remove(ln)
		s.ackDue = 0 // the lane may have taken an ack with it
	}
	s.followCarrier()
	if len(s.mail.lost) > 0 {
		s.adoptOrphans()
	}
}

// adoptOrphans queues for sending again the pieces that were on lost lanes. The oldest
// go first, ahead of any that already wait, since the receiver can use nothing without them.
func (s *sender) adoptOrphans() {
	lost := map[*lane]bool{}
	for _, ln := range s.mail.lost {
		lost[ln] = true
	}
	s.orphans = deque[uint64]{}
	for i := range s.pieces.size {
		if p := s.pieces.at(i); p.frame != nil && (p.lane == nil || lost[p.lane]) {
			s.orphan(s.floor+uint64(i), p)
		}
	}
}

// rescue queues for sending again, once, the pieces that left long before one
// that has now arrived. Their lanes have lost them repeatedly and are backing off.
func (s *sender) rescue(arrivedSentAt time.Duration) {
	overdue := 2*s.pacer.loop() + s.pacer.queue
	for s.watched = max(s.watched, s.floor); s.watched < s.next(); s.watched++ {
		p := s.unacked(s.watched)
		if p == nil || p.mark == (mark{}) {
			continue
		}
		if p.mark.sentAt > arrivedSentAt-overdue {
			return
		}
		p.lane.restUntil = s.now() + 2*overdue
		s.orphan(s.watched, p)
	}
}

func (s *sender) orphan(number uint64, p *piece) {
	s.land(p)
	p.mark = mark{}
	s.orphans.push(number)
}

// takeAck releases the pieces that have arrived.
func (s *sender) takeAck(a *ack) error {
	s.link.wantBulkLanes(a.lanesWanted)
	if a.floor > s.next() {
		return malformed("an ack for piece %d, which was never sent", a.floor-1)
	}
	now, latest := s.now(), time.Duration(0)
	for _, arrived := range a.arrivals {
		if arrived.piece >= s.next() {
			return malformed("an ack for piece %d, which was never sent", arrived.piece)
		}
		if p := s.unacked(arrived.piece); p != nil {
			latest = max(latest, p.mark.sentAt)
			if ln := p.lane; ln != nil {
				ln.window, ln.ackedAt = ln.currentWindow(), now
			}
			s.pacer.arrived(p.mark, p.size, arrived.at)
			s.release(p)
		}
	}
	for s.pieces.size > 0 && (s.floor < a.floor || s.pieces.at(0).frame == nil) {
		if p := s.unacked(s.floor); p != nil {
			s.release(p)
		}
		s.spanBytes -= s.pieces.pop().size
		s.floor++
	}
	if len(a.arrivals) == 0 {
		return nil
	}
	s.rescue(latest)
	s.pacer.returned(now, now-a.arrivals[len(a.arrivals)-1].at)
	s.link.roundTrip.Store(int64(s.pacer.rtt))
	if s.pacer.review(now, s.lanes.newlyLost) {
		s.link.stats.Store(&Stats{s.pacer.capacity, s.pacer.rtt})
	}
	return nil
}

// unacked returns the piece with a number below next, or nil if it has been acknowledged.
func (s *sender) unacked(number uint64) *piece {
	if number < s.floor || s.pieces.at(int(number-s.floor)).frame == nil {
		return nil
	}
	return s.pieces.at(int(number - s.floor))
}

func (s *sender) release(p *piece) {
	s.land(p)
	p.frame.release()
	p.frame = nil
}

// launch sends p on a lane and puts it on that lane's books, and land takes it off.
func (s *sender) launch(p *piece, ln *lane) {
	p.lane = ln
	s.account(p, p.size)
	s.write(p, ln)
}

func (s *sender) write(p *piece, ln *lane) {
	ln.send(p.frame.share())
	s.pacer.spend(p.size)
}

func (s *sender) land(p *piece) {
	s.account(p, -p.size)
	p.lane = nil
}

func (s *sender) account(p *piece, bytes int) {
	switch ln := p.lane; {
	case ln == nil:
	case ln.express:
		s.express += bytes
	default:
		ln.budget -= float64(max(bytes, 0))
		ln.unacked += bytes
		s.inFlight += bytes
	}
}
