package globalcomm_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// interleaved returns the world's ranks dealt out in turn, so that neighbours are at different sites.
func interleaved(ctx context.Context, world *globalcomm.Comm) team {
	key := func(rank int) int { return rank - world.Sites()[world.SiteOf(rank)].Ranks[0] }
	members := allRanks(world)
	slices.SortStableFunc(members, func(a, b int) int { return key(a) - key(b) })
	return team{must(world.Split(ctx, 0, key(world.Rank()))), members}
}

// together returns at the same instant of virtual time on every rank, when the links have gone quiet.
func together(ctx context.Context, world *globalcomm.Comm) time.Time {
	start := []int64{time.Now().Add(10 * oneWay).UnixNano()}
	ok(globalcomm.Allreduce(ctx, world, start, start, globalcomm.Max[int64]()))
	time.Sleep(time.Until(time.Unix(0, start[0])))
	return time.Now()
}

func within(start time.Time, limit time.Duration, what string) {
	if took := time.Since(start); took > limit {
		panic(fmt.Sprintf("%s took %v, over %v", what, took, limit))
	}
}

// eachCall calls f for every collective: commutative or not, in place or not, and with the sites interleaved or not.
func eachCall(ctx context.Context, world *globalcomm.Comm, n int, f func(kind collective, c call)) {
	for _, t := range []team{{world, allRanks(world)}, interleaved(ctx, world)} {
		for i, kind := range collectives {
			c := call{comm: t.comm, members: t.members, seed: i, n: n, root: i % world.Size(), combine: add, commutes: true}
			f(kind, c)
			c.combine, c.commutes, c.inPlace, c.root = compose, false, true, world.Size()-1
			f(kind, c)
		}
	}
}

func TestEveryCollectiveCrossesOnce(t *testing.T) {
	runOnEachTransport(t, sitesOf(3, 2, 3), func(ctx context.Context, world *globalcomm.Comm) error {
		for _, n := range []int{1, 40} { // on either side of alltoall's choice
			eachCall(ctx, world, n, func(kind collective, c call) {
				start := together(ctx, world)
				kind.start(c).check(ctx)
				within(start, oneWay*3/2, kind.name)
			})
		}
		start := together(ctx, world)
		must(world.Split(ctx, world.Rank()%2, 0))
		within(start, oneWay*3/2, "split")
		start = together(ctx, world)
		equal(must(world.SplitBySite(ctx)).Size(), len(world.Sites()[world.SiteOf(world.Rank())].Ranks))
		within(start, 0, "split by site")
		return nil
	})
}

func TestCollectivesOverDeepTrees(t *testing.T) {
	run(t, sitesOf(67, 1, 9), func(ctx context.Context, world *globalcomm.Comm) error {
		eachCall(ctx, world, 2, func(kind collective, c call) { kind.start(c).check(ctx) })
		return nil
	})
}

// sentBy returns the bytes that the caller's site sends to each site during f.
func sentBy(ctx context.Context, world *globalcomm.Comm, f func()) map[string]int64 {
	sent := map[string]int64{}
	together(ctx, world)
	for _, t := range must(world.Traffic(ctx)) {
		sent[t.To] -= t.Bytes
	}
	time.Sleep(oneWay)
	f()
	together(ctx, world)
	for _, t := range must(world.Traffic(ctx)) {
		sent[t.To] += t.Bytes
	}
	return sent
}

func TestNoByteCrossesALinkTwice(t *testing.T) {
	const n = 1000
	// The most blocks of n words that one site of three ranks needs to send to another.
	blocks := map[string]int64{
		"barrier": 0, "bcast": 1, "reduce": 1, "allreduce": 1, "scan": 1, "exscan": 1, "alltoall": 9, "alltoallv": 9,
		"reduce-scatter": 3, "gather": 3, "gatherv": 3, "scatter": 3, "scatterv": 3, "allgather": 3, "allgatherv": 3,
	}
	runOnEachTransport(t, sitesOf(3, 3, 3), func(ctx context.Context, world *globalcomm.Comm) error {
		for _, kind := range collectives {
			c := call{comm: world, members: allRanks(world), n: n, root: 4, combine: add, commutes: true}
			for to, sent := range sentBy(ctx, world, func() { kind.start(c).check(ctx) }) {
				if sent > blocks[kind.name]*n*8+500 {
					return fmt.Errorf("%s sent %d bytes to %s", kind.name, sent, to)
				}
			}
		}
		return nil
	})
}

func largeCall(ctx context.Context, world *globalcomm.Comm, name string, n int) {
	kind := collectives[slices.IndexFunc(collectives, func(c collective) bool { return c.name == name })]
	kind.start(call{comm: world, members: allRanks(world), n: n, root: 1, combine: compose}).check(ctx)
}

func TestLargeDataAvoidsASlowLink(t *testing.T) {
	const n = 40_000
	layout := sitesOf(2, 1, 2)
	layout.Shapes = map[[2]int]emulate.Shape{{0, 2}: {Delay: oneWay, BytesPerSecond: 100e3}}
	runOnEachTransport(t, layout, func(ctx context.Context, world *globalcomm.Comm) error {
		for _, name := range []string{"bcast", "allreduce"} {
			sent := sentBy(ctx, world, func() { largeCall(ctx, world, name, n) })
			if world.Rank() == 0 && sent[testbed.SiteName(2)] > 500 {
				return fmt.Errorf("%s sent %v", name, sent)
			}
		}
		return nil
	})
}

func TestLargeDataIsSharedAmongEqualLinks(t *testing.T) {
	const n = 6 << 13
	layout := sitesOf(2, 1, 1, 2)
	layout.Shape = emulate.Shape{Delay: time.Millisecond, BytesPerSecond: 2e6}
	run(t, layout, func(ctx context.Context, world *globalcomm.Comm) error {
		for _, name := range []string{"bcast", "allreduce"} {
			for to, sent := range sentBy(ctx, world, func() { largeCall(ctx, world, name, n) }) {
				if sent > n*8*7/10 {
					return fmt.Errorf("%s sent %d of %d bytes to %s", name, sent, n*8, to)
				}
			}
		}
		return nil
	})
}

func TestSumsHaveTheSameBitsOnEveryRankRunAndRoute(t *testing.T) {
	var mu sync.Mutex
	var first []float64
	for i, rate := range []float64{1e6, 1e9} { // the first makes the sites share the folding
		layout := sitesOf(3, 2, 11)
		layout.Shape = emulate.Shape{Delay: 2 * time.Millisecond, BytesPerSecond: rate, Loss: 0.01}
		runOnEachTransport(t, layout, func(ctx context.Context, world *globalcomm.Comm) error {
			r := rand.New(sourceOf(world.Rank()))
			values, sums, atRoot := make([]float64, 24<<10), make([]float64, 24<<10), make([]float64, 24<<10)
			for j := range values {
				values[j] = math.Ldexp(r.NormFloat64(), r.IntN(40))
			}
			time.Sleep(time.Duration(rand.New(sourceOf(i, world.Rank())).IntN(50)) * time.Millisecond)
			ok(globalcomm.Allreduce(ctx, world, values, sums, globalcomm.Sum[float64]()))
			ok(globalcomm.Reduce(ctx, world, values, atRoot, globalcomm.Sum[float64](), 4))
			if world.Rank() == 4 {
				equalSlices(atRoot, sums)
			}
			mu.Lock()
			defer mu.Unlock()
			if first == nil {
				first = sums
			}
			equalSlices(sums, first)
			return nil
		})
	}
}

func reduced[T comparable](ctx context.Context, c *globalcomm.Comm, op globalcomm.Op[T], byRank ...T) T {
	result := make([]T, 1)
	ok(globalcomm.Allreduce(ctx, c, byRank[c.Rank():][:1], result, op))
	return result[0]
}

func TestBcastMayGroupTheSameElementsDifferently(t *testing.T) {
	const points = 10_000 // several segments, none of them a whole number of points
	want := noise(3 * points)
	runPair(t, func(ctx context.Context, c *globalcomm.Comm) error {
		return globalcomm.Bcast(ctx, c, want, 0)
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		got := make([][3]uint64, points)
		ok(globalcomm.Bcast(ctx, c, got, 0))
		for i := range got {
			equal(got[i], [3]uint64(want[3*i:]))
		}
		return nil
	})
}

func TestBuiltInOperations(t *testing.T) {
	type at = globalcomm.Located[float64]
	run(t, sitesOf(3), func(ctx context.Context, c *globalcomm.Comm) error {
		equal(reduced(ctx, c, globalcomm.Sum[complex64](), 1, 2i, 3), 4+2i)
		equal(reduced(ctx, c, globalcomm.Prod[int8](), 2, -3, 4), -24)
		equal(reduced(ctx, c, globalcomm.Max[time.Duration](), 2, 9, 4), 9)
		equal(reduced(ctx, c, globalcomm.Min[float32](), 2, -9, 4), -9)
		equal(math.IsNaN(reduced(ctx, c, globalcomm.Max[float64](), 2, math.NaN(), 4)), true)
		equal(reduced(ctx, c, globalcomm.And(), true, false, true), false)
		equal(reduced(ctx, c, globalcomm.Or(), false, true, false), true)
		equal(reduced(ctx, c, globalcomm.Xor(), true, false, true), false)
		equal(reduced(ctx, c, globalcomm.BitAnd[uint16](), 7, 14, 6), 6)
		equal(reduced(ctx, c, globalcomm.BitOr[uint16](), 1, 8, 9), 9)
		equal(reduced(ctx, c, globalcomm.BitXor[uint16](), 1, 8, 3), 10)
		equal(reduced(ctx, c, globalcomm.MaxLoc[float64](), at{5, 9}, at{1, 0}, at{5, 2}), at{5, 2})
		equal(reduced(ctx, c, globalcomm.MinLoc[float64](), at{5, 0}, at{1, 7}, at{1, 8}), at{1, 7})
		equal(reduced(ctx, c, globalcomm.MinLoc[float64](), at{5, 0}, at{math.NaN(), 1}, at{1, 2}).Index, 1)
		return nil
	})
}

func TestBlockingFormsOfTheCollectives(t *testing.T) {
	run(t, sitesOf(2), func(ctx context.Context, c *globalcomm.Comm) error {
		me, ones, sum := c.Rank(), []int{1, 1}, globalcomm.Sum[int]()
		own, one, two := []int{10 + me}, make([]int, 1), make([]int, 2)
		expect := func(err error, got []int, byRank ...[]int) {
			ok(err)
			equalSlices(got, byRank[me])
			clear(got)
		}
		expect(globalcomm.Gather(ctx, c, own, two, 1), two, []int{0, 0}, []int{10, 11})
		expect(globalcomm.Gatherv(ctx, c, own, two, ones, 0), two, []int{10, 11}, []int{0, 0})
		expect(globalcomm.Allgather(ctx, c, own, two), two, []int{10, 11}, []int{10, 11})
		expect(globalcomm.Allgatherv(ctx, c, own, two, ones), two, []int{10, 11}, []int{10, 11})
		expect(globalcomm.Scatter(ctx, c, []int{me, 5}, one, 1), one, []int{1}, []int{5})
		expect(globalcomm.Scatterv(ctx, c, []int{me, 5}, one, ones, 0), one, []int{0}, []int{5})
		expect(globalcomm.Alltoall(ctx, c, []int{me, me + 5}, two), two, []int{0, 1}, []int{5, 6})
		expect(globalcomm.Alltoallv(ctx, c, []int{me, me + 5}, two, ones, ones), two, []int{0, 1}, []int{5, 6})
		expect(globalcomm.ReduceScatter(ctx, c, []int{me, 5}, one, ones, sum), one, []int{1}, []int{10})
		expect(globalcomm.Scan(ctx, c, own, one, sum), one, []int{10}, []int{21})
		expect(globalcomm.Exscan(ctx, c, own, one, sum), one, []int{0}, []int{10})
		expect(globalcomm.Bcast(ctx, c, own, 1), own, []int{11}, []int{11})
		return nil
	})
}

func TestCollectivesAdvanceInAnyWait(t *testing.T) {
	// Rank 2 heads its site, and waits for something else until rank 3 is through the barrier.
	runOnEachTransport(t, sitesOf(2, 2), func(ctx context.Context, world *globalcomm.Comm) error {
		barrier := world.Ibarrier()
		if world.Rank() == 2 {
			must(globalcomm.Recv(ctx, world, []byte{}, 3, 0))
		}
		must(barrier.Wait(ctx))
		if world.Rank() == 3 {
			return globalcomm.Send(ctx, world, []byte{}, 2, 0)
		}
		return nil
	})
}

func TestGoroutinesOfARankWorkAtOnce(t *testing.T) {
	runOnEachTransport(t, sitesOf(2, 2), func(ctx context.Context, world *globalcomm.Comm) error {
		var workers sync.WaitGroup
		for worker := range 4 {
			c := must(world.Dup(ctx))
			workers.Go(func() {
				for range 10 {
					c = must(c.Split(ctx, 0, -c.Rank()))
					got := []int{worker}
					status := must(globalcomm.Sendrecv(ctx, c, got, (c.Rank()+1)%4, worker, got, globalcomm.AnySource, globalcomm.AnyTag))
					equal(status, globalcomm.Status{Source: (c.Rank() + 3) % 4, Tag: worker, Count: 1})
					ok(globalcomm.Allreduce(ctx, c, got, got, globalcomm.Sum[int]()))
					equal(got[0], 4*worker)
				}
			})
		}
		workers.Wait()
		return nil
	})
}

func TestCommunicatorsDescribeTheirOwnSites(t *testing.T) {
	layout := sitesOf(2, 1, 2)
	layout.Speeds = []float64{1, 2, 3}
	layout.Shapes = map[[2]int]emulate.Shape{{0, 2}: {Delay: 7 * time.Millisecond, BytesPerSecond: 1e6}}
	run(t, layout, func(ctx context.Context, world *globalcomm.Comm) error {
		c := must(world.Split(ctx, []int{0, 0, globalcomm.Undefined, 0, 0}[world.Rank()], -world.Rank()))
		if c != nil {
			equal(fmt.Sprint(c.Sites(), c.SiteOf(0), c.Link(1, 0)), "[{site0 [2 3] 1 0} {site2 [0 1] 3 0}] 1 {7ms 1e+06}")
		}
		return nil
	})
}
