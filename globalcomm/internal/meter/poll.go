package meter

import "time"

// A rank that polls in a loop waits, and one that polls between pieces of work computes.
// The gap between two polls that find nothing tells them apart.
const (
	tightGap = 20 * time.Microsecond
	// A spinning rank may also lose its processor in a gap. Such a gap counts as waiting
	// if the rank has spun for as long, up to maxCredit.
	maxCredit = 50 * time.Millisecond
)

// polls is the state of a run of polls that have found nothing.
type polls struct {
	last   time.Duration // when the last one ended
	credit time.Duration
}

// Missed counts a poll that has found nothing, and calls yield as a part of it. It may be called on nil.
func (m *Meter) Missed(cause func() Cause, yield func()) {
	if m == nil {
		yield()
		return
	}
	c := cause()
	began := m.lock()
	gap := began - m.polls.last
	spinning := m.polling.Swap(true) && gap <= max(tightGap, m.polls.credit)
	switch {
	case !spinning:
		m.polls.credit = 0
	case gap <= tightGap:
		m.polls.credit = min(m.polls.credit+gap, maxCredit)
	default:
		m.polls.credit -= gap
	}
	if spinning {
		m.advance(m.polls.last, Either)
		m.waiters[c]++
		m.owed = spent{} // for other polls of the same loop, whose time counts here
	}
	m.ledger.Unlock()

	yield()

	ended := m.lock()
	defer m.ledger.Unlock()
	if m.polls.last = ended; spinning {
		m.advance(ended, Either)
		m.waiters[c]--
	}
}

// Found notes a poll that has found something. It may be called on nil.
func (m *Meter) Found() {
	if m != nil && m.polling.Load() {
		m.polling.Store(false)
	}
}
