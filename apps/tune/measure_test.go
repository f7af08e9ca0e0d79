package tune

import (
	"context"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// On virtual time a slowed rank's work takes a multiple of its CPU time, however busy the machine is.
func TestCalibrateFindsTheActualSpeeds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives a thread's CPU time")
	}
	layout := testbed.Layout{Ranks: []int{2, 1, 1}, Speeds: []float64{900, 900, 900}}
	for i, speed := range actualSpeeds {
		layout.ActualSpeeds = append(layout.ActualSpeeds, launch.ActualSpeed{Site: testbed.SiteName(i), Speed: speed})
	}
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, layout)
		for range 3 { // cores differ, and share their caches with other work; a fault would spoil every try
			var got [4][]Site
			err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) (err error) {
				got[world.Rank()], err = Calibrate(ctx, world, 300*time.Millisecond)
				return err
			})
			if err != nil || slices.ContainsFunc(got[1:], func(other []Site) bool { return !slices.Equal(other, got[0]) }) {
				t.Fatalf("got %+v, %v", got, err)
			}
			t.Logf("%+v", got[0])
			if slices.EqualFunc(got[0], []float64{450, 900, 1800}, func(s Site, want float64) bool { return math.Abs(s.Speed/want-1) <= 0.3 }) {
				return
			}
		}
		t.Error("the speeds are never near 450, 900 and 1800")
	})
}

// The job is told one link, and finds another.
func TestMeasureLinksChangesOnlyWhatIsWrong(t *testing.T) {
	const ms = time.Millisecond
	told := emulate.Shape{Delay: 20 * ms, BytesPerSecond: 2e5}
	actuals := []emulate.Shape{{Delay: 5 * ms, BytesPerSecond: 2e5}}
	if !testbed.RaceDetectorIsOn() {
		actuals = append(actuals, emulate.Shape{Delay: 20 * ms, BytesPerSecond: 4e5})
	}
	for _, actual := range actuals {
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
