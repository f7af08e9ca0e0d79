package relay_test

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// A tap is a meter that lets a sender keep a bounded queue.
type tap chan struct{}

func (t tap) Sent(int, int, int) { <-t } // large records are reported one by one

// flood keeps a link busy until the test ends, and counts the bytes that arrive.
func flood(t *testing.T, from, to *end, recordSize int) *atomic.Int64 {
	arrived := new(atomic.Int64)
	to.Handle(1, func(_ uint64, _, data []byte) { arrived.Add(int64(len(data))) })
	channel, room, data := from.Channel(1), make(tap, 32), make([]byte, recordSize)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case room <- struct{}{}:
				channel.Send(relay.Record{Data: data, Meter: room})
			case <-ctx.Done():
				channel.Close()
				return
			}
		}
	})
	t.Cleanup(func() { cancel(); running.Wait() })
	return arrived
}

// rateOver returns the bytes a second that arrive in the next d.
func rateOver(arrived *atomic.Int64, d time.Duration) float64 {
	before := arrived.Load()
	time.Sleep(d)
	return float64(arrived.Load()-before) / d.Seconds()
}

// crossings sends n small records, one every gap, and returns the times that they took, sorted.
func crossings(from, to *end, n int, gap time.Duration) []time.Duration {
	start, took := time.Now(), make(chan time.Duration, n)
	to.Handle(2, func(_ uint64, _, data []byte) {
		took <- time.Since(start) - time.Duration(binary.LittleEndian.Uint64(data))
	})
	channel := from.Channel(2)
	times := make([]time.Duration, n)
	for range n {
		channel.Send(relay.Record{Data: binary.LittleEndian.AppendUint64(nil, uint64(time.Since(start)))})
		time.Sleep(gap)
	}
	for i := range times {
		times[i] = <-took
	}
	slices.Sort(times)
	return times
}

func TestLinkFillsThePathAndKeepsItsQueueShort(t *testing.T) {
	const delay = 20 * time.Millisecond
	for name, c := range map[string]struct {
		shape    emulate.Shape
		maxQueue time.Duration
	}{
		"clean": {emulate.Shape{Delay: delay, BytesPerSecond: 20 * mbit}, 6 * time.Millisecond},
		// One QUIC connection carries 4 Mbit/s of this path.
		"lossy": {emulate.Shape{Delay: delay, BytesPerSecond: 20 * mbit, Loss: 0.01}, 10 * time.Millisecond},
		// One packet takes 6 ms here.
		"slow": {emulate.Shape{Delay: delay, BytesPerSecond: 1.6 * mbit}, 30 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newBed(t, c.shape, relay.Config{NoCompression: true})
				arrived := flood(t, w.b, w.a, 4<<10) // from the end that cannot dial
				time.Sleep(time.Duration(max(2, 1e6/c.shape.BytesPerSecond)) * time.Second)
				if share := rateOver(arrived, 3*time.Second) / c.shape.BytesPerSecond; share < 0.8 {
					t.Errorf("the link carries %.0f%% of the path", 100*share)
				}
				if took := crossings(w.b, w.a, 160, 31*time.Millisecond); took[80] > delay+c.maxQueue {
					t.Errorf("a small record takes %v beside the bulk", took[80])
				}
			})
		})
	}
}

func TestLinkFollowsAPathThatShrinksAndGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shape := emulate.Shape{Delay: 10 * time.Millisecond, BytesPerSecond: 20 * mbit}
		w := newBed(t, shape, relay.Config{NoCompression: true})
		arrived := flood(t, w.a, w.b, 4<<10)
		time.Sleep(time.Second)
		for _, rate := range []float64{4 * mbit, 20 * mbit} {
			shape.BytesPerSecond = rate
			w.network.Shape(w.a.addr, w.b.addr, shape)
			time.Sleep(3 * time.Second)
			if got := rateOver(arrived, time.Second); got < 0.8*rate {
				t.Errorf("the link carries %.1f of %.1f Mbit/s", got/mbit, rate/mbit)
			}
			if paced := w.a.Stats().BytesPerSecond; paced > 1.2*rate {
				t.Errorf("the link takes a path of %.1f Mbit/s for %.1f", rate/mbit, paced/mbit)
			}
		}
	})
}

func TestMaxRateCapsTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 5 * mbit
		w := newBed(t, wide, relay.Config{NoCompression: true, MaxRate: limit})
		arrived := flood(t, w.a, w.b, 4<<10)
		time.Sleep(time.Second)
		if rate := rateOver(arrived, 2*time.Second); rate > 1.02*limit || rate < 0.9*limit {
			t.Errorf("got %.2f Mbit/s", rate/mbit)
		}
	})
}

func TestLossDoesNotDelaySmallRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 10 * time.Millisecond
		w := newBed(t, emulate.Shape{Delay: delay, Loss: 0.01}, relay.Config{})
		time.Sleep(2 * time.Second)
		if took := crossings(w.a, w.b, 1000, 2*delay); took[989] > delay*13/10 {
			t.Errorf("the 99th percentile is %v", took[989])
		}
	})
}

// On a short path, small records can pass far faster than the pacer's rate.
func TestSmallRecordsLeaveNoDebtForBulkToPay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 16e3
		w := newBed(t, emulate.Shape{Delay: 50 * time.Microsecond}, relay.Config{NoCompression: true, MaxRate: limit})
		crossings(w.a, w.b, 3000, 500*time.Microsecond)
		if rate := rateOver(flood(t, w.a, w.b, 8<<10), 2*time.Second); rate < limit/2 {
			t.Errorf("got %.0f bytes a second", rate)
		}
	})
}
