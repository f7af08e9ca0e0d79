package slowdown

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// heldUp returns how long the brake sleeps after a millisecond's work, if the rank does this first.
func heldUp(first func(b *Brake)) time.Duration {
	b := New([]wire.Slowdown{{Factor: 2}}, nil)
	first(b)
	start := time.Now()
	for until := b.thread.cpuTime() + time.Millisecond; b.thread.cpuTime() < until; { //nolint:revive // the work
	}
	b.Enter()
	return time.Since(start)
}

func TestARankMakesUpOnlyForTimeThatItWasKeptFromItsCore(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives a thread's CPU time")
	}
	synctest.Test(t, func(t *testing.T) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		preempted := func(b *Brake) {
			for try := 0; b.late == 0 && try < 100; try++ { // the Go runtime may block the thread at any moment
				b.since = b.since.Add(-maxLate)
				b.Enter()
				b.Leave()
			}
		}
		if d := heldUp(preempted); d != 0 {
			t.Errorf("a rank that was behind slept for %v", d)
		}
		for name, first := range map[string]func(*Brake){
			"waited in a call": func(b *Brake) { preempted(b); b.Enter(); time.Sleep(maxLate); b.Leave() },
			"slept": func(b *Brake) {
				for b.thread.blocks() == b.blocks {
					time.Sleep(maxLate)
				}
				b.Enter()
				b.Leave()
			},
		} {
			if d := heldUp(first); d < time.Millisecond {
				t.Errorf("a rank that had %s was held up for only %v", name, d)
			}
		}
	})
}
