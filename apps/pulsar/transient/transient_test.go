package transient

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

var seeds = flag.Uint64("seeds", 8, "how many searches of each kind of noise to run")

// grid smears a pulse by 3 bins for each trial that it is off.
func grid(bins, trials int) detect.Grid {
	return detect.Grid{Bins: bins, Resolution: 1e-3, Sweep: 3e-3, Trials: dedisperse.Trials{Step: 1, Count: trials}}
}

// A burst is a square pulse.
type burst struct {
	start, width, trial int
	snr                 float64
}

// observe returns series of unit noise, with the bursts added.
func observe(g detect.Grid, seed uint64, bursts ...burst) [][]float32 {
	rng, series := rand.New(rand.NewPCG(seed, 0)), make([][]float32, g.Trials.Count)
	for trial := range series {
		series[trial] = make([]float32, g.Bins)
		for i := range series[trial] {
			series[trial][i] = float32(1000 + rng.NormFloat64())
		}
		for _, b := range bursts {
			smear := 3 * (b.trial - trial)
			first, last := min(smear, 0), max(smear, 0)
			for shift := first; shift <= last; shift++ {
				for i := max(0, b.start+shift); i < min(g.Bins, b.start+shift+b.width); i++ {
					series[trial][i] += float32(b.snr / math.Sqrt(float64(b.width)) / float64(last-first+1))
				}
			}
		}
	}
	return series
}

func search(g detect.Grid, series [][]float32, first int) []Pulse {
	var events []Event
	s := NewSearcher(g)
	for trial := range series {
		events = append(events, s.Events(trial, series[trial], first)...)
	}
	return Merge(g, events)
}

func TestEachBurstGivesOnePulse(t *testing.T) {
	g := grid(40_000, 5)
	for name, bursts := range map[string][]burst{
		"one bin":               {{20_000, 1, 2, 12}},
		"very bright":           {{20_000, 2, 2, 5000}},
		"bright and wide":       {{9_000, 192, 3, 2000}},
		"at the ends":           {{0, 2, 1, 30}, {39_997, 3, 4, 20}},
		"close":                 {{7_000, 3, 2, 60}, {7_030, 4, 2, 15}},
		"and then interference": {{7_000, 6, 3, 25}, {30_000, 2, 0, 100}},
	} {
		t.Run(name, func(t *testing.T) {
			series := observe(g, 1, bursts...)
			got := search(g, series, 0)
			if len(got) != len(bursts) {
				t.Fatalf("got %+v", got)
			}
			for i, b := range bursts {
				p, width := got[i], float64(b.width)*g.Resolution
				late := p.Time - float64(b.start)*g.Resolution - width/2
				if math.Abs(p.DM-float64(b.trial))*g.Sweep > width/4 || math.Abs(late) > width/4 ||
					math.Abs(p.SNR/b.snr-1) > 0.2 || p.Sigma < 3.5 || p.Sigma > p.SNR || p.Interference != (b.trial == 0) {
					t.Errorf("got %+v, want %+v", p, b)
				}
				for _, at := range p.View(g, series).ByDM {
					if at.DM == p.DM && math.Abs(at.SNR/p.SNR-1) > 0.1 {
						t.Errorf("the view of %+v shows S/N %.1f", p, at.SNR)
					}
				}
			}
		})
	}
}

func TestABrightPulsarGivesItsStrongestPulses(t *testing.T) {
	g := grid(30_000, 2)
	var bursts []burst
	for start := 50; start < g.Bins; start += 100 {
		bursts = append(bursts, burst{start, 8, 1, 20 + 60*float64(start)/float64(g.Bins)})
	}
	got := search(g, observe(g, 1, bursts...), 0)
	if len(got) != MaxPulses || got[0].SNR < 65 || got[0].Time < 0.8*g.Duration() {
		t.Fatalf("%d pulses, the first %+v", len(got), got[:min(1, len(got))])
	}
}

func TestABrightWidePulseGetsItsOwnDM(t *testing.T) {
	g := grid(12_000, 9)
	for seed := range uint64(3) {
		// Three squares within each other make a pulse with wings.
		series := observe(g, seed, burst{5_960, 80, 4, 200}, burst{5_930, 140, 4, 200}, burst{5_890, 220, 4, 100})
		if got := search(g, series, 0); len(got) != 1 || math.Abs(got[0].DM-4) > 1 {
			t.Errorf("seed %d: got %+v", seed, got)
		}
	}
}

func TestASearchCanResume(t *testing.T) {
	g := grid(60_000, 3)
	series := observe(g, 1, burst{50_000, 4, 1, 40}, burst{59_900, 4, 1, 20})
	if whole, rest := search(g, series, 0), search(g, series, 59_800); len(whole) != 2 || len(rest) != 1 || !rest[0].Same(g, whole[1]) || rest[0].Same(g, whole[0]) {
		t.Errorf("got %+v, and then %+v", whole, rest)
	}
}

func TestNoiseGivesNoPulse(t *testing.T) {
	power := func(values int) func([]float32, *rand.Rand) {
		return func(s []float32, rng *rand.Rand) {
			clear(s)
			for i := range len(s) * values {
				s[i/values] += float32(rng.ExpFloat64())
			}
		}
	}
	for name, noise := range map[string]struct {
		skew  float64
		spoil func([]float32, *rand.Rand)
	}{
		"white":               {0, func([]float32, *rand.Rand) {}},
		"power of 1":          {2, power(1)},
		"power of 4":          {1, power(4)},
		"power of 4, unknown": {0, power(4)},
		"dead":                {0, func(s []float32, _ *rand.Rand) { clear(s) }},
		"gap":                 {0, func(s []float32, _ *rand.Rand) { clear(s[len(s)/3 : len(s)*3/4]) }},
		"red": {0, func(s []float32, rng *rand.Rand) {
			var walk float32
			for i := range s {
				walk += 0.1 * float32(rng.NormFloat64())
				s[i] += walk
			}
		}},
		"louder for a while": {0, func(s []float32, _ *rand.Rand) {
			for i := range s[:len(s)/4] {
				s[i] += s[i] - 1000
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			alarms := 0
			for seed := range *seeds {
				g := grid(MinBins+int(seed%12*(seed%12)*171+seed%97), 1)
				g.Skew = noise.skew
				series := observe(g, seed)
				noise.spoil(series[0], rand.New(rand.NewPCG(seed, 1)))
				if got := search(g, series, 0); len(got) > 0 {
					t.Logf("seed %d, %d bins: %+v", seed, g.Bins, got[0].event)
					alarms++
				}
			}
			allowed := 3 * detect.FalseAlarms
			if name == "louder for a while" {
				allowed = 0.01 // the noise cannot be measured on a very short while
			}
			if t.Logf("%d false alarms in %d", alarms, *seeds); alarms > int(allowed*float64(*seeds)) {
				t.Fail()
			}
		})
	}
}

func BenchmarkEvents(b *testing.B) {
	g := grid(156_000, 1)
	series, s := observe(g, 1)[0], NewSearcher(g)
	for b.Loop() {
		s.Events(0, series, 0)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*g.Bins), "ns/bin")
}
