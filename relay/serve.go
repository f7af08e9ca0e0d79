package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Accept takes over a lane that the other end has dialled.
func (l *Link) Accept(opened Lane) {
	accepted := l.spawn(func() {
		if ln, err := l.greet(opened, l.answerHello); err == nil {
			l.serve(ln)
		} else if errors.Is(err, ErrMalformed) {
			l.fail(err)
		}
	})
	if !accepted {
		_ = opened.Close()
	}
}

// greet runs an exchange of hellos under a time limit and puts the lane in
// service. On an error it closes the lane.
func (l *Link) greet(opened Lane, exchange func(*lane) error) (*lane, error) {
	ctx, cancel := context.WithTimeout(l.alive, helloTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = opened.Close() })()
	ln := newLane(l.attached, opened)
	err := exchange(ln)
	if err == nil {
		err = l.enlist(ln)
	}
	if err != nil {
		ln.drop()
		_ = opened.Close()
		return nil, err
	}
	return ln, nil
}

func (l *Link) offerHello(ln *lane) error {
	l.mu.Lock()
	mine := hello{express: ln.express, carrier: ln.carrier, mine: l.id, theirs: l.peerID}
	l.mu.Unlock()
	began := time.Now()
	_, _ = ln.Write(mine.frame()) // if it has refused our key, it is the read that hears why
	theirs, err := readHello(ln.in)
	if isRefusal(err) || errors.Is(err, ErrMalformed) {
		return err
	}
	if err != nil { // whose text has a new port each time, or the other end's own words
		return errors.New("its gateway took the connection, but did not answer on it")
	}
	ln.rtt = cmp.Or(ln.rtt, time.Since(began))
	return l.bind(theirs.mine)
}

func (l *Link) answerHello(ln *lane) error {
	theirs, err := readHello(ln.in)
	if err == nil && theirs.theirs != 0 && theirs.theirs != l.id {
		err = &RefusalError{"it still has a link to an earlier gateway"}
	}
	if isRefusal(err) {
		// The dialler finds the same fault in our hello, and then hangs up.
		_, _ = ln.Write(hello{carrier: cmp.Or(theirs.carrier, QUIC), mine: l.id}.frame())
		_, _ = ln.in.ReadByte()
	}
	if err != nil {
		return err
	}
	if err := l.bind(theirs.mine); err != nil {
		return err
	}
	ln.express, ln.carrier = theirs.express, theirs.carrier
	_, err = ln.Write(hello{express: ln.express, carrier: ln.carrier, mine: l.id, theirs: theirs.mine}.frame())
	return err
}

// bind ties the link to the first other end that it meets, and fails it on meeting another.
func (l *Link) bind(peerID uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.peerID == 0 {
		l.peerID = peerID
	}
	if l.peerID != peerID {
		l.fail(ErrRestarted)
		return ErrRestarted
	}
	return nil
}

// enlist puts a lane on the link's books, and retires those that it makes redundant.
// That is left to the end that dialled them, or it would only dial them again.
func (l *Link) enlist(ln *lane) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lanes) >= maxLanes {
		return fmt.Errorf("over %d lanes", maxLanes)
	}
	l.lanes[ln] = struct{}{}
	*l.counts[ln.carrier].of(ln.express)++
	for other := range l.lanes {
		if other.dialled && l.counts.outclassed(other.carrier) {
			other.drop()
		}
	}
	l.wakeDiallers()
	return nil
}

func (l *Link) discharge(ln *lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.lanes, ln)
	*l.counts[ln.carrier].of(ln.express)--
	l.wakeDiallers()
}

// serve reads and writes a greeted lane until it breaks.
func (l *Link) serve(ln *lane) {
	if l.cfg.Connected != nil {
		l.connected.Do(l.cfg.Connected)
	}
	var helpers sync.WaitGroup
	helpers.Go(func() {
		defer ln.drop()
		ln.writeLoop(func() {
			if l.wantsLane.Load() {
				signal(l.inbox.wake)
			}
		})
	})
	helpers.Go(func() {
		ln.watch()
		_ = ln.Close() // which ends a blocked Read or Write
	})
	l.inbox.post(func(m *mail) { m.opened = append(m.opened, ln) })

	err := l.readLoop(ln)
	if errors.Is(err, ErrMalformed) {
		l.fail(err)
		ln.discard() // keeps the lane open for the bye
	}
	ln.drop()
	helpers.Wait()
	l.inbox.post(func(m *mail) { m.lost = append(m.lost, ln) })
	l.discharge(ln)
}

func (l *Link) readLoop(ln *lane) error {
	for {
		t, body, err := readFrame(ln.in)
		if err != nil {
			return err
		}
		ln.heard.Store(true)
		err = l.takeFrame(t, body.bytes)
		body.release()
		if err != nil {
			return err
		}
	}
}

func (l *Link) takeFrame(t frameType, body []byte) (err error) {
	switch t {
	case framePiece:
		at := time.Since(l.born)
		number, floor, err := l.receiver.take(body)
		if err != nil {
			return err
		}
		l.inbox.arrived(arrival{number, at}, len(body), floor)
	case frameAck:
		l.inbox.post(func(m *mail) { err = m.acked.merge(body) })
	case frameAlive:
	case frameBye:
		err = &ClosedError{string(body[:min(len(body), maxByeLength)])}
		l.fail(err)
	default:
		err = malformed("unknown type %d", t)
	}
	return err
}
