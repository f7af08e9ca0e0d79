package meter

import (
	"math/rand/v2"
	"time"
)

// A Wait is one call's. Before each sleep, the call asks Skip and then, unless that says so,
// calls For. At its end it asks Counts and then, if that says so, calls End.
// The questions cost next to nothing, and spare it finding out the cause.
type Wait struct {
	meter  *Meter
	manner manner
	cause  Cause         // 0 until For is called
	coarse time.Duration // when it began, unless it is exact
	fine   time.Duration // the same by the true clock, if it is sampled
}

// A manner is how a wait is timed.
type manner uint8

const (
	exact manner = iota + 1
	sampled
	skipped
)

// Skip reports whether w goes untimed.
func (w *Wait) Skip(m *Meter) bool {
	if w.meter == nil {
		w.meter, w.manner = m, exact
		if m.sampling.Load() {
			w.manner, w.coarse = skipped, m.panel.coarse.read()
			if rand.Uint32()%sampleEvery == 0 {
				w.manner, w.fine = sampled, m.panel.now()
			}
		}
	}
	return w.manner == skipped
}

// For says what w is for from now on.
func (w *Wait) For(cause Cause) {
	if m := w.meter; w.manner == exact && cause != w.cause {
		m.advance(m.lock(), Either)
		if w.cause != 0 {
			m.waiters[w.cause]--
		}
		m.waiters[cause]++
		m.ledger.Unlock()
	}
	w.cause = cause
}

// Counts reports whether there is anything to account for.
func (w *Wait) Counts() bool {
	return w.cause != 0 || w.manner == skipped && w.meter.panel.coarse.read() != w.coarse
}

// End ends w. Unless For has left no doubt of its cause, it asks outcome.
func (w *Wait) End(outcome func() Cause) {
	m, cause := w.meter, w.cause
	if cause != Site && cause != Wide {
		cause = outcome()
	}
	now := m.lock()
	defer m.ledger.Unlock()
	if w.manner == exact {
		m.advance(now, cause)
		m.waiters[w.cause]--
		m.notePace(now, 1)
		return
	}
	took, waits := max(m.panel.coarse.at(now-sampledPart)-w.coarse, 0), 0
	if w.manner == sampled {
		took, waits = took+min(now-w.fine, sampledPart)*sampleEvery, sampleEvery
	}
	m.owe(now, cause, took)
	m.notePace(now, waits)
}
