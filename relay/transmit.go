package relay

import "time"

// transmit sends all that may leave now, and returns when more may.
func (s *sender) transmit() (wakeAt time.Duration) {
	if s.lanes.empty() {
		s.ackDue = never // until a lane opens: the floor then says it all
		s.owed.arrivals = s.owed.arrivals[:0]
		return never
	}
	now := s.now()
	s.pacer.refill(now)
	s.sendExpress(now)
	if now >= s.ackDue || s.owedBytes >= ackAfterBytes || len(s.mail.opened) > 0 {
		s.sendAck(s.lanes.takeExpress())
	}
	return min(s.sendEchoes(now), s.sendPaced(now))
}

func (s *sender) sendAck(ln *lane) {
	if s.owed.lanesWanted = 0; s.lanes.dialled == 0 {
		s.owed.lanesWanted = int(s.link.bulkWanted.Load())
	}
	rest := s.owed.arrivals
	for first := true; first || len(rest) > 0; first = false {
		part := s.owed
		n := min(len(rest), maxAcksAtOnce)
		part.arrivals, rest = rest[:n], rest[n:]
		s.scratch = part.append(s.scratch[:0])
		ln.send(newFrame(frameAck, s.scratch))
	}
	s.owed.arrivals, s.owedBytes, s.ackDue = s.owed.arrivals[:0], 0, never
}

// sendExpress sends the fresh line ahead of the pacer, as long as that
// is a small part of the traffic. A flood of small records is paced like any bulk.
func (s *sender) sendExpress(now time.Duration) {
	for s.queue.fresh.size > 0 && len(s.lanes.express) > 0 && s.express < s.pacer.expressWindow() {
		ln := s.lanes.takeExpress()
		room := min(ln.currentWindow()/2, s.pacer.expressWindow()) - s.express
		if room <= 0 {
			return
		}
		p := s.cut(true, min(max(room, minPiece), laneBurst))
		if p == nil {
			return
		}
		p.mark = mark{sentAt: now}
		s.launch(p, ln)
		s.echoes.push(s.next() - 1)
	}
}

// sendEchoes sends each express piece a second time, on another lane, and returns
// when the next is due. A moment's delay keeps the copy out of the original's way,
// and out of the burst of loss that may have hit it.
func (s *sender) sendEchoes(now time.Duration) (wakeAt time.Duration) {
	for ; s.echoes.size > 0; s.echoes.pop() {
		p := s.unacked(*s.echoes.at(0))
		if p == nil || p.mark == (mark{}) {
			continue // it has arrived, or is being sent again anyway
		}
		if due := p.mark.sentAt + s.pacer.ackDelay(); now < due {
			return due
		}
		ln := s.lanes.takeExpress()
		if ln == p.lane {
			ln = s.lanes.takeExpress()
		}
		if ln != p.lane {
			s.write(p, ln)
		}
	}
	return never
}

// sendPaced sends pieces on bulk lanes while the pacer and the lanes allow.
func (s *sender) sendPaced(now time.Duration) (wakeAt time.Duration) {
	s.link.wantsLane.Store(false)
	for !s.queue.empty() || s.orphans.size > 0 {
		// An orphan never waits for an ack: if acks were lost too, only its arrival repairs that.
		if s.orphans.size == 0 && (!s.pacer.admits(s.inFlight) || s.spanIsFull()) {
			break // an ack wakes us
		}
		if wait := s.pacer.delay(now); wait > 0 {
			return now + wait
		}
		s.link.wantsLane.Store(true) // before looking, so that no lane turns idle unnoticed
		ln, size := s.lanes.takeBulk(s.pacer.pieceSize(), now, s.pacer.rtt)
		if ln == nil {
			s.growLanes()
			return now + s.pacer.ackDelay()/2
		}
		s.link.wantsLane.Store(false)

		if s.orphans.size > 0 {
			if p := s.unacked(s.orphans.pop()); p != nil {
				s.launch(p, ln)
			}
			continue
		}
		// The lines alternate, so that neither can starve the other.
		s.lastFresh = s.queue.backlog.size == 0 || s.queue.fresh.size > 0 && !s.lastFresh
		if p := s.cut(s.lastFresh, size); p != nil {
			now = s.now() // compressing takes time
			p.mark = s.pacer.markPaced(now, p.size)
			s.launch(p, ln)
		}
		if len(s.link.inbox.wake) > 0 {
			return never // the mail may hold something more urgent, and wakes us at once
		}
	}
	s.pacer.hold(now)
	return never
}

func (s *sender) spanIsFull() bool {
	return s.pieces.size >= maxSpanPieces || s.spanBytes+maxPiece > maxSpanBytes
}

// cut makes the next piece from one of the queue's lines, if there is anything to make it of.
func (s *sender) cut(fresh bool, limit int) *piece {
	if s.spanIsFull() {
		return nil
	}
	frame := s.queue.cut(pieceSpec{
		number: s.next(), floor: s.floor, limit: limit, fresh: fresh,
		compress: !s.link.cfg.NoCompression, linkRate: s.pacer.capacity,
	})
	if frame == nil {
		return nil
	}
	s.pieces.push(piece{frame: frame, size: len(frame.bytes)})
	s.spanBytes += len(frame.bytes)
	return s.pieces.at(s.pieces.size - 1)
}

// growLanes asks for more lanes when their windows are what holds the link back.
// Twice the path's worth allows for lanes that are repairing a loss.
func (s *sender) growLanes() {
	have := len(s.lanes.bulk)
	if have < int(s.link.bulkWanted.Load()) || s.pacer.congested {
		return
	}
	enough := 2 * s.pacer.pathBytes() * have / s.lanes.bulkWindow()
	if want := min(enough, 2*have, maxBulkLanes); want > have {
		s.link.wantBulkLanes(want)
		s.ackDue = min(s.ackDue, s.now()) // the other end may be the one that dials
	}
}
