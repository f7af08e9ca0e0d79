package meter

import (
	"sync"
	"sync/atomic"
	"time"
)

// Timing a wait takes about 0.1 µs, which is too much between ranks that hand each other
// messages through memory. So a rank whose waits come less than densePeriod apart times only
// a random one in sampleEvery, and takes each to stand for so many. That goes only for a wait's
// first sampledPart, or chance would miss or multiply a long one. The rest is charged the ticks
// of a coarse clock that fall within it, and that clock costs next to nothing to read.
const (
	densePeriod = 10 * time.Microsecond
	paceWindow  = 4096 // waits
	sampleEvery = 256
	coarseTick  = 4 * time.Millisecond
	// Ticks cannot time the first part too: a busy process takes one just as a goroutine begins to wait.
	sampledPart = 50 * time.Microsecond
	// maxOwed is how far estimates may run ahead of the time that has passed.
	maxOwed = 100 * time.Millisecond
)

// pace counts the waits of one window.
type pace struct {
	since time.Duration
	waits int
}

// notePace counts some waits, and decides whether to sample the next ones.
func (m *Meter) notePace(now time.Duration, waits int) {
	slow := now-m.pace.since > paceWindow*densePeriod
	if m.pace.waits += waits; !slow && m.pace.waits < paceWindow {
		return
	}
	m.pace = pace{since: now}
	if !slow && m.running {
		m.panel.coarse.start(m.panel)
	}
	m.sampling.Store(!slow)
}

// Waited counts a wait that has just ended, by an estimate that is right on average.
func (m *Meter) Waited(cause Cause, took time.Duration) {
	m.owe(m.lock(), cause, took)
	m.ledger.Unlock()
}

func (m *Meter) owe(now time.Duration, cause Cause, took time.Duration) {
	if m.waiters != [len(m.waiters)]int32{} {
		return // another goroutine's wait covers it
	}
	owed := &m.owed[cause.activity()]
	*owed += took
	m.advance(now, Either)
	*owed = min(*owed, maxOwed)
}

// A coarseClock is the panel's time as of the last tick. It runs once a rank has needed it.
type coarseClock struct {
	time     atomic.Int64
	before   atomic.Int64 // as of the tick before
	starting sync.Once
	stopping chan struct{}
	ticking  sync.WaitGroup
}

func (c *coarseClock) read() time.Duration { return time.Duration(c.time.Load()) }

// at returns what read did at a recent moment.
func (c *coarseClock) at(moment time.Duration) time.Duration {
	if last := c.read(); last <= moment {
		return last
	}
	return time.Duration(c.before.Load())
}

func (c *coarseClock) tick(now time.Duration) {
	c.before.Store(c.time.Load())
	c.time.Store(int64(now))
}

func (c *coarseClock) start(p *Panel) {
	c.starting.Do(func() {
		c.tick(p.now())
		c.stopping = make(chan struct{})
		c.ticking.Go(func() {
			for ticks := time.Tick(coarseTick); ; {
				select {
				case <-ticks:
					c.tick(p.now())
				case <-c.stopping:
					return
				}
			}
		})
	})
}

func (c *coarseClock) stop() {
	if c.starting.Do(func() {}); c.stopping != nil {
		close(c.stopping)
		c.ticking.Wait()
	}
}
