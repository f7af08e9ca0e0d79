// Package meter divides each rank's time into computing, waiting within the site and
// waiting on the wide area.
//
// A rank computes unless it waits, so only a call that finds that it must wait reads the
// clock. Waits that are too short and many even for that are estimated: see sample.go.
package meter

import (
	"sync/atomic"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// A Cause is what a call waits for. Causes combine with |, for whichever comes first.
type Cause uint8

// The causes.
const (
	Site   Cause = 1           // ranks of the own site alone
	Wide   Cause = 2           // another site, or a rank that waits for one in the same collective
	Either       = Site | Wide // counts as Wide, unless the site turns out to come first
)

// Of returns Wide if far, and otherwise Site.
func Of(far bool) Cause {
	if far {
		return Wide
	}
	return Site
}

func (c Cause) activity() wire.Activity {
	if c == Site {
		return wire.SiteWait
	}
	return wire.WideWait
}

// A Meter accounts for one rank's time. Any number of goroutines may use it: the
// rank waits while any of them does, and on the wide area if any of them does that.
type Meter struct {
	panel    *Panel
	ledger   *ledger
	sampling atomic.Bool
	polling  atomic.Bool // the last poll found nothing

	// Guarded by the ledger's lock. Times are since the job formed.
	running   bool
	accounted time.Duration // up to here
	spent     spent
	waiters   [Either + 1]int32
	owed      spent // waits that were estimated, and are yet to be taken out of computing
	pace      pace
	polls     polls
	marks     marks
}

// spent is indexed by [wire.Activity].
type spent [3]time.Duration

func (s spent) seconds() wire.Spent {
	return wire.Spent{s[0].Seconds(), s[1].Seconds(), s[2].Seconds()}
}

// lock returns the time.
func (m *Meter) lock() time.Duration {
	m.ledger.Lock()
	return m.panel.now()
}

// Start is called as the rank's program begins. It may be called on nil.
func (m *Meter) Start() {
	if m != nil {
		m.accounted, m.running = m.lock(), true
		m.ledger.Unlock()
	}
}

// Stop is called as the rank's program ends. Nothing counts after that. It may be called on nil.
func (m *Meter) Stop() {
	if m != nil {
		m.advance(m.lock(), Either)
		m.running = false
		m.ledger.Unlock()
	}
}

func (m *Meter) close() wire.Effort {
	m.Stop()
	m.ledger.Lock()
	defer m.ledger.Unlock()
	return wire.Effort{Spent: m.spent.seconds(), Finish: m.accounted.Seconds(), Work: m.marks.work(m.accounted)}
}

// advance accounts for the time up to now. A wait for Either counts as one for outcome.
func (m *Meter) advance(now time.Duration, outcome Cause) {
	switch {
	case m.waiters[Wide] > 0 || m.waiters[Either] > 1 || m.waiters[Either] > 0 && outcome != Site:
		m.charge(wire.WideWait, now)
	case m.waiters[Site] > 0 || m.waiters[Either] > 0:
		m.charge(wire.SiteWait, now)
	default:
		span := max(now-m.accounted, 0)
		wide := min(span, m.owed[wire.WideWait])
		site := min(span-wide, m.owed[wire.SiteWait])
		m.owed[wire.WideWait] -= wide
		m.owed[wire.SiteWait] -= site
		m.charge(wire.Computing, now-wide-site)
		m.charge(wire.SiteWait, now-wide)
		m.charge(wire.WideWait, now)
	}
}

func (m *Meter) charge(a wire.Activity, until time.Duration) {
	if !m.running || until <= m.accounted {
		return
	}
	m.spent[a] += until - m.accounted
	if m.marks.open > 0 {
		m.marks.spent[a] += until - m.accounted
	}
	m.ledger.timeline.Charge(a, m.accounted.Seconds(), until.Seconds())
	m.accounted = until
}
