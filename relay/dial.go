package relay

import (
	"errors"
	"time"
)

const (
	minRedial = 50 * time.Millisecond
	maxRedial = 2 * time.Second
	// maxDials is how many handshakes may be under way at once.
	maxDials = 48
)

// dialLoop keeps open as many lanes as the link wants. Both ends may run it:
// each counts the other's lanes as its own.
func (l *Link) dialLoop() {
	type outcome struct {
		express bool
		err     error
	}
	var (
		outcomes = make(chan outcome, maxDials)
		dialling = map[bool]int{} // by whether express
		backoff  = minRedial
		resume   <-chan time.Time // set while backing off
	)
	start := func(express bool) {
		dialling[express]++
		l.spawn(func() {
			ln, err := l.dial(express)
			outcomes <- outcome{express, err}
			if err == nil {
				l.serve(ln)
			}
		})
	}
	for {
		l.mu.Lock()
		express, bulk := l.express, l.bulk
		l.mu.Unlock()
		if resume == nil {
			for express+dialling[true] < expressLanes {
				start(true)
			}
			// The number at once grows with the number that worked, lest they choke a slow path.
			atOnce := min(2*(express+bulk), maxDials-expressLanes)
			for bulk+dialling[false] < int(l.bulkWanted.Load()) && dialling[false] < atOnce {
				start(false)
			}
		}

		select {
		case <-l.alive.Done():
			return
		case <-l.lanesChanged:
		case <-resume:
			resume = nil
		case o := <-outcomes:
			dialling[o.express]--
			l.cannotDial.Store(o.err != nil)
			switch {
			case o.err == nil:
				backoff = minRedial
			case errors.Is(o.err, ErrMalformed), isRefusal(o.err) && l.Lanes() == 0:
				l.fail(o.err)
			case resume == nil:
				resume = time.After(backoff)
				backoff = min(2*backoff, maxRedial)
				if l.cfg.DialFailed != nil && l.Lanes() == 0 && l.alive.Err() == nil {
					l.cfg.DialFailed(o.err)
				}
			}
		}
	}
}

func (l *Link) dial(express bool) (*lane, error) {
	carrier, err := l.cfg.Dial(l.alive)
	if err != nil {
		return nil, err
	}
	return l.greet(carrier, func(ln *lane) error {
		ln.express = express
		return l.offerHello(ln)
	})
}

// wantBulkLanes has the dialler open lanes until there are n.
func (l *Link) wantBulkLanes(n int) {
	if int64(n) > l.bulkWanted.Load() {
		l.bulkWanted.Store(int64(n))
		signal(l.lanesChanged)
	}
}
