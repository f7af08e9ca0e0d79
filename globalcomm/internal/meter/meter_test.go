package meter

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// wantSpent runs one rank in virtual time, where it computes or waits by sleeping.
func wantSpent(t *testing.T, want wire.Spent, tolerance float64, rank func(m *Meter)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := NewPanel(1)
		time.Sleep(time.Minute) // start-up
		p.Meter(0).Start()
		rank(p.Meter(0))
		p.Meter(0).Stop()
		waitFor(p.Meter(0), Wide, time.Second) // for the other sites to finish
		got := p.Close(0, func(int) bool { return false }).Effort.Spent
		for a := range got {
			if math.Abs(got[a]-want[a]) > tolerance {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func waitFor(m *Meter, cause Cause, d time.Duration) {
	var w Wait
	if !w.Skip(m) {
		w.For(cause)
	}
	if time.Sleep(d); w.Counts() {
		w.End(func() Cause { return cause })
	}
}

func TestDenseWaitsAreSampledAndALongOneAmongThemIsCaught(t *testing.T) {
	const waits = 100_000
	// Some 375 samples leave a standard deviation of 5% of 0.1 s. The tolerance is seven of those, and a tick.
	// The pace is known only from the samples too, so it is kept far from densePeriod.
	wantSpent(t, wire.Spent{0.2, 0.1, 2}, 0.04, func(m *Meter) {
		for range waits {
			time.Sleep(2 * time.Microsecond)
			waitFor(m, Site, time.Microsecond)
		}
		if !m.sampling.Load() {
			t.Error("every wait is timed")
		}
		waitFor(m, Wide, 2*time.Second)
		if m.sampling.Load() {
			t.Error("sparse waits are sampled")
		}
	})
}

func TestEstimatesThatOvershootAreEvenedOut(t *testing.T) {
	wantSpent(t, wire.Spent{0.3, 0.1, 0}, 1e-9, func(m *Meter) {
		for range 25 { // a clock of 4 ms ticks in every fourth call of 1 ms
			time.Sleep(time.Millisecond)
			m.Waited(Site, 4*time.Millisecond)
			time.Sleep(15 * time.Millisecond)
		}
	})
}

func TestASpinningRankMayLoseItsProcessor(t *testing.T) {
	spin := func(m *Meter, d time.Duration) {
		for end := time.Now().Add(d); ; time.Sleep(10 * time.Microsecond) {
			if m.Missed(func() Cause { return Wide }, func() {}); !time.Now().Before(end) {
				return
			}
		}
	}
	wantSpent(t, wire.Spent{0.025, 0, 0.018}, 1e-9, func(m *Meter) {
		spin(m, 10*time.Millisecond)
		time.Sleep(6 * time.Millisecond) // no longer than it has spun
		spin(m, time.Millisecond)
		time.Sleep(24 * time.Millisecond) // longer
		spin(m, time.Millisecond)
		m.Found()
		time.Sleep(time.Millisecond)
		spin(m, 0)
	})
}

// The waits that matter may be few among the dense ones, and yet shorter than a tick.
func TestRareWaitsAmongDenseOnesCountInFull(t *testing.T) {
	const rounds, dense = 150, 1000
	// Each one that is sampled adds 13 ms. It would take nine to pass the tolerance.
	wantSpent(t, wire.Spent{0.075, 0, 0.29}, 0.12, func(m *Meter) {
		for range rounds {
			for range dense {
				waitFor(m, Site, 0)
			}
			time.Sleep(500 * time.Microsecond)
			waitFor(m, Wide, 1937*time.Microsecond)
		}
		if !m.sampling.Load() {
			t.Error("every wait is timed")
		}
	})
}
