package tune

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

func TestCalibrateGivesEveryRankTheSameSpeeds(t *testing.T) {
	var got [3][]Site
	err := testbed.New(t, testbed.Layout{Ranks: []int{2, 1}, Speeds: []float64{900, 900}}).Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) (err error) {
		got[world.Rank()], err = Calibrate(ctx, world, 20*time.Millisecond)
		return err
	})
	if err != nil || !slices.Equal(got[0], got[1]) || !slices.Equal(got[0], got[2]) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if a, b := got[0][0], got[0][1]; a.Ranks != 2 || max(a.Speed, b.Speed) != 900 || !near(a.Speed/b.Speed, a.Rate/b.Rate) {
		t.Errorf("got %+v and %+v", a, b)
	}
}

// The job is told one link, and finds another.
func TestMeasureLinksChangesOnlyWhatIsWrong(t *testing.T) {
	const ms = time.Millisecond
	told := emulate.Shape{Delay: 20 * ms, BytesPerSecond: 2e5}
	for _, actual := range []emulate.Shape{told, {Delay: 20 * ms, BytesPerSecond: 4e5}, {Delay: 5 * ms, BytesPerSecond: 2e5}} {
		synctest.Test(t, func(t *testing.T) {
			bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1}, Shape: told})
			bed.Shape(0, 1, actual)
			var got [2][]Link
			err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) (err error) {
				got[world.Rank()], err = MeasureLinks(ctx, world, LinkOptions{})
				return err
			})
			if err != nil || len(got[0]) != 1 || !slices.Equal(got[0], got[1]) {
				t.Fatalf("got %+v, %v", got, err)
			}
			link := got[0][0]
			want := link.Measured
			if actual.Delay == told.Delay {
				want.Latency = told.Delay
			}
			if actual.BytesPerSecond == told.BytesPerSecond {
				want.BytesPerSecond = told.BytesPerSecond
			}
			if link.Figures != want {
				t.Errorf("on %+v got %+v", actual, link)
			}
		})
	}
}
