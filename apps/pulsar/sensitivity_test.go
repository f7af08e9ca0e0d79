package pulsar

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
	"github.com/farspan-hpc/farspan/internal/testbed"
)

var seeds = flag.Uint64("seeds", map[bool]uint64{false: 16, true: 2}[testbed.RaceDetectorIsOn()], "how many observations of each kind to simulate")

// idealSNR is the radiometer equation for a filter matched to the Gaussian pulse. It takes the
// noise's mean as known; a search must find that, which costs 4% at a duty cycle of 5%.
func idealSNR(o simulate.Observation) float64 {
	sigma := o.Pulsar.Duty / math.Sqrt(8*math.Ln2)
	return o.Pulsar.Brightness * math.Sqrt(float64(o.Samples())*float64(o.Format.Polarisations)*sigma*math.SqrtPi)
}

func TestAWeakPulsarKeepsItsSNRInBothSidebands(t *testing.T) {
	for _, sideband := range []float64{1, -1} {
		o := small()
		o.Format.Bandwidth *= sideband
		o.Pulsar.Brightness *= 15 / idealSNR(o)
		var sum, squares float64
		for o.Seed = range *seeds {
			got := search(t, alone(1), request(t, o))
			if len(got.Candidates) != 1 || math.Abs(got.Candidates[0].Period/o.Pulsar.Period-1) > 1e-3 {
				t.Fatalf("%g MHz, seed %d: %d candidates", o.Format.Bandwidth, o.Seed, len(got.Candidates))
			}
			share := got.Candidates[0].SNR / idealSNR(o)
			sum, squares = sum+share, squares+share*share
		}
		// Noise alone moves one observation's S/N by 1, which is 7%, so a few of them can show only a gross loss.
		n, least := float64(*seeds), 0.9
		if n < 16 {
			least = 0.8
		}
		if t.Logf("%g MHz: %.3f of the ideal S/N, scattered by %.3f", o.Format.Bandwidth, sum/n, math.Sqrt(squares/n-sum*sum/n/n)); sum/n < least {
			t.Fail()
		}
	}
}

// The power of one complex sample is as far from Gaussian as the noise gets.
func TestNoiseGivesNothingAtAnyResolution(t *testing.T) {
	o := small()
	o.Pulsar.Brightness, o.Format.Polarisations, o.Duration = 0, 1, 300*time.Millisecond
	for o.Seed = range *seeds / 2 {
		req := request(t, o)
		for _, req.Resolution = range []time.Duration{4 * time.Microsecond, 12 * time.Microsecond, 0, time.Millisecond} {
			if got := search(t, alone(1), req); len(got.Candidates)+len(got.Pulses) > 0 {
				t.Errorf("seed %d, bins of %v: %d candidates, and pulses %+v", o.Seed, req.Resolution, len(got.Candidates), got.Pulses)
			}
		}
	}
}

func TestFindingsDoNotDependOnTheCrew(t *testing.T) {
	o := small()
	o.Pulsar.Period, o.Pulsar.Duty, o.Pulsar.Brightness = 0.0431, 0.02, 3
	req := request(t, o)
	req.Trials = dedisperse.Trials{From: 10, Step: 1, Count: 5}
	want, got := search(t, alone(1), req), search(t, alone(3), req)
	if len(want.Candidates) != 1 || len(want.Pulses) != 18 {
		t.Errorf("%d candidates and %d pulses, of 18 turns", len(want.Candidates), len(want.Pulses))
	}
	if !reflect.DeepEqual(got.Candidates, want.Candidates) || !reflect.DeepEqual(got.Pulses, want.Pulses) {
		t.Error("three ranks find something else than one")
	}
}

// BenchmarkFind searches and folds series like the demo's, on one rank.
func BenchmarkFind(b *testing.B) {
	const trials, bins = 25, 156_000
	plan, err := dedisperse.NewPlan(small().Format, 16*bins, dedisperse.Trials{Step: 0.01, Count: trials}, 0)
	if err != nil {
		b.Fatal(err)
	}
	for _, height := range []float32{0, 0.3, 10} {
		series, rng := make(Series, trials), rand.New(rand.NewPCG(1, 0))
		for trial := range series {
			series[trial] = make([]float32, plan.Bins)
			for i := range series[trial] {
				if series[trial][i] = float32(rng.NormFloat64()); i%90 < 4 {
					series[trial][i] += height
				}
			}
		}
		b.Run(fmt.Sprint("pulses of ", height), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := (&crew{analyst: newAnalyst(plan, periodicity.Birdies{}), series: series}).find(b.Context(), 0); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*trials*bins), "ns/bin")
		})
	}
}
