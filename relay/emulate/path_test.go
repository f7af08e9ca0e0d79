package emulate

import (
	"math"
	"slices"
	"testing"
	"time"
)

var epoch = time.Unix(1e9, 0)

// offer sends count packets of 972 bytes (1000 with headers), gap apart, and returns when the survivors are due.
func offer(p *Path, count int, gap time.Duration) (arrivals []time.Duration) {
	for i := range count {
		if due, ok := p.Admit(epoch.Add(time.Duration(i)*gap), 972); ok {
			arrivals = append(arrivals, due.Sub(epoch))
		}
	}
	return arrivals
}

func TestBurstIsPacedAndItsTailDropped(t *testing.T) {
	for _, c := range []struct {
		name  string
		shape Shape
		kept  int
	}{
		{"given queue", Shape{Delay: 5 * time.Millisecond, BytesPerSecond: 1e6, Queue: 50 * time.Millisecond}, 51},
		{"default queue", Shape{BytesPerSecond: 1e7}, 201},
		{"slow link", Shape{BytesPerSecond: 1e4}, 25},
	} {
		arrivals := offer(NewPath(c.shape, 1), 1000, 0)
		if len(arrivals) != c.kept {
			t.Errorf("%s: %d packets kept, want %d", c.name, len(arrivals), c.kept)
		}
		each := time.Duration(1e12 / c.shape.BytesPerSecond)
		for i, got := range arrivals {
			if want := c.shape.Delay + time.Duration(i+1)*each; got != want {
				t.Fatalf("%s: packet %d is due at %v, want %v", c.name, i, got, want)
			}
		}
	}
}

func TestIdleTimeIsNotSavedUp(t *testing.T) {
	arrivals := offer(NewPath(Shape{BytesPerSecond: 1e6}, 1), 2, time.Second)
	if want := []time.Duration{time.Millisecond, 1001 * time.Millisecond}; !slices.Equal(arrivals, want) {
		t.Errorf("got %v, want %v", arrivals, want)
	}
}

func TestLossFollowsTheSeed(t *testing.T) {
	const count = 100_000
	run := func(seed uint64) []time.Duration {
		return offer(NewPath(Shape{Loss: 0.1}, seed), count, time.Microsecond)
	}
	first := run(1)
	if lost := 1 - float64(len(first))/count; math.Abs(lost-0.1) > 0.005 {
		t.Errorf("lost %.4f, want 0.1", lost)
	}
	if !slices.Equal(first, run(1)) || slices.Equal(first, run(2)) {
		t.Error("the seed alone should decide which packets are lost")
	}
}

func TestOnlyReorderReorders(t *testing.T) {
	shape := Shape{Delay: 10 * time.Millisecond, BytesPerSecond: 1e8, Loss: 0.1}
	if !slices.IsSorted(offer(NewPath(shape, 1), 1000, 10*time.Microsecond)) {
		t.Error("packets overtook each other")
	}
	shape.Reorder = 0.05
	if slices.IsSorted(offer(NewPath(shape, 1), 1000, 10*time.Microsecond)) {
		t.Error("no packet was overtaken")
	}
}
