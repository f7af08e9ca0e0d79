package relay

import (
	"testing"
	"time"
)

// A queue that is tolerable must still be emptied in time, or it would become part of the base delay.
func TestTolerableQueueIsEmptiedWhileTheBaseDelayIsRemembered(t *testing.T) {
	const capacity, step = 200e3, 10 * time.Millisecond
	g := governor{maxRate: capacity, capacity: capacity, rtt: 40 * time.Millisecond, step: minStep}
	queue := g.tolerance() * 3 / 4
	for now := time.Duration(0); queue > 0; now += step {
		if now > baseDelayMemory/2 {
			t.Fatalf("a queue of %v still stands after %v", queue, now)
		}
		rate := g.rate(now)
		queue -= seconds(step.Seconds() * (1 - rate/capacity))
		g.react(now+step, reading{
			began: now, ended: now + step, bytes: int(rate * step.Seconds()),
			pace: rate, sent: rate, delivered: capacity, standing: queue, final: queue,
		})
	}
}
