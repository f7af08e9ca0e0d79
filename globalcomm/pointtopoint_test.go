package globalcomm_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var nothing = globalcomm.Status{Source: globalcomm.ProcNull, Tag: globalcomm.AnyTag}

// signal and awaitSignal order two ranks with an empty message.
const signalTag = 999

func signal(ctx context.Context, c *globalcomm.Comm, to int) {
	ok(globalcomm.Send(ctx, c, []byte{}, to, signalTag))
}

func awaitSignal(ctx context.Context, c *globalcomm.Comm, from int) {
	must(globalcomm.Recv(ctx, c, []byte{}, from, signalTag))
}

func TestBothRanksMaySendBeforeReceiving(t *testing.T) {
	swap := func(ctx context.Context, c *globalcomm.Comm) error {
		const n = 1 << 17
		other, got := 1-c.Rank(), make([]uint64, n)
		ok(globalcomm.Send(ctx, c, noise(n, c.Rank()), other, 0))
		must(globalcomm.Recv(ctx, c, got, other, 0))
		equalSlices(got, noise(n, other))
		return nil
	}
	runPair(t, swap, swap)
}

func TestSsendWaitsForTheMatch(t *testing.T) {
	runPair(t, func(ctx context.Context, c *globalcomm.Comm) error {
		start := time.Now()
		ok(globalcomm.Ssend(ctx, c, []byte{}, 1, 0))
		equal(time.Since(start) > time.Second/2, true)
		return nil
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		must(globalcomm.Probe[byte](ctx, c, 0, 0))
		time.Sleep(time.Second)
		must(globalcomm.Recv(ctx, c, []byte{}, 0, 0))
		return nil
	})
}

func TestFloodedRankStillReceivesALaterTagFirst(t *testing.T) {
	const n = 1000
	eachPairing(t, func(t *testing.T, layout testbed.Layout) {
		layout.CreditPool = 256 << 10
		messages := 1200 // 9.6 MB, more than a rank holds for its own site
		if len(layout.Ranks) > 1 {
			messages = 200
		}
		run(t, layout, byRank(func(ctx context.Context, c *globalcomm.Comm) error {
			var flood []*globalcomm.Request
			for i := range messages {
				flood = append(flood, globalcomm.Isend(c, noise(n, i), 1, 0))
				time.Sleep(100 * time.Microsecond)
			}
			time.Sleep(5 * time.Second)
			done, err := globalcomm.TestAll(flood...)
			equal(done, false) // the receiver does not hold it all
			ok(errors.Join(err, globalcomm.Send(ctx, c, []int{42}, 1, 1), globalcomm.WaitAll(ctx, flood...)))

			// The credit comes back, and sends are eager again.
			awaitSignal(ctx, c, 1)
			for range 3 {
				ok(globalcomm.Send(ctx, c, noise(n), 1, 2))
			}
			return nil
		}, func(ctx context.Context, c *globalcomm.Comm) error {
			later := []int{0}
			must(globalcomm.Recv(ctx, c, later, 0, 1))
			equal(later[0], 42)
			got := make([]uint64, n)
			for i := range messages {
				must(globalcomm.Recv(ctx, c, got, 0, 0))
				equalSlices(got, noise(n, i))
			}
			signal(ctx, c, 0)
			return nil
		}))
	})
}

func TestSlowLinkHoldsUpNoOtherSite(t *testing.T) {
	layout := sitesOf(1, 1, 1)
	layout.Shapes = map[[2]int]emulate.Shape{{0, 1}: {Delay: oneWay, BytesPerSecond: 1e6}}
	const large, small = 1 << 20, 1 << 14
	receive := func(n int) program {
		return func(ctx context.Context, c *globalcomm.Comm) error {
			must(globalcomm.Recv(ctx, c, make([]uint64, n), 0, 0))
			return nil
		}
	}
	run(t, layout, byRank(func(ctx context.Context, c *globalcomm.Comm) error {
		slow := globalcomm.Isend(c, noise(large), 1, 0)
		time.Sleep(100 * time.Millisecond)
		start := time.Now()
		ok(globalcomm.Ssend(ctx, c, noise(small), 2, 0))
		within(start, 10*oneWay, "a send over the fast link")
		_, done, err := slow.Test()
		equal(done, false)
		return err
	}, receive(large), receive(small)))
}

func TestTransfersMoveWhileRanksCompute(t *testing.T) {
	const n = 1 << 16
	work := func(r *globalcomm.Request) {
		time.Sleep(time.Second)
		_, done, err := r.Test()
		ok(err)
		equal(done, true)
	}
	runPair(t, func(_ context.Context, c *globalcomm.Comm) error {
		work(globalcomm.Issend(c, noise(n), 1, 0))
		return nil
	}, func(_ context.Context, c *globalcomm.Comm) error {
		got := make([]uint64, n)
		work(globalcomm.Irecv(c, got, 0, 0))
		equalSlices(got, noise(n))
		return nil
	})
}

func TestMessageThatLosesAWildcardReceiveKeepsItsPlace(t *testing.T) {
	// Rank 2's messages arrive while rank 0 sleeps, and rank 1 then takes the first receive.
	runOnEachTransport(t, sitesOf(2, 1), byRank(func(ctx context.Context, c *globalcomm.Comm) error {
		got := make([]int, 3)
		requests := []*globalcomm.Request{
			globalcomm.Irecv(c, got[0:1], globalcomm.AnySource, 0),
			globalcomm.Irecv(c, got[1:2], 2, 0),
			globalcomm.Irecv(c, got[2:3], globalcomm.AnySource, 0),
		}
		time.Sleep(2 * time.Second)
		ok(globalcomm.WaitAll(ctx, requests...))
		equalSlices(got, []int{10, 20, 21})
		return nil
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		time.Sleep(time.Second)
		return globalcomm.Send(ctx, c, []int{10}, 0, 0)
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		return errors.Join(globalcomm.Send(ctx, c, []int{20}, 0, 0), globalcomm.Send(ctx, c, []int{21}, 0, 0))
	}))
}

func TestProbeDescribesWithoutReceiving(t *testing.T) {
	type particle struct {
		Position [3]float64
		Kind     int8
	}
	runPair(t, func(ctx context.Context, c *globalcomm.Comm) error {
		awaitSignal(ctx, c, 1)
		return globalcomm.Send(ctx, c, []particle{{Kind: 1}, {Position: [3]float64{1, 2, 3}}}, 1, globalcomm.MaxTag)
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		_, found, err := globalcomm.Iprobe[particle](c, globalcomm.AnySource, globalcomm.AnyTag)
		equal(found, false)
		signal(ctx, c, 0)
		status := must(globalcomm.Probe[particle](ctx, c, globalcomm.AnySource, globalcomm.AnyTag))
		equal(status, globalcomm.Status{Source: 0, Tag: globalcomm.MaxTag, Count: 2})
		_, _, misfit := globalcomm.Iprobe[[7]byte](c, 0, status.Tag)
		got := make([]particle, status.Count)
		equal(must(globalcomm.Recv(ctx, c, got, status.Source, status.Tag)), status)
		equal(got[1].Position[2], 3)
		return errors.Join(err, failure(misfit, globalcomm.ErrMismatch, "no whole number of 7-byte elements"))
	})
}

func TestTruncationSparesLaterMessages(t *testing.T) {
	lengths := []int{6, 20_000}
	runPair(t, func(ctx context.Context, c *globalcomm.Comm) error {
		for _, n := range lengths {
			ok(errors.Join(globalcomm.Send(ctx, c, noise(n), 1, 0), globalcomm.Ssend(ctx, c, noise(n), 1, 0)))
		}
		signal(ctx, c, 1)
		return nil
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		for range 2 * len(lengths) {
			got := make([]uint64, 6)
			status, err := globalcomm.Recv(ctx, c, got[:5], 0, 0)
			ok(failure(err, globalcomm.ErrTruncated, "the buffer holds 40"))
			equal(status.Count, 5)
			equalSlices(got, append(noise(5), 0))
		}
		awaitSignal(ctx, c, 0)
		return nil
	})
}

func TestCancelledReceivesLoseNoMessage(t *testing.T) {
	runPair(t, func(ctx context.Context, c *globalcomm.Comm) error {
		awaitSignal(ctx, c, 1)
		return errors.Join(globalcomm.Send(ctx, c, []int{7}, 1, 0), globalcomm.Send(ctx, c, []int{8}, 1, 0))
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		unused, got := []int{0}, []int{0}
		for _, src := range []int{0, globalcomm.AnySource} {
			r := globalcomm.Irecv(c, unused, src, 0)
			equal(r.Cancel(), true)
			equal(r.Cancel(), false)
			equal(must(r.Wait(ctx)), nothing)

			brief, cancel := context.WithTimeout(ctx, time.Second)
			_, err := globalcomm.Recv(brief, c, unused, src, 0)
			cancel()
			equal(err, context.DeadlineExceeded)
		}

		// A request outlives a wait that gives up.
		r := globalcomm.Irecv(c, got, 0, 0)
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		equal(globalcomm.WaitAll(brief, r), context.DeadlineExceeded)
		signal(ctx, c, 0)
		must(globalcomm.Probe[int](ctx, c, 0, 0))
		equal(r.Cancel(), false)
		must(r.Wait(ctx))
		equal(got[0], 7)

		_, err := globalcomm.Recv(brief, c, unused, 0, 0)
		equal(err, context.DeadlineExceeded)
		must(globalcomm.Recv(ctx, c, got, 0, 0))
		equal([2]int{got[0], unused[0]}, [2]int{8, 0})
		return nil
	})
}

func TestWaitAnyReturnsEachRequestOnce(t *testing.T) {
	runPair(t, func(ctx context.Context, c *globalcomm.Comm) error {
		for _, tag := range []int{2, 0} {
			awaitSignal(ctx, c, 1)
			ok(globalcomm.Send(ctx, c, []byte{}, 1, tag))
		}
		return nil
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		requests := []*globalcomm.Request{globalcomm.Irecv(c, []byte{}, 0, 0), nil, globalcomm.Irecv(c, []byte{}, 0, 2)}
		for _, want := range []int{2, 0} {
			index, _, done, err := globalcomm.TestAny(requests...)
			ok(err)
			equal(index == -1 && !done, true)
			signal(ctx, c, 0)
			index, status, err := globalcomm.WaitAny(ctx, requests...)
			ok(err)
			equal([2]int{index, status.Tag}, [2]int{want, want})
		}
		index, _, err := globalcomm.WaitAny(ctx, requests...)
		equal(index, -1)
		equal(must(globalcomm.TestAll(requests...)), true)
		return err
	})
}

func TestProcNullMovesNothing(t *testing.T) {
	run(t, sitesOf(1), func(ctx context.Context, c *globalcomm.Comm) error {
		buf := []int{5}
		equal(must(globalcomm.Sendrecv(ctx, c, []int{1}, globalcomm.ProcNull, 0, buf, globalcomm.ProcNull, 0)), nothing)
		equal(must(globalcomm.Probe[int](ctx, c, globalcomm.ProcNull, 0)), nothing)
		equal(buf[0], 5)
		return nil
	})
}

func TestManyPendingMessagesAndReceives(t *testing.T) {
	// In reverse order, searching a list would take five billion steps for each half.
	const count = 100_000
	run(t, sitesOf(1), func(ctx context.Context, c *globalcomm.Comm) error {
		tags, got, requests := make([]int32, count), make([]int32, count), make([]*globalcomm.Request, count)
		for tag := range tags {
			tags[tag] = int32(tag)
		}
		send := func(tag int) *globalcomm.Request { return globalcomm.Isend(c, tags[tag:][:1], 0, tag) }
		recv := func(tag int) *globalcomm.Request { return globalcomm.Irecv(c, got[tag:][:1], -(tag % 2), tag) }
		for _, order := range [][2]func(int) *globalcomm.Request{{send, recv}, {recv, send}} {
			clear(got)
			for tag := range count {
				requests[tag] = order[0](tag)
			}
			for tag := count - 1; tag >= 0; tag-- {
				must(order[1](tag).Wait(ctx))
			}
			ok(globalcomm.WaitAll(ctx, requests...))
			equalSlices(got, tags)
		}
		return nil
	})
}
