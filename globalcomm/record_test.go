package globalcomm_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

// In virtual time a rank computes by sleeping, and every wait has a known length.

// recordSlack allows for the links' delay, and for sites that form at slightly different moments.
const recordSlack = 0.01

var shortLink = emulate.Shape{Delay: time.Millisecond}

func recordOf(t *testing.T, layout testbed.Layout, body func(ctx context.Context, c *globalcomm.Comm) error) (r *record.Record) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		layout.Shape = shortLink
		var err error
		if r, err = testbed.New(t, layout).Record(t.Context(), body); err != nil {
			t.Fatal(err)
		}
	})
	if t.Failed() {
		t.FailNow()
	}
	return r
}

func computeFor(seconds float64) { time.Sleep(time.Duration(seconds * float64(time.Second))) }

// seconds are those of computing, waiting within the site and waiting on the wide area.
type seconds [3]float64

func (want seconds) match(got record.Times) bool {
	return max(math.Abs(got.Compute-want[0]), math.Abs(got.SiteWait-want[1]), math.Abs(got.WideWait-want[2])) < recordSlack
}

func TestEachWaitIsPutDownToItsCause(t *testing.T) {
	type call = func(ctx context.Context, c *globalcomm.Comm) error
	one := func() []int { return make([]int, 1) }
	all := func() []int { return make([]int, 4) }
	sum := globalcomm.Sum[int]()
	// toFirst has ranks 1 and 2 send to rank 0, which takes their messages with receive.
	toFirst := func(receive call) call {
		return func(ctx context.Context, c *globalcomm.Comm) error {
			switch c.Rank() {
			case 0:
				return receive(ctx, c)
			case 1, 2:
				return globalcomm.Send(ctx, c, one(), 0, 0)
			}
			return nil
		}
	}
	recv := func(ctx context.Context, c *globalcomm.Comm, from int) error {
		_, err := globalcomm.Recv(ctx, c, one(), from, 0)
		return err
	}
	// Ranks 0 and 1 are at one site, and 2 and 3 at the other. Each comes to the call at its own time.
	arrivals := []float64{0, 1, 3, 0}
	siteThenWide := [4]seconds{{0, 1, 2}, {1, 0, 0}, {3, 0, 0}, {0, 0, 0}}
	everyoneMeets := [4]seconds{{0, 1, 2}, {1, 0, 2}, {3, 0, 0}, {0, 3, 0}}
	cases := map[string]struct {
		call call
		want [4]seconds
	}{
		"barrier": {func(ctx context.Context, c *globalcomm.Comm) error { return c.Barrier(ctx) }, everyoneMeets},
		"allreduce": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Allreduce(ctx, c, one(), one(), sum)
		}, everyoneMeets},
		"allgather": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Allgather(ctx, c, one(), all())
		}, everyoneMeets},
		"split": {func(ctx context.Context, c *globalcomm.Comm) error {
			_, err := c.Split(ctx, 0, 0)
			return err
		}, everyoneMeets},
		"alltoall": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Alltoall(ctx, c, all(), all())
		}, everyoneMeets},
		"reduce": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Reduce(ctx, c, one(), one(), sum, 0)
		}, siteThenWide},
		"gather": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Gather(ctx, c, one(), all(), 0)
		}, siteThenWide},
		"bcast": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Bcast(ctx, c, one(), 2)
		}, [4]seconds{{0, 0, 3}, {1, 0, 2}, {3, 0, 0}, {0, 3, 0}}},
		"scatter": {func(ctx context.Context, c *globalcomm.Comm) error {
			return globalcomm.Scatter(ctx, c, all(), one(), 2)
		}, [4]seconds{{0, 0, 3}, {1, 0, 2}, {3, 0, 0}, {0, 3, 0}}},
		"barrier within a site": {func(ctx context.Context, c *globalcomm.Comm) error {
			site, err := c.SplitBySite(ctx)
			return errors.Join(err, site.Barrier(ctx))
		}, [4]seconds{{0, 1, 0}, {1, 0, 0}, {3, 0, 0}, {0, 3, 0}}},
		"recv": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			return errors.Join(recv(ctx, c, 1), recv(ctx, c, 2))
		}), siteThenWide},
		"wildcard recv": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			return errors.Join(recv(ctx, c, globalcomm.AnySource), recv(ctx, c, globalcomm.AnySource))
		}), siteThenWide},
		"wildcard probe": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			take := func() error {
				status, err := globalcomm.Probe[int](ctx, c, globalcomm.AnySource, 0)
				return errors.Join(err, recv(ctx, c, status.Source))
			}
			return errors.Join(take(), take())
		}), siteThenWide},
		"wait for any": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			requests := []*globalcomm.Request{globalcomm.Irecv(c, one(), 2, 0), globalcomm.Irecv(c, one(), 1, 0)}
			_, _, err := globalcomm.WaitAny(ctx, requests...)
			return errors.Join(err, globalcomm.WaitAll(ctx, requests...))
		}), siteThenWide},
		"two goroutines' waits count once": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			far := make(chan error)
			go func() { far <- recv(ctx, c, 2) }()
			return errors.Join(recv(ctx, c, 1), <-far)
		}), [4]seconds{{0, 0, 3}, {1, 0, 0}, {3, 0, 0}, {0, 0, 0}}},
		"a listener in the background does not count": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			far := make(chan error)
			go func() { far <- recv(globalcomm.Background(ctx), c, 2) }()
			return errors.Join(recv(ctx, c, 1), <-far)
		}), [4]seconds{{2, 1, 0}, {1, 0, 0}, {3, 0, 0}, {0, 0, 0}}},
		"polling between pieces of work": {toFirst(func(ctx context.Context, c *globalcomm.Comm) error {
			for far := globalcomm.Irecv(c, one(), 2, 0); ; computeFor(0.005) {
				if _, done, err := far.Test(); done || err != nil {
					return errors.Join(err, recv(ctx, c, 1))
				}
			}
		}), [4]seconds{{3, 0, 0}, {1, 0, 0}, {3, 0, 0}, {0, 0, 0}}},
	}
	eachTransport(t, testbed.Layout{Ranks: []int{2, 2}, Shape: shortLink}, func(t *testing.T, layout testbed.Layout) {
		synctest.Test(t, func(t *testing.T) {
			bed := testbed.New(t, layout)
			for name, c := range cases {
				r := must(bed.Record(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
					computeFor(arrivals[world.Rank()])
					return c.call(ctx, world)
				}))
				for rank, want := range c.want {
					got := r.Sites[rank/2].Ranks[rank%2]
					if got.Rank != rank || !want.match(got.Times) || math.Abs(got.Finish-got.Total()) > 1e-6 {
						t.Errorf("%s: got %+v, want %v", name, got, want)
					}
				}
			}
		})
	})
}

func TestPollingInALoopIsWaiting(t *testing.T) {
	r := recordOf(t, testbed.Layout{Ranks: []int{2, 1}}, func(ctx context.Context, c *globalcomm.Comm) error {
		if c.Rank() > 0 {
			computeFor(0.05 * float64(c.Rank()))
			return globalcomm.Send(ctx, c, []int{0}, 0, 0)
		}
		const turn = 15e-6 // virtual time passes only in sleeps
		for found := false; !found; computeFor(turn) {
			_, found, _ = globalcomm.Iprobe[int](c, 1, 0)
		}
		for far, done := globalcomm.Irecv(c, []int{0}, 2, 0), false; !done; computeFor(turn) {
			_, done, _ = far.Test()
		}
		computeFor(0.05)
		_, err := globalcomm.Recv(ctx, c, []int{0}, 1, 0)
		return err
	})
	if got := r.Sites[0].Ranks[0].Times; !(seconds{0.05, 0.05, 0.05}).match(got) {
		t.Errorf("got %+v, want 0.05 s of each", got)
	}
}

func TestMarkedWorkAddsUp(t *testing.T) {
	r := recordOf(t, testbed.Layout{Ranks: []int{3, 1}}, func(ctx context.Context, c *globalcomm.Comm) error {
		computeFor(1)
		if c.Rank() == 3 {
			c.StartWork(globalcomm.Plan{Unit: "rows", Amount: math.NaN(), Time: -1}) // and never finished
		}
		for range 2 {
			var work globalcomm.Work
			if c.Rank() < 3 {
				work = c.StartWork(globalcomm.Plan{Unit: "rows", Amount: 10, Time: time.Second})
			}
			computeFor(float64(c.Rank()))
			if err := c.Barrier(ctx); err != nil {
				return err
			}
			var twice sync.WaitGroup
			twice.Go(func() { work.Finish(float64(c.Rank())) })
			work.Finish(float64(c.Rank()))
			twice.Wait()
			computeFor(1)
		}
		return nil
	})
	near := func(got, want float64) bool { return math.Abs(got-want) < recordSlack }
	// Rank 0 did nothing, so the times are the mean of ranks 1 and 2.
	if w := r.Sites[0].Work; w.Unit != "rows" || w.Planned != 60 || w.Done != 6 || w.Predicted != 2 ||
		!near(w.Start, 1) || !near(w.End, 8) || !(seconds{3, 1, 2}).match(w.Times) {
		t.Errorf("the first site's work is %+v", w)
	}
	if w := r.Sites[1].Ranks[0].Work; w.Planned != 0 || w.Done != 0 || w.Predicted != 0 || !near(w.End, 9) || !near(w.Compute, 8) {
		t.Errorf("the unfinished work is %+v", w)
	}
}

func TestARecordHasEveryByteAndABoundedTimeline(t *testing.T) {
	const size = 1 << 20
	r := recordOf(t, testbed.Layout{Ranks: []int{1, 2, 1}, Speeds: []float64{1, 2, 4}}, func(ctx context.Context, c *globalcomm.Comm) error {
		switch c.Rank() {
		case 1: // its site is done while these bytes are still queued
			computeFor(10)
			return globalcomm.Send(ctx, c, make([]byte, size), 3, 0)
		case 3:
			_, err := globalcomm.Recv(ctx, c, make([]byte, size), 1, 0)
			computeFor(10)
			return err
		}
		return nil
	})
	for _, l := range r.Links {
		if sent := l.From == "site1" && l.To == "site2"; l.Latency != 0.001 || sent != (l.Bytes == size) || sent && (l.WireBytes == 0 || l.WireBytes > size/10) {
			t.Errorf("the link %+v", l)
		}
	}
	if len(r.Links) != 6 || r.Sites[0].Finish > recordSlack || r.Seconds != r.Sites[2].Finish || r.Sites[2].Speed != 4 || !(seconds{5, 0, 0}).match(r.Sites[1].Times) {
		t.Errorf("the record is %+v", r)
	}
	timeline := r.Sites[2].Timeline
	if n := len(timeline.Steps); timeline.Step != 0.128 || n != int(r.Seconds/0.128)+1 ||
		!(seconds{0, 0, 0.128}).match(timeline.Steps[77]) || !(seconds{0.128, 0, 0}).match(timeline.Steps[n-2]) {
		t.Errorf("the last site's timeline is %+v", timeline)
	}
}

func TestAnEmulatedSlowRanksSleepIsComputing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("ranks are slowed by their threads' CPU time, which needs Linux")
	}
	const slowdown = 1000
	var r *record.Record
	synctest.Test(t, func(t *testing.T) {
		file := &sites.File{Sites: []sites.Site{{Name: "slow", Ranks: 1, Speed: 1}, {Name: "fast", Ranks: 1, Speed: slowdown}}}
		emulation := must(launch.Emulate(launch.EmulationConfig{Sites: file, Slow: true, InMemory: true}))
		job := launch.Job{Name: "job", Record: func(made *record.Record) error { r = made; return nil }}
		ok(errors.Join(launch.FirstError(emulation.Run(t.Context(), job, launch.Ranks(func(ctx context.Context, c *globalcomm.Comm) error {
			work := c.StartWork(globalcomm.Plan{})
			if c.Rank() == 0 {
				noise(1 << 20) // takes well over 0.1 ms
			}
			work.Finish(1)
			return c.Barrier(ctx)
		}))), emulation.Close()))
	})
	if slow, fast := r.Sites[0], r.Sites[1]; slow.Work.Compute < 0.1 || slow.Compute < 0.9*slow.Finish || fast.WideWait < 0.9*slow.Work.Compute {
		t.Errorf("the slow site spent %+v, its work %+v, and the fast site %+v", slow.Times, slow.Work, fast.Times)
	}
}

func TestRecordingChangesNoResult(t *testing.T) {
	layout := sitesOf(3, 1, 2)
	synctest.Test(t, func(t *testing.T) {
		if _, err := testbed.New(t, layout).Record(t.Context(), randomProgram(*firstSeed)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAHugeJobListsASampleOfItsRanks(t *testing.T) {
	if testbed.RaceDetectorIsOn() {
		t.Skip("too many goroutines for the race detector")
	}
	r := recordOf(t, testbed.Layout{Ranks: []int{3, 70_000}}, func(_ context.Context, c *globalcomm.Comm) error {
		computeFor(float64(c.Rank() % 2))
		return nil
	})
	small, large := r.Sites[0], r.Sites[1]
	if len(small.Ranks) != 2 || len(large.Ranks) != 35_000 || large.RankCount != 70_000 || large.Ranks[1].Rank != 5 || large.Compute != 0.5 {
		t.Errorf("%d and %d ranks are listed, and the %d of the large site spent %+v", len(small.Ranks), len(large.Ranks), large.RankCount, large.Times)
	}
}

// BenchmarkCostOfRecording plays ping-pong with and without a record, by turns. It reports
// the processor time of each one's median round, which a busy machine disturbs least.
func BenchmarkCostOfRecording(b *testing.B) {
	for name, c := range map[string]struct {
		ranks []int
		trips int
	}{"within a site": {[]int{2}, 50_000}, "between sites": {[]int{1, 1}, 500}} {
		b.Run(name, func(b *testing.B) {
			bed := testbed.New(b, testbed.Layout{Ranks: c.ranks})
			var off, on []time.Duration
			for b.Loop() {
				ok(bed.Run(b.Context(), timedPingPong(c.trips, &off)))
				must(bed.Record(b.Context(), timedPingPong(c.trips, &on)))
			}
			median := func(rounds []time.Duration) float64 {
				return float64(slices.Sorted(slices.Values(rounds))[len(rounds)/2])
			}
			b.ReportMetric(median(off), "ns/trip-off")
			b.ReportMetric(median(on), "ns/trip-on")
			b.ReportMetric(100*(median(on)/median(off)-1), "%cost")
		})
	}
}

// timedPingPong appends the processor time of a round trip in each of ten rounds.
func timedPingPong(trips int, rounds *[]time.Duration) program {
	return func(ctx context.Context, c *globalcomm.Comm) error {
		trip := roundTrip(ctx, c)
		for range 10 {
			start := processorTime()
			for range trips / 10 {
				trip()
			}
			if c.Rank() == 0 {
				*rounds = append(*rounds, (processorTime()-start)/time.Duration(trips/10))
			}
		}
		return nil
	}
}

func processorTime() time.Duration {
	var used syscall.Rusage
	ok(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
