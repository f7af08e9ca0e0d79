package globalcomm_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// typicalStart is what a program does first: it makes its communicators, and uses them.
func typicalStart(ctx context.Context, world *globalcomm.Comm) error {
	half := must(must(world.Dup(ctx)).Split(ctx, world.Rank()%2, -world.Rank()))
	count := []int{1}
	ok(globalcomm.Allreduce(ctx, half, count, count, globalcomm.Sum[int]()))
	equal(count[0], world.Size()/2)
	equal(must(world.SplitBySite(ctx)).Size(), world.Size()/len(world.Sites()))
	left, right := must(world.Cart(ctx, []int{world.Size()}, []bool{true})).Shift(0, 1)
	must(globalcomm.Sendrecv(ctx, world, count, right, 0, count, left, 0))
	return world.Barrier(ctx)
}

func allocatedBy(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestMemoryGrowsLinearlyWithRanks(t *testing.T) {
	perRank := func(ranks int) float64 {
		return allocatedBy(func() { run(t, sitesOf(ranks), typicalStart) }) / float64(ranks)
	}
	if few, many := perRank(400), perRank(4096); many > 1.5*few {
		t.Errorf("a rank allocates %.0f bytes among 400, and %.0f among 4096", few, many)
	}
}

func TestAlltoallvAmongNeighboursSendsNoEmptyBlocks(t *testing.T) {
	const ranks = 512
	perPair := allocatedBy(func() {
		run(t, sitesOf(ranks), func(ctx context.Context, c *globalcomm.Comm) error {
			left, right := (c.Rank()+ranks-1)%ranks, (c.Rank()+1)%ranks
			sendCounts, recvCounts, got := make([]int, ranks), make([]int, ranks), []int{0}
			sendCounts[right], recvCounts[left] = 1, 1
			ok(globalcomm.Alltoallv(ctx, c, []int{c.Rank()}, got, sendCounts, recvCounts))
			equal(got[0], left)
			return nil
		})
	}) / (ranks * ranks)
	if perPair > 200 { // the counts and their offsets take 32
		t.Errorf("%.0f bytes allocated for each pair of ranks", perPair)
	}
}

func TestManyRanksOnEightSites(t *testing.T) {
	perSite := 512
	if testbed.RaceDetectorIsOn() {
		perSite = 16 // for time's sake
	}
	run(t, sitesOf(slices.Repeat([]int{perSite}, 8)...), typicalStart)
}

func TestSendAndRecvAllocateNothing(t *testing.T) {
	if testbed.RaceDetectorIsOn() {
		t.Skip("under the race detector, pools drop what they are given")
	}
	const rounds = 200
	for _, size := range []int{64, 100_000} {
		ping := func(ctx context.Context, c *globalcomm.Comm) error {
			ball := make([]byte, size)
			equal(testing.AllocsPerRun(rounds, func() {
				ok(globalcomm.Send(ctx, c, ball, 1, 0))
				must(globalcomm.Recv(ctx, c, ball, globalcomm.AnySource, 0))
			}), 0)
			return nil
		}
		pong := func(ctx context.Context, c *globalcomm.Comm) error {
			ball := make([]byte, size)
			for range rounds + 1 {
				must(globalcomm.Recv(ctx, c, ball, 0, 0))
				ok(globalcomm.Send(ctx, c, ball, 0, 0))
			}
			return nil
		}
		if err := (globalcomm.Config{Ranks: 2}).Run(t.Context(), byRank(ping, pong)); err != nil {
			t.Errorf("%d bytes within a site: %v", size, err)
		}
		roomy := twoSites
		roomy.Window = 1 << 40
		if err := againstGateway(t.Context(), nil, roomy, echo, ping); err != nil {
			t.Errorf("%d bytes between sites: %v", size, err)
		}
	}
}

// echo is a gateway that turns every message around.
func echo(conn *wire.Conn) {
	var f wire.Frame
	for conn.Next(&f) == nil && f.Kind != wire.KindDone && f.Kind != wire.KindAbort {
		f.Src, f.Dst = f.Dst, f.Src
		if f.Kind == wire.KindOffer {
			f.Kind = wire.KindGo
			conn.Send(&f)
			f.Kind = wire.KindEager
		}
		if f.Kind != wire.KindCredit {
			conn.Send(&f)
		}
	}
	wire.SendControl(conn, wire.KindEnd, []wire.Traffic{})
}

// measure times b.N rounds at every rank, over links with no delay.
func measure(b *testing.B, ranks []int, prepare func(ctx context.Context, c *globalcomm.Comm) (round func())) {
	runner := globalcomm.Config{Ranks: ranks[0]}.Run
	if len(ranks) > 1 {
		runner = testbed.New(b, testbed.Layout{Ranks: ranks}).Run
	}
	b.ReportAllocs()
	err := runner(b.Context(), func(ctx context.Context, c *globalcomm.Comm) error {
		round := prepare(ctx, c)
		ok(c.Barrier(ctx))
		if c.Rank() == 0 {
			b.ResetTimer()
		}
		ok(c.Barrier(ctx))
		for range b.N {
			round()
		}
		return c.Barrier(ctx)
	})
	b.StopTimer()
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkRoundTripInSite(b *testing.B) { measure(b, []int{2}, roundTrip) }

func roundTrip(ctx context.Context, c *globalcomm.Comm) func() {
	ball, other := make([]byte, 8), 1-c.Rank()
	return func() {
		if other == 1 {
			ok(globalcomm.Send(ctx, c, ball, other, 0))
		}
		must(globalcomm.Recv(ctx, c, ball, other, 0))
		if other == 0 {
			ok(globalcomm.Send(ctx, c, ball, other, 0))
		}
	}
}

func BenchmarkSmallMessagesBetweenSites(b *testing.B) {
	const senders = 64
	measure(b, []int{senders, senders}, func(ctx context.Context, c *globalcomm.Comm) func() {
		data := noise(8, c.Rank())
		if c.Rank() < senders {
			return func() { ok(globalcomm.Send(ctx, c, data, c.Rank()+senders, 0)) }
		}
		return func() { must(globalcomm.Recv(ctx, c, data, c.Rank()-senders, 0)) }
	})
	b.ReportMetric(float64(b.N*senders)/b.Elapsed().Seconds(), "msgs/s")
}

func BenchmarkAllreduceInSite(b *testing.B) {
	for _, shape := range [][2]int{{3, 1}, {3, 1 << 17}, {512, 1}} {
		b.Run(fmt.Sprintf("%d ranks of %d words", shape[0], shape[1]), func(b *testing.B) {
			measure(b, shape[:1], func(ctx context.Context, c *globalcomm.Comm) func() {
				send, recv, sum := noise(shape[1]), noise(shape[1]), globalcomm.Sum[uint64]()
				return func() { ok(globalcomm.Allreduce(ctx, c, send, recv, sum)) }
			})
		})
	}
}

// haloExchange returns a function that swaps 1 KiB with each of six neighbours in a periodic grid.
func haloExchange(ctx context.Context, world *globalcomm.Comm) func() {
	grid := must(world.Cart(ctx, must(globalcomm.Dims(world.Size(), 0, 0, 0)), []bool{true, true, true}))
	face, halo := noise(128, world.Rank()), make([]uint64, 128)
	return func() {
		for dim := range 3 {
			for _, steps := range []int{1, -1} {
				src, dst := grid.Shift(dim, steps)
				must(globalcomm.Sendrecv(ctx, grid.Comm, face, dst, dim, halo, src, dim))
			}
		}
	}
}

func liveMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
}

// BenchmarkScale runs whole jobs on eight sites, over links with no delay. Start-up
// lasts until the first barrier has ended. Memory is what the job has added to the
// live heap and stacks by its end, in the ranks and the gateways together.
func BenchmarkScale(b *testing.B) {
	const sites, rounds = 8, 20
	for _, ranks := range []int{400, 1024, 4096} {
		b.Run(fmt.Sprint(ranks, " ranks"), func(b *testing.B) {
			bed := testbed.New(b, testbed.Layout{Ranks: slices.Repeat([]int{ranks / sites}, sites)})
			ok(bed.Run(b.Context(), idle)) // brings the links up
			idleMiB, totals := liveMiB(), map[string]float64{}
			for b.Loop() {
				start := time.Now()
				ok(bed.Run(b.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
					barrier := func() { ok(world.Barrier(ctx)) }
					phase := func(unit string, times int, round func()) {
						for range times {
							round()
						}
						if barrier(); world.Rank() == 0 {
							totals[unit] += time.Since(start).Seconds() * 1000 / float64(max(times, 1))
							start = time.Now()
						}
					}
					phase("start-ms", 0, nil)
					phase("barrier-ms", rounds, barrier)
					phase("allreduce-ms", rounds, func() {
						count := []int{1}
						ok(globalcomm.Allreduce(ctx, world, count, count, globalcomm.Sum[int]()))
						equal(count[0], ranks)
					})
					phase("halo-ms", rounds, haloExchange(ctx, world))
					if world.Rank() == 0 {
						totals["MiB"] += liveMiB() - idleMiB
					}
					return world.Barrier(ctx)
				}))
			}
			for unit, total := range totals {
				b.ReportMetric(total/float64(b.N), unit)
			}
		})
	}
}
