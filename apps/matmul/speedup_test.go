package matmul

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// timed multiplies in virtual time, on real gateways. Each step takes as long as it would at its site's
// flops a second, and pause is called to spend that time.
func timed(t *testing.T, layout testbed.Layout, how job, flops []float64, pause func(bed *testbed.Bed, site int, d time.Duration)) (result *Result) {
	t.Helper()
	if testbed.RaceDetectorIsOn() {
		t.Skip("the race detector would take minutes over broadcasts long enough to time")
	}
	j := job{M: 700, K: 1536, N: 1536, Generated: true, Form: how.Form, Trials: how.Trials}
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, layout)
		err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
			site, p := world.SiteOf(world.Rank()), newProcessor[float32]()
			addProduct := p.addProduct
			p.stepRows, p.addProduct = 10, func(c, a, b gemm.Matrix[float32]) {
				addProduct(c, a, b)
				share := step[float32]{c, a, b}.flops() / j.flops(j.M)
				pause(bed, site, time.Duration(share/flops[site]*float64(time.Second)))
			}
			r, err := multiply(ctx, world, j, Request{}, p)
			if r != nil {
				result = r
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	return result
}

func sleep(_ *testbed.Bed, _ int, d time.Duration) { time.Sleep(d) }

// threeSites have the speeds 1 : 2 : 4, and links that would carry all of B in about 4 s.
func threeSites() testbed.Layout {
	shape := emulate.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 2.5e6}
	return testbed.Layout{Ranks: []int{1, 1, 1}, Speeds: []float64{1, 2, 4}, Shape: shape}
}

// takingSeconds returns speeds of 1 : 2 : 4 that together compute for so long.
func takingSeconds(s float64) []float64 { return []float64{1 / (7 * s), 2 / (7 * s), 4 / (7 * s)} }

func wantWithinATenth(t *testing.T, what string, measured, model float64) {
	t.Helper()
	t.Logf("%s: %.3f s against %.3f s, %+.1f%%", what, measured, model, 100*(measured/model-1))
	if !(math.Abs(measured/model-1) <= 0.1) {
		t.Errorf("%s is more than 10%% off", what)
	}
}

func TestOverlappedFormIsWithinATenthOfTheModels(t *testing.T) {
	for name, c := range map[string]struct {
		computing float64
		trials    bool
	}{"computing dominates": {10, false}, "links dominate": {0.4, false}, "links dominate, after trials": {0.4, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := timed(t, threeSites(), job{Trials: c.trials}, takingSeconds(c.computing), sleep)
			if !c.trials && result.TotalSeconds > 1.1*result.Seconds+1 {
				t.Errorf("a product of %.2f s took %.2f s in all", result.Seconds, result.TotalSeconds)
			}
			run := result.Runs[0]
			wantWithinATenth(t, "the paper's model", run.Seconds, run.PaperSeconds)
			wantWithinATenth(t, "the wide-area model", run.Seconds, run.ModelSeconds)
			if m := result.Models; math.Abs(m.CompRSF-1.75) > 0.01 || math.Abs(m.CompMf-1.75) > 0.01 || m.SeqMsg >= m.OverMsg {
				t.Errorf("the models are %+v", m)
			}
		})
	}
}

func TestLinksWithNoStatedFiguresGetOnlyAGlance(t *testing.T) {
	t.Parallel()
	layout := threeSites()
	layout.Shapes = map[[2]int]emulate.Shape{{1, 2}: {BytesPerSecond: layout.Shape.BytesPerSecond}}
	result := timed(t, layout, job{}, takingSeconds(0.4), sleep)
	if rate := result.Sites[2].MbitPerSecond; rate < 10 || rate > 50 || result.TotalSeconds > 1.1*result.Seconds+1 {
		t.Errorf("broadcasts of about 40 Mbit/s are put at %.1f, and a product of %.2f s took %.2f s in all", rate, result.Seconds, result.TotalSeconds)
	}
}

func TestWideAreaModelHoldsWhereThePapersCannot(t *testing.T) {
	t.Parallel()
	layout := threeSites()
	layout.Speeds = nil // the shares are equal, though the speeds are not
	layout.Shapes = map[[2]int]emulate.Shape{{0, 2}: {Delay: 60 * time.Millisecond, BytesPerSecond: layout.Shape.BytesPerSecond / 4}}
	run := timed(t, layout, job{}, takingSeconds(4), sleep).Runs[0]
	wantWithinATenth(t, "the wide-area model", run.Seconds, run.ModelSeconds)
	if run.Seconds < 1.3*run.PaperSeconds {
		t.Errorf("the paper's model gives %.2f s, and the run took only %.2f s", run.PaperSeconds, run.Seconds)
	}
}

func TestBothFormsShowWhetherSitesOverlap(t *testing.T) {
	t.Parallel()
	result := timed(t, threeSites(), job{Form: Both, Trials: true}, takingSeconds(3), sleep)
	for _, run := range result.Runs {
		wantWithinATenth(t, run.Form, run.Seconds, run.PaperSeconds)
	}
	for _, site := range result.Sites {
		if !site.Overlaps() {
			t.Errorf("%s does not overlap: %+v", site.Name, site.Runs)
		}
	}
}

func TestASiteThatIsDeafWhileItComputesDoesNotOverlap(t *testing.T) {
	t.Parallel()
	const deaf = 0
	result := timed(t, threeSites(), job{Form: Both, Trials: true}, takingSeconds(3), func(bed *testbed.Bed, site int, d time.Duration) {
		if site == deaf {
			bed.Cut(deaf, 1, d)
			bed.Cut(deaf, 2, d)
		}
		time.Sleep(d)
	})
	if site := result.Sites[deaf]; site.Overlap == nil || site.Overlaps() {
		t.Errorf("the verdict is not no: %+v", site.Runs)
	}
}
