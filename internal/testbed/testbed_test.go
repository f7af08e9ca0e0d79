package testbed_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var wideArea = emulate.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 1e6}

func countRanks(ctx context.Context, world *globalcomm.Comm) error {
	count := make([]int64, 1)
	if err := globalcomm.Allreduce(ctx, world, []int64{1}, count, globalcomm.Sum[int64]()); err != nil {
		return err
	}
	if count[0] != int64(world.Size()) {
		return fmt.Errorf("counted %d of %d ranks", count[0], world.Size())
	}
	return nil
}

func TestJobsRunAtOnceInRealTime(t *testing.T) {
	bed := testbed.New(t, testbed.Layout{Ranks: []int{2, 1, 3}})
	var jobs sync.WaitGroup
	for range 3 {
		jobs.Go(func() {
			if err := bed.Run(t.Context(), countRanks); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
}

func TestProgramsAreToldTheLayout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far := emulate.Shape{Delay: 90 * time.Millisecond, BytesPerSecond: 5e5}
		bed := testbed.New(t, testbed.Layout{
			Ranks: []int{1, 2, 1}, Speeds: []float64{1, 3, 2},
			Shape: wideArea, Shapes: map[[2]int]emulate.Shape{{2, 0}: far},
		})
		err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
			got := fmt.Sprint(world.Sites(), world.Link(0, 1), world.Link(0, 2))
			if want := "[{site0 [0] 1 0} {site1 [1 2] 3 0} {site2 [3] 2 0}] {20ms 1e+06} {90ms 500000}"; got != want {
				return fmt.Errorf("told %s, want %s", got, want)
			}
			if world.Rank() != 0 && world.Rank() != 3 {
				return nil
			}
			return pingPong(ctx, world, 3, 2*far.Delay)
		})
		if err != nil {
			t.Error(err)
		}
	})
}

// pingPong has rank 0 check that a round trip to another rank takes at least so long.
func pingPong(ctx context.Context, world *globalcomm.Comm, other int, least time.Duration) error {
	start, ball := time.Now(), make([]byte, 1)
	if world.Rank() == other {
		_, err := globalcomm.Recv(ctx, world, ball, 0, 0)
		return errors.Join(err, globalcomm.Send(ctx, world, ball, 0, 0))
	}
	if err := globalcomm.Send(ctx, world, ball, other, 0); err != nil {
		return err
	}
	if _, err := globalcomm.Recv(ctx, world, ball, other, 0); err != nil {
		return err
	}
	if took := time.Since(start); took < least {
		return fmt.Errorf("a round trip took %v, want at least %v", took, least)
	}
	return nil
}

func TestJobWaitsOutACut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outage = 3 * time.Second
		bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1}, Shape: wideArea})
		err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
			if world.Rank() == 0 {
				bed.Cut(0, 1, outage)
			}
			return pingPong(ctx, world, 1, outage)
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func expectAbort(t *testing.T, err error, site int, cause string) {
	t.Helper()
	abort, ok := errors.AsType[*globalcomm.AbortError](err)
	if !ok || abort.Site != testbed.SiteName(site) || !strings.Contains(abort.Cause, cause) {
		t.Errorf("got %v, want an abort at site %d for %q", err, site, cause)
	}
}

func TestStoppedGatewayEndsTheJobEverywhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1, 1}, Shape: wideArea})
		for _, err := range bed.RunEach(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
			if world.Rank() == 1 {
				return bed.StopGateway(1)
			}
			return world.Barrier(ctx)
		}) {
			expectAbort(t, err, 1, "shut down")
		}
	})
}

func TestProgramThatNeverJoinsEndsTheJobEverywhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1, 1}, Shape: wideArea})
		for _, outcome := range bed.RunProgram(t.Context(), func(ctx context.Context, part *launch.Part) error {
			if part.Site == testbed.SiteName(2) {
				return nil
			}
			return launch.Ranks(countRanks)(ctx, part)
		}) {
			expectAbort(t, outcome.Err, 2, "without joining")
		}
		if err := bed.Run(t.Context(), countRanks); err != nil {
			t.Errorf("the next job: %v", err)
		}
	})
}
