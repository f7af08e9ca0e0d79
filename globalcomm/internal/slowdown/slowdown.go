// Package slowdown makes a rank seem to run on a slower machine.
package slowdown

import (
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// shortestSleep is the least debt worth a sleep; smaller ones add up.
const shortestSleep = 200 * time.Microsecond

// maxLate is the most lost time that a rank makes up for.
const maxLate = 100 * time.Millisecond

// A Brake stretches the work that one goroutine does between communication
// calls. A nil Brake does nothing.
type Brake struct {
	born    time.Time
	thread  thread
	release <-chan struct{}

	mu      sync.Mutex
	factor  float64
	coming  []wire.Slowdown
	inCalls int
	since   time.Time     // when the work began, or ended if it has
	used    time.Duration // the thread's CPU time at that moment
	blocks  int64         // and how often it had blocked
	debt    time.Duration // negative after a sleep that overran
	late    time.Duration // by which the work is behind, because other threads had its core
}

// New returns a brake for the calling goroutine, which must be locked to its
// thread. Closing release cuts its sleeps short.
func New(slowdowns []wire.Slowdown, release <-chan struct{}) *Brake {
	t, now := currentThread(), time.Now()
	return &Brake{born: now, thread: t, release: release, coming: slowdowns, since: now, used: t.cpuTime(), blocks: t.blocks()}
}

// Enter begins a communication call. It sleeps until the work since the last
// one has taken factor times the CPU time that it used.
func (b *Brake) Enter() {
	if b != nil {
		b.enter()
	}
}

// Leave ends a communication call.
func (b *Brake) Leave() {
	if b != nil {
		b.leave()
	}
}

func (b *Brake) enter() {
	if !b.thread.isCurrent() {
		return
	}
	debt := b.stopWork()
	if debt < shortestSleep {
		return
	}
	start := time.Now()
	select {
	case <-time.After(debt):
	case <-b.release:
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.debt, b.since = b.debt-time.Since(start), time.Now()
}

// stopWork returns how long to sleep.
func (b *Brake) stopWork() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inCalls++; b.inCalls > 1 {
		return 0
	}
	for len(b.coming) > 0 && time.Since(b.born) >= b.coming[0].From {
		b.factor, b.coming = b.coming[0].Factor, b.coming[1:]
	}
	due := time.Duration(b.factor * float64(b.thread.cpuTime()-b.used))
	ahead := due - time.Since(b.since) - b.late
	b.debt, b.late, b.since = b.debt+max(ahead, 0), min(max(-ahead, 0), maxLate), time.Now()
	if b.late > 0 && b.thread.blocks() != b.blocks {
		b.late = 0 // it was not kept from its core, but slept or waited for something else
	}
	return b.debt
}

func (b *Brake) leave() {
	if !b.thread.isCurrent() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inCalls--; b.inCalls == 0 {
		b.late = max(b.late-time.Since(b.since), 0) // had it been on time, it would only have waited longer
		b.since, b.used, b.blocks = time.Now(), b.thread.cpuTime(), b.thread.blocks()
	}
}
