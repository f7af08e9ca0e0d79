package relay_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var wide = emulate.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 50 * mbit}

const storyFlows = 7

// storyRecord returns the n-th record of a flow: of any size, and noise or compressible.
func storyRecord(flow uint64, n int) relay.Record {
	random := rand.New(rand.NewPCG(flow, uint64(n)))
	data := make([]byte, random.IntN([]int{1, 100, 100, 2000, 2000, relay.MaxData + 1}[random.IntN(6)]))
	mask := []uint32{0xff, 3}[random.IntN(2)]
	for i := range data {
		data[i] = byte(random.Uint32() & mask)
	}
	return relay.Record{Flow: flow << 20, Header: binary.AppendUvarint(nil, uint64(n)), Data: data}
}

// tellStory sends count records on each of several flows, calling between after
// each round, and checks that every one arrives once, whole and in order.
func tellStory(t *testing.T, from, to *end, count int, between func(round int)) {
	var next [storyFlows]int
	var arriving sync.WaitGroup
	arriving.Add(storyFlows * count)
	to.Handle(1, func(flow uint64, header, data []byte) {
		flow >>= 20
		if want := storyRecord(flow, next[flow]); !bytes.Equal(header, want.Header) || !bytes.Equal(data, want.Data) {
			t.Errorf("flow %d: got record %v of %d bytes, want %v of %d", flow, header, len(data), want.Header, len(want.Data))
		}
		next[flow]++
		arriving.Done()
	})
	channel := from.Channel(1)
	for n := range count {
		for flow := range uint64(storyFlows) {
			channel.Send(storyRecord(flow, n))
		}
		between(n)
	}
	arriving.Wait()
}

func TestRecordsArriveOnceAndInOrder(t *testing.T) {
	rough := wide
	rough.Loss, rough.Reorder = 0.03, 0.15
	for name, c := range map[string]struct {
		shape   emulate.Shape
		between func(w *bed, round int)
	}{
		"clean":               {wide, func(*bed, int) {}},
		"loss and reordering": {rough, func(*bed, int) {}},
		"lanes breaking":      {wide, func(w *bed, round int) { w.a.breakLane(round) }},
		"a minute's outage": {wide, func(w *bed, round int) {
			if round == 30 {
				w.network.Cut(w.a.addr, w.b.addr, time.Minute)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newBed(t, c.shape, relay.Config{})
				var both sync.WaitGroup
				both.Go(func() { tellStory(t, w.b, w.a, 60, func(int) { time.Sleep(20 * time.Millisecond) }) })
				tellStory(t, w.a, w.b, 60, func(round int) {
					time.Sleep(20 * time.Millisecond)
					c.between(w, round)
				})
				both.Wait()
			})
		})
	}
}

func TestCloseDeliversWhatIsQueuedAndSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newBed(t, wide, relay.Config{})
		time.Sleep(time.Second)
		tellStory(t, w.a, w.b, 10, func(round int) {
			if round == 9 {
				w.a.stop(errors.New("closing time"))
			}
		})
		if closed, ok := errors.AsType[*relay.ClosedError](<-w.b.ended); !ok || closed.Reason != "closing time" {
			t.Errorf("the other end got %v", closed)
		}
	})
}

func TestLinkGivesUpAfterItsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newBed(t, wide, relay.Config{Patience: time.Minute})
		time.Sleep(10 * time.Minute) // silence alone is no failure
		w.network.Cut(w.a.addr, w.b.addr, time.Hour)
		cut := time.Now()
		for _, e := range []*end{w.a, w.b} {
			err := <-e.ended
			if took := time.Since(cut); !strings.Contains(err.Error(), "unreachable") || took < time.Minute || took > 90*time.Second {
				t.Errorf("after %v: %v", took, err)
			}
		}
	})
}

func TestRestartOfTheOtherEndIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newBed(t, wide, relay.Config{})
		time.Sleep(time.Second)
		successor := relay.New(relay.Config{})
		successor.Dial(w.a.way)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_ = successor.Run(ctx)
		if err := <-w.b.ended; !errors.Is(err, relay.ErrRestarted) {
			t.Errorf("got %v", err)
		}
	})
}

func TestMalformedFrameEndsBothEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newBed(t, wide, relay.Config{})
		time.Sleep(time.Second)
		w.a.mu.Lock()
		lane := w.a.lanes[len(w.a.lanes)-1]
		w.a.mu.Unlock()
		if _, err := lane.Write([]byte{2, 0xff, 0xff, 0xff}); err != nil {
			t.Fatal(err)
		}
		if err := <-w.b.ended; !errors.Is(err, relay.ErrMalformed) {
			t.Errorf("the receiver got %v", err)
		}
		if err := <-w.a.ended; !strings.Contains(err.Error(), "malformed frame") {
			t.Errorf("the sender got %v", err)
		}
	})
}

func TestClosedChannelDoesNotHoldUpOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newBed(t, emulate.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 8 * mbit}, relay.Config{NoCompression: true})
		doomed := w.a.Channel(9)
		for range 200 { // 13 seconds' worth
			doomed.Send(relay.Record{Data: make([]byte, relay.MaxData)})
		}
		time.Sleep(time.Second)
		doomed.Close()
		start := time.Now()
		w.a.stop(errTestOver)
		if err := <-w.a.ended; time.Since(start) > time.Second || !errors.Is(err, errTestOver) {
			t.Errorf("flushing took %v: %v", time.Since(start), err)
		}
	})
}

func TestLinkSurvivesTheLossOfItsAcks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newBed(t, wide, relay.Config{})
		time.Sleep(time.Second)
		w.a.mu.Lock()
		express := w.a.lanes[:2] // they are dialled first
		w.a.mu.Unlock()
		for _, lane := range express {
			lane.deaf.Store(true)
			time.AfterFunc(5*time.Second, func() { _ = lane.Close() })
		}
		tellStory(t, w.a, w.b, 20, func(int) {})
	})
}
