package globalcomm_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
)

// nodeRate is 100 Mbit/s.
const nodeRate = 12.5e6

func slowNodes(ranks ...int) testbed.Layout {
	layout := asNodes(sitesOf(ranks...))
	layout.NodeBytesPerSecond = nodeRate
	return layout
}

// timeOf returns how long a collective of n words takes, the second time, until its last rank is done.
func timeOf(t *testing.T, layout testbed.Layout, name string, n int) (took time.Duration) {
	run(t, layout, func(ctx context.Context, world *globalcomm.Comm) error {
		largeCall(ctx, world, name, n)
		start := together(ctx, world)
		largeCall(ctx, world, name, n)
		longest := []time.Duration{time.Since(start)}
		ok(globalcomm.Allreduce(ctx, world, longest, longest, globalcomm.Max[time.Duration]()))
		if world.Rank() == 0 {
			took = longest[0]
		}
		return nil
	})
	return took
}

func TestBcastToEightNodesTakesLittleLongerThanToTwo(t *testing.T) {
	for _, size := range []int{256 << 10, 1 << 20} {
		two, eight := timeOf(t, slowNodes(2), "bcast", size/8), timeOf(t, slowNodes(8), "bcast", size/8)
		ratio := eight.Seconds() / two.Seconds()
		if t.Logf("%d bytes: %v and %v, %.2f times", size, two, eight, ratio); ratio > 1.35 || two.Seconds() < float64(size)/nodeRate {
			t.Fail()
		}
	}
}

func TestBcastFromAnotherSiteSpreadsAsFastToEightNodes(t *testing.T) {
	to := func(nodes int) time.Duration {
		layout := slowNodes(2, nodes)
		layout.Shape.BytesPerSecond, layout.NoCompression = 0, true // so that the nodes' links are the limit
		return timeOf(t, layout, "bcast", 1<<17)
	}
	if two, eight := to(2), to(8); eight > two*135/100 {
		t.Errorf("%v to two nodes, and %v to eight", two, eight)
	}
}

func TestLargeCollectivesLoadEveryNodeAlike(t *testing.T) {
	const size = 1 << 20
	for _, c := range []struct {
		name  string
		words int
		limit float64 // in the time that one link takes for size; a tree needs 7
	}{
		{"reduce", size / 8, 2.2}, // to a root that is not the first rank
		{"allreduce", size / 8, 2.4},
		{"allgather", size / 8 / 8, 1},
	} {
		links := timeOf(t, slowNodes(8), c.name, c.words).Seconds() / (size / nodeRate)
		if t.Logf("%s: %.2f", c.name, links); links > c.limit {
			t.Errorf("that is over %v", c.limit)
		}
	}
}

// The sizes reach the binary tree, the chain and the ring, and the ranks a second and a third level of folding.
func TestPipelinedCollectivesOnManyNodes(t *testing.T) {
	for n, sites := range map[int][]int{4100: {10}, 6200: {3, 1, 2}, 9000: {4}} {
		run(t, asNodes(sitesOf(sites...)), func(ctx context.Context, world *globalcomm.Comm) error {
			eachCall(ctx, world, n, func(kind collective, c call) {
				if kind.perRank {
					c.n /= world.Size() / 2
				}
				if isPipelined[kind.name] {
					kind.start(c).check(ctx)
				}
			})
			return nil
		})
	}
	run(t, asNodes(sitesOf(67)), func(ctx context.Context, world *globalcomm.Comm) error {
		largeCall(ctx, world, "reduce", 4100)
		largeCall(ctx, world, "bcast", 4100)
		return nil
	})
}

var isPipelined = map[string]bool{"bcast": true, "reduce": true, "allreduce": true, "reduce-scatter": true, "allgather": true, "allgatherv": true}

func TestNodesThatDisagreeAboutAPipelineEndTheJob(t *testing.T) {
	const small, medium, large = 1, 4200, 16_000
	for _, name := range []string{"bcast", "reduce", "allreduce", "allgather"} {
		for _, sizes := range [][2]int{{small, large}, {large, small}, {medium, large}, {large, medium}} {
			for _, odd := range []int{0, 3} {
				t.Run(fmt.Sprint(name, sizes, odd), func(t *testing.T) {
					expectAborts(t, outcomes(t, asNodes(sitesOf(5)), func(ctx context.Context, c *globalcomm.Comm) error {
						n := sizes[0]
						if c.Rank() == odd {
							n = sizes[1]
						}
						if name == "allgather" {
							n /= c.Size()
						}
						largeCall(ctx, c, name, n)
						return c.Barrier(ctx)
					}), "differ in the collective, its root or its counts")
				})
			}
		}
	}
}
