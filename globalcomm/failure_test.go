package globalcomm_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

func expectAborts(t *testing.T, errs []error, text string) {
	t.Helper()
	for site, err := range errs {
		if err := failure(err, globalcomm.ErrAborted, text); err != nil {
			t.Errorf("site %d: %v", site, err)
		}
	}
}

func TestFailingRankEndsEveryBlockedCall(t *testing.T) {
	for cause, fail := range map[string]func() error{
		"disk full":            func() error { return errors.New("disk full") },
		"panic: out of range":  func() error { panic("out of range") },
		"its goroutine exited": func() error { runtime.Goexit(); return nil },
	} {
		eachTransport(t, sitesOf(2, 3, 2), func(t *testing.T, layout testbed.Layout) {
			blocked := make([]error, 6)
			errs := outcomes(t, layout, func(ctx context.Context, c *globalcomm.Comm) (err error) {
				switch c.Rank() {
				case 0:
					_, err = globalcomm.Recv(ctx, c, []int{0}, globalcomm.AnySource, 1)
				case 1:
					err = c.Barrier(context.Background())
				case 2:
					err = globalcomm.Ssend(ctx, c, []int{0}, 3, 0)
				case 3:
					_, err = globalcomm.Probe[int](ctx, c, 0, 0)
				case 4:
					<-ctx.Done()
					err = context.Cause(ctx)
				case 5:
					_, _, err = globalcomm.WaitAny(ctx, globalcomm.Issend(c, []int{0}, 0, 0))
				case 6:
					time.Sleep(time.Second)
					return fail()
				}
				blocked[c.Rank()] = err
				return errors.New("a later error, which must not hide the first")
			})
			expectAborts(t, append(errs, blocked...), `site "site2": rank 6: `+cause)
		})
	}
}

func TestRunKeepsTheOriginalError(t *testing.T) {
	errMine := errors.New("mine")
	err := globalcomm.Config{Ranks: 2}.Run(t.Context(), byRank(idle, func(context.Context, *globalcomm.Comm) error { return errMine }))
	if abort, isAbort := errors.AsType[*globalcomm.AbortError](err); !isAbort || abort.Site != "local" || !errors.Is(err, errMine) {
		t.Errorf("got %v", err)
	}
}

func TestCancellingRunEndsTheJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errors.New("out of time"))
		defer cancel()
		err := globalcomm.Config{Ranks: 2}.Run(ctx, byRank(idle, func(_ context.Context, c *globalcomm.Comm) error {
			_, err := globalcomm.Recv(context.Background(), c, []int{0}, 0, 0)
			return err
		}))
		expectAborts(t, []error{err}, `site "local": out of time`)
	})
}

func TestInterruptedCallsLeaveTheirBuffersAlone(t *testing.T) {
	// Writing to the buffers afterwards is a race if anything still uses them.
	sites, nodes := sitesOf(1, 1), asNodes(sitesOf(2))
	sites.Shape.BytesPerSecond, nodes.NodeBytesPerSecond = 1e6, 1e6
	interrupted := func(ctx context.Context, c *globalcomm.Comm) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second+time.Duration(c.Rank())*time.Hour)
		defer cancel()
		buf := noise(2 << 20)
		err := globalcomm.Bcast(ctx, c, buf, 0)
		clear(buf)
		time.Sleep(time.Second)
		if slices.Max(buf) != 0 {
			t.Error("the buffer changed after the call had returned")
		}
		return err
	}
	for _, layout := range []testbed.Layout{sites, nodes} {
		expectAborts(t, outcomes(t, layout, interrupted), "rank 0: bcast interrupted: context deadline exceeded")
	}
}

func TestReturningWithoutReceivingIsAnErrorAndNoHang(t *testing.T) {
	eachPairing(t, func(t *testing.T, layout testbed.Layout) {
		for _, sendFirst := range []time.Duration{time.Second, -time.Second} {
			expectAborts(t, outcomes(t, layout, byRank(func(ctx context.Context, c *globalcomm.Comm) error {
				time.Sleep(-sendFirst)
				return globalcomm.Ssend(ctx, c, []int32{1}, 1, 7)
			}, func(context.Context, *globalcomm.Comm) error {
				time.Sleep(sendFirst)
				return nil
			})), "rank 1 returned without receiving a message with tag 7 (4 bytes) from rank 0")
		}
	})
}

func TestUnreceivedSendEndsTheJobEvenIfNobodyWaitsForIt(t *testing.T) {
	eachPairing(t, func(t *testing.T, layout testbed.Layout) {
		for _, sendFirst := range []time.Duration{time.Second, -time.Second} {
			expectAborts(t, outcomes(t, layout, byRank(func(_ context.Context, c *globalcomm.Comm) error {
				time.Sleep(-sendFirst)
				globalcomm.Issend(c, []int32{1}, 1, 7)
				return nil
			}, func(context.Context, *globalcomm.Comm) error {
				time.Sleep(sendFirst)
				return nil
			})), "rank 1 returned without receiving")
		}
	})
}

func TestAlltoallvFindsABlockThatOnlyOneSideTakesForEmpty(t *testing.T) {
	eachPairing(t, func(t *testing.T, layout testbed.Layout) {
		for sent := range 2 {
			errs := outcomes(t, layout, func(ctx context.Context, c *globalcomm.Comm) error {
				out, in := sent*(1-c.Rank()), (1-sent)*c.Rank()
				err := globalcomm.Alltoallv(ctx, c, noise(out), noise(in), []int{0, out}, []int{in, 0})
				if err == nil {
					t.Errorf("rank %d succeeded", c.Rank())
				}
				return err
			})
			expectAborts(t, errs, "send count differs from its receiver's receive count")
		}
	})
}

func TestRanksThatDisagreeAboutACollectiveEndTheJob(t *testing.T) {
	const segment = 8 << 10
	sum := globalcomm.Sum[uint64]()
	bcast := func(n int) program {
		return func(ctx context.Context, c *globalcomm.Comm) error { return globalcomm.Bcast(ctx, c, noise(n), 0) }
	}
	allreduce := func(n int) program {
		return func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Allreduce(ctx, c, noise(n), noise(n), sum)
		}
	}
	alltoall := func(n int) program {
		return func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Alltoall(ctx, c, noise(4*n), noise(4*n))
		}
	}
	gatherv := func(n int) program {
		return func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Gatherv(ctx, c, noise(n), noise(4), []int{1, 1, 1, 1}, 0)
		}
	}
	for name, calls := range map[string][2]program{
		"whole segments":       {bcast(segment), bcast(2 * segment)},
		"bcast's route":        {bcast(8 * segment), bcast(1)},
		"allreduce's route":    {allreduce(1), allreduce(6 * segment)},
		"alltoall's algorithm": {alltoall(1), alltoall(100)},
		"a count":              {gatherv(1), gatherv(2)},
		"the collective":       {bcast(1), allreduce(1)},
	} {
		t.Run(name, func(t *testing.T) {
			layout := testbed.Layout{Ranks: []int{2, 1, 1}, Shape: emulate.Shape{Delay: time.Millisecond, BytesPerSecond: 1e6}}
			errs := outcomes(t, layout, func(ctx context.Context, c *globalcomm.Comm) error {
				ok(calls[c.Rank()/3](ctx, c))
				return c.Barrier(ctx)
			})
			expectAborts(t, errs, "differ in the collective, its root or its counts")
		})
	}
}

func TestBadArgumentsDoNothing(t *testing.T) {
	type withPointer struct{ Names [2]string }
	run(t, sitesOf(2), func(ctx context.Context, c *globalcomm.Comm) error {
		one, two, sum := []int{0}, []int{0, 0}, globalcomm.Sum[int]()
		second := func(_ any, err error) error { return err }
		freed := must(c.Dup(ctx))
		freed.Free()
		for text, err := range map[string]error{
			"destination 2 is not among":       globalcomm.Send(ctx, c, one, 2, 0),
			"tag -1 is outside":                globalcomm.Send(ctx, c, one, 0, globalcomm.AnyTag),
			"source -3 is not among":           second(globalcomm.Irecv(c, one, -3, 0).Wait(ctx)),
			"tag -2 is neither":                second(globalcomm.Sendrecv(ctx, c, one, 0, 0, one, 0, -2)),
			"probe: invalid argument: source":  second(globalcomm.Probe[int](ctx, c, 9, 0)),
			"a string refers to other memory":  globalcomm.Send(ctx, c, []withPointer{{}}, 0, 0),
			"a *int refers to other memory":    globalcomm.Bcast(ctx, c, []*int{nil}, 0),
			"have no size":                     second(globalcomm.Recv(ctx, c, []struct{}{{}}, 0, 0)),
			"root 2 is not among":              globalcomm.Gather(ctx, c, one, two, 2),
			"send has 1 elements, but recv":    globalcomm.Allreduce(ctx, c, one, two, sum),
			"the operation is empty":           globalcomm.Scan(ctx, c, one, one, globalcomm.Op[int]{}),
			"1 for each of 2 ranks make 2":     globalcomm.Allgather(ctx, c, one, one),
			"has 1 counts for 2 ranks":         globalcomm.Allgatherv(ctx, c, one, two, one),
			"a count of -1 for rank 1":         globalcomm.Allgatherv(ctx, c, one, two, []int{3, -1}),
			"this rank's count is 1":           globalcomm.ReduceScatter(ctx, c, two, two, []int{1, 1}, sum),
			"its counts add up to 0":           globalcomm.Alltoallv(ctx, c, two, two, two, two),
			"do not divide among 2 ranks":      globalcomm.Alltoall(ctx, c, one, one),
			"color -5 is negative":             second(c.Split(ctx, -5, 0)),
			"barrier: invalid argument: the c": freed.Barrier(ctx),
			"send: invalid argument: the c":    globalcomm.Send(ctx, freed, one, 0, 0),
		} {
			ok(failure(err, globalcomm.ErrInvalid, text))
		}
		_, found, err := globalcomm.Iprobe[byte](c, globalcomm.AnySource, globalcomm.AnyTag)
		equal(found, false)
		return errors.Join(err, c.Barrier(ctx))
	})
}
