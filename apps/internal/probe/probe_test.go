package probe

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

const mbit = 125e3 // in bytes

func shape(milliseconds int, megabits, loss float64) emulate.Shape {
	return emulate.Shape{Delay: time.Duration(milliseconds) * time.Millisecond, BytesPerSecond: megabits * mbit, Loss: loss}
}

// skipUnderRace is for a test that adds figures but no concurrency, where every packet is ten times as dear.
func skipUnderRace(t *testing.T) {
	if testbed.RaceDetectorIsOn() {
		t.Skip("it runs without the race detector")
	}
}

func checkPath(t *testing.T, got Path, want emulate.Shape, tolerance float64) {
	t.Helper()
	latency, rate := got.Latency.Seconds()/want.Delay.Seconds(), got.BytesPerSecond/want.BytesPerSecond
	t.Logf("latency %.3f and rate %.3f of the emulator's", latency, rate)
	if math.Abs(latency-1) > tolerance || math.Abs(rate-1) > tolerance {
		t.Errorf("measured %v and %.4g Mbit/s on %v and %.4g Mbit/s", got.Latency, got.BytesPerSecond/mbit, want.Delay, want.BytesPerSecond/mbit)
	}
}

// measurePair probes a link on virtual time, while a second rank at each site stays out of it.
func measurePair(t *testing.T, link emulate.Shape, effort Effort) (path Path, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		var paths [4]Path
		bed := testbed.New(t, testbed.Layout{Ranks: []int{2, 2}, Shape: link})
		err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) (err error) {
			start := time.Now()
			if rank := world.Rank(); rank == 1 || rank == 2 {
				paths[rank], err = Pair(ctx, world, 2, 1, 7, effort)
			}
			if world.Rank() == 1 {
				took = time.Since(start)
			}
			return err
		})
		if path = paths[1]; err != nil || path != paths[2] {
			t.Fatalf("the two ends got %+v and %+v, and %v", path, paths[2], err)
		}
	})
	return path, took
}

func TestThoroughIsWithinATenthOfTheEmulator(t *testing.T) {
	skipUnderRace(t)
	for _, link := range []emulate.Shape{
		shape(1, 1.6, 0), shape(78, 1.6, 0.01), shape(150, 1.6, 0), shape(20, 6.4, 0.001), shape(40, 10, 0.001),
		shape(5, 50, 0.01), shape(45, 100, 0.001), shape(1, 500, 0), shape(100, 500, 0),
	} {
		t.Run(fmt.Sprintf("%v,%gMbit,%g", link.Delay, link.BytesPerSecond/mbit, link.Loss), func(t *testing.T) {
			path, took := measurePair(t, link, Thorough)
			checkPath(t, path, link, 0.1)
			if limit := 10*time.Second + 220*link.Delay; took > limit {
				t.Errorf("it took %v, more than %v", took, limit)
			}
		})
	}
}

// Its gateway would take two minutes' worth of noise at once.
func TestAVerySlowLinkIsNotFlooded(t *testing.T) {
	skipUnderRace(t)
	link := shape(300, 0.256, 0)
	path, took := measurePair(t, link, Thorough)
	if checkPath(t, path, link, 0.2); took > 80*time.Second {
		t.Errorf("it took %v", took)
	}
}

func TestQuickIsRoughAndShort(t *testing.T) {
	for _, link := range []emulate.Shape{shape(78, 1.6, 0), shape(2, 10, 0)} {
		path, took := measurePair(t, link, Quick)
		checkPath(t, path, link, 0.25)
		if limit := 2*time.Second + 60*link.Delay; took > limit {
			t.Errorf("it took %v on %+v, more than %v", took, link, limit)
		}
	}
}

// survey returns what every rank got.
func survey(t *testing.T, layout testbed.Layout, s Survey) (results []Result) {
	synctest.Test(t, func(t *testing.T) {
		byRank := make([][]Result, 16)
		err := testbed.New(t, layout).Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) (err error) {
			if byRank[world.Rank()], err = s.Run(ctx, world); err != nil {
				return err
			}
			if err := world.Barrier(ctx); err != nil || slices.Equal(byRank[world.Rank()], byRank[0]) {
				return err
			}
			return fmt.Errorf("got %v, but rank 0 got %v", byRank[world.Rank()], byRank[0])
		})
		if results = byRank[0]; err != nil {
			t.Fatal(err)
		}
	})
	return results
}

func TestSurveyMeasuresEveryLink(t *testing.T) {
	skipUnderRace(t)
	shapes := map[[2]int]emulate.Shape{{0, 1}: shape(5, 2, 0), {0, 2}: shape(30, 1.6, 0), {1, 2}: shape(12, 3, 0)}
	results := survey(t, testbed.Layout{Ranks: []int{2, 1, 2}, Shapes: shapes}, Survey{Effort: Thorough})
	if len(results) != len(shapes) {
		t.Fatalf("got %v", results)
	}
	for _, r := range results {
		checkPath(t, r.Path, shapes[r.Sites], 0.1)
	}
}

func TestSurveyGivesTheSlowerDirection(t *testing.T) {
	skipUnderRace(t)
	for slow := range 2 {
		results := survey(t, testbed.Layout{Ranks: []int{1, 1}, Shape: shape(10, 2, 0), Tune: func(c *gateway.Config) {
			if c.Site == testbed.SiteName(slow) {
				c.MaxRate = mbit
			}
		}}, Survey{Effort: Thorough})
		if got := results[0].Goodput / mbit; math.Abs(got-1) > 0.1 {
			t.Errorf("site %d may send 1 Mbit/s, but the link has %.3g", slow, got)
		}
	}
}

func TestSurveyOutOfTimeHasMeasuredTheUnknownLink(t *testing.T) {
	unknown := [2]int{1, 3}
	layout := testbed.Layout{Ranks: []int{1, 2, 1, 1}, Shape: shape(5, 0.5, 0), Shapes: map[[2]int]emulate.Shape{unknown: shape(0, 0.5, 0)}}
	results := survey(t, layout, Survey{Effort: Quick, Limit: time.Millisecond})
	if len(results) != 2 || results[0].Sites != [2]int{0, 2} || results[1].Sites != unknown {
		t.Errorf("got %v, and wanted only the round with %v", results, unknown)
	}
}

func TestTournamentPairsEveryoneOnceAndNobodyTwiceInARound(t *testing.T) {
	for n := 1; n <= 17; n++ {
		rounds, met := tournament(n), make(map[[2]int]int)
		for _, pairs := range rounds {
			busy := make(map[int]bool)
			for _, p := range pairs {
				if met[p]++; met[p] > 1 || p[0] >= p[1] || p[1] >= n || busy[p[0]] || busy[p[1]] {
					t.Fatalf("%v in %v", p, rounds)
				}
				busy[p[0]], busy[p[1]] = true, true
			}
		}
		if len(met) != n*(n-1)/2 || len(rounds) > n {
			t.Errorf("%d players have %v", n, rounds)
		}
	}
}

func TestSteadyRateSeesThroughStalls(t *testing.T) {
	var arrivals []arrival
	for i := range 100 {
		at := time.Duration(i) * time.Millisecond
		if i < 20 || i > 45 && i < 60 { // held up until the end of the stall
			at = time.Duration(20+40*(i/45)) * time.Millisecond
		}
		arrivals = append(arrivals, arrival{at, int64(i) * 1000})
	}
	if got := steadyRate(arrivals); math.Abs(got/1e6-1) > 1e-9 {
		t.Errorf("got %g bytes a second, not 1e6", got)
	}
}
