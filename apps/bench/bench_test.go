package bench_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/bench"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var link = emulate.Shape{Delay: 10 * time.Millisecond, BytesPerSecond: 20e6 / 8}

// measure runs a benchmark on two sites and returns rank 0's result.
func measure[R any](t *testing.T, shape emulate.Shape, ranks []int, run func(context.Context, *globalcomm.Comm) (*R, error)) (result *R) {
	t.Helper()
	err := testbed.New(t, testbed.Layout{Ranks: ranks, Shape: shape}).Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
		r, err := run(ctx, world)
		if world.Rank() == 0 {
			result = r
		} else if r != nil {
			t.Errorf("rank %d got a result too", world.Rank())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Ops sleeps in the kernel, so this runs in real time and sets no upper bound.
func TestOpsRunsAndChecksEveryOperation(t *testing.T) {
	r := measure(t, emulate.Shape{Delay: link.Delay}, []int{1, 2}, func(ctx context.Context, world *globalcomm.Comm) (*bench.OpsResult, error) {
		return bench.Ops(ctx, world, "", 1)
	})
	const want = "send-8B send-256KiB overlap-1MiB barrier allreduce-8B allreduce-1MiB bcast-1MiB allgather-32KiB alltoall-1KiB"
	if got := strings.Join(r.Names, " "); got != want {
		t.Errorf("ran %s", got)
	}
	for _, name := range r.Names {
		if r.Milliseconds[name] <= 0 {
			t.Errorf("%s took %v ms", name, r.Milliseconds[name])
		}
	}
}

func TestStreamMeasuresTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := measure(t, link, []int{1, 1}, func(ctx context.Context, world *globalcomm.Comm) (*bench.StreamResult, error) {
			return bench.Stream(ctx, world, 4*time.Second)
		})
		// Above 20, the data would have been compressed.
		if r.MbitPerSecond < 15 || r.MbitPerSecond > 20 {
			t.Errorf("got %+v", r)
		}
	})
}

func TestLatencyMeasuresTheRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := measure(t, link, []int{2, 2}, func(ctx context.Context, world *globalcomm.Comm) (*bench.LatencyResult, error) {
			return bench.Latency(ctx, world, 8, 3*time.Second, true)
		})
		if r.Median < 20 || r.Median > 35 || r.MbitPerSecond < 10 {
			t.Errorf("got %+v", r)
		}
	})
}

func TestSmallMessagesTakeLittleFraming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := measure(t, link, []int{64, 64}, func(ctx context.Context, world *globalcomm.Comm) (*bench.RateResult, error) {
			return bench.Rate(ctx, world, 100)
		})
		if r.Senders != 64 || r.FramingBytes < 1 || r.FramingBytes > 12 {
			t.Errorf("got %+v", r)
		}
	})
}
