package periodicity

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

var seeds = flag.Uint64("seeds", 8, "how many searches of each kind of noise to run")

func grid(bins, trials int) detect.Grid {
	return detect.Grid{Bins: bins, Resolution: 1e-4, Trials: dedisperse.Trials{Step: 1, Count: trials}}
}

// A train is a train of Gaussian pulses, sharpest at one trial.
type train struct {
	period, duty float64
	snr          float64 // that a matched filter would give, were the noise's mean known
	trial        int
	phase        float64
}

// observe returns series of unit noise, with the trains added.
func observe(g detect.Grid, seed uint64, trains ...train) [][]float32 {
	rng, series := rand.New(rand.NewPCG(seed, 0)), make([][]float32, g.Trials.Count)
	for trial := range series {
		series[trial] = make([]float32, g.Bins)
		for i := range series[trial] {
			series[trial][i] = float32(1000 + rng.NormFloat64())
		}
		for _, p := range trains {
			sharp := p.duty / 2.355
			sigma := sharp * math.Hypot(1, 1.5*float64(trial-p.trial))
			height := p.snr / math.Sqrt(float64(g.Bins)*sharp*math.SqrtPi) * sharp / sigma
			for i := range series[trial] {
				turns := (float64(i)+0.5)*g.Resolution/p.period - 0.3 - p.phase
				x := (turns - math.Round(turns)) / sigma
				series[trial][i] += float32(height * math.Exp(-x*x/2))
			}
		}
	}
	return series
}

// wander adds a random walk, and then with a bend the walk's own integral.
func wander(series []float32, seed uint64, step, bend float64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	var walk, integral float64
	for i := range series {
		walk += step * rng.NormFloat64()
		integral += bend * walk
		series[i] += float32(walk + integral)
	}
}

// alone is a crew of one.
type alone struct {
	searcher *Searcher
	series   [][]float32
}

func (a alone) Follow(_ context.Context, trials []int, leads []Lead) (folds []Fold, _ error) {
	for i, trial := range trials {
		folds = append(folds, a.searcher.Follow(leads[i], a.series[trial]))
	}
	return folds, nil
}

func (a alone) Strengths(_ context.Context, trials []int, filters []Filter) (snr [][]float64, _ error) {
	for _, trial := range trials {
		snr = append(snr, a.searcher.Strengths(filters, a.series[trial]))
	}
	return snr, nil
}

// search returns the candidates, of which it wants so many.
func search(t *testing.T, g detect.Grid, series [][]float32, birdies Birdies, want int) []Candidate {
	t.Helper()
	var peaks []Peak
	s := NewSearcher(g, birdies)
	for trial := range series {
		peaks = append(peaks, s.Peaks(trial, series[trial])...)
	}
	got, err := Candidates(t.Context(), g, peaks, alone{s, series})
	if err != nil || len(got) != want {
		for _, c := range got {
			t.Logf("DM %g, %g s, S/N %.1f, %.1f sigma", c.DM, c.Period, c.SNR, c.Sigma)
		}
		t.Fatalf("%d candidates, want %d; error %v", len(got), want, err)
	}
	return got
}

func (p train) check(t *testing.T, g detect.Grid, c Candidate, least float64) {
	t.Helper()
	drift := math.Abs(1/c.Period-1/p.period) * g.Duration() // in turns
	if c.DM != float64(p.trial) || drift > p.duty || c.SNR < least*p.snr || c.SNR > 1.1*p.snr+2 || c.Sigma < 3.5 || c.Interference != (p.trial == 0) {
		t.Errorf("got DM %g, %g s, S/N %.1f, %.1f sigma, interference %v; want %+v", c.DM, c.Period, c.SNR, c.Sigma, c.Interference, p)
	}
}

func TestEachPulsarGivesOneCandidate(t *testing.T) {
	g := grid(30001, 3)
	for name, trains := range map[string][]train{
		"weak":        {{0.0123, 0.05, 14, 1, 0}},
		"very bright": {{0.0123, 0.05, 1000, 0, 0}},
		"narrow":      {{0.0471, 0.005, 60, 2, 0}},
		"wide":        {{0.0089, 0.3, 30, 1, 0}},
		"fast":        {{0.001557, 0.08, 1200, 1, 0}},
		"slow":        {{0.253, 0.02, 80, 1, 0}},
		"two":         {{0.00576, 0.04, 300, 1, 0}, {0.0331, 0.03, 20, 2, 0}},
		"under hum":   {{0.0331, 0.03, 20, 2, 0}, {0.02, 0.2, 200, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, c := range search(t, g, observe(g, 1, trains...), Birdies{}, len(trains)) {
				trains[i].check(t, g, c, 0.65)
			}
		})
	}
}

func TestAPulsarThatDrownsTheNoiseKeepsItsPeriod(t *testing.T) {
	g := grid(16001, 1)
	for _, p := range []train{{0.0503, 0.01, 3000, 0, 0.87}, {0.127, 0.25, 1000, 0, 0.78}, {0.0171, 0.04, 20000, 0, 0.32}} {
		c := search(t, g, observe(g, 1, p), Birdies{}, 1)[0]
		if drift := math.Abs(1/c.Period-1/p.period) * g.Duration(); drift > p.duty/4 || c.SNR < 0.3*p.snr {
			t.Errorf("got %g s, S/N %.1f; want %+v", c.Period, c.SNR, p)
		}
	}
}

func TestAnInterpulseDoesNotHalveThePeriod(t *testing.T) {
	g, main := grid(30001, 2), train{0.0331, 0.03, 60, 1, 0}
	main.check(t, g, search(t, g, observe(g, 1, main, train{0.0331, 0.03, 36, 1, 0.5}), Birdies{}, 1)[0], 0.85)
}

func TestRedNoiseTakesLittleFromAPulsar(t *testing.T) {
	g, p := grid(30001, 2), train{0.0231, 0.03, 20, 1, 0}
	series := observe(g, 1, p)
	for _, s := range series {
		wander(s, 1, 0.02, 1e-3) // some 30 times the white noise in all
	}
	p.check(t, g, search(t, g, series, Birdies{}, 1)[0], 0.85)
}

func TestBirdiesAreIgnored(t *testing.T) {
	g, p := grid(30001, 2), train{0.0331, 0.03, 20, 1, 0}
	var birdies Birdies
	if err := birdies.Set("50"); err != nil {
		t.Fatal(err)
	}
	p.check(t, g, search(t, g, observe(g, 1, p, train{1 / 50.03, 0.1, 300, 0, 0}), birdies, 1)[0], 0.75)
}

func TestTheMainsAreOneCandidateAndMarked(t *testing.T) {
	g, dip := grid(30001, 1), train{1 / 59.95, 0.1, -40, 0, 0}
	if c := search(t, g, observe(g, 1, dip), Birdies{}, 1)[0]; !c.Interference || math.Abs(c.Period/dip.period-1) > 0.002 {
		t.Errorf("got %g s, interference %v", c.Period, c.Interference)
	}
}

func TestBirdiesAsAFlag(t *testing.T) {
	var b Birdies
	if err := b.Set("50 Hz, 16.7:0.5"); err != nil || b.String() != "50:0.1,16.7:0.5" {
		t.Errorf("got %v, %v", &b, err)
	}
	for _, text := range []string{"", "mains", "0", "-50", "NaN", "inf", "50:60", "50:1:2"} {
		if b.Set(text) == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestNoiseGivesNoCandidate(t *testing.T) {
	for name, spoil := range map[string]func(series []float32, seed uint64){
		"white":  func([]float32, uint64) {},
		"red":    func(s []float32, seed uint64) { wander(s, seed, 0.1, 0) },
		"redder": func(s []float32, seed uint64) { wander(s, seed, 0.1, 0.01) },
		"glitch": func(s []float32, _ uint64) { s[len(s)/2] += 500 },
		"gap":    func(s []float32, _ uint64) { clear(s[len(s)/3 : len(s)/2]) },
		"dead":   func(s []float32, _ uint64) { clear(s) },
		"chi-squared": func(s []float32, _ uint64) {
			for i, v := range s {
				s[i] = (v - 1000) * (v - 1000)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			alarms := 0
			for seed := range *seeds {
				g := grid(MinBins+int(seed%12*(seed%12)*131+seed%97), 1)
				series := observe(g, seed)
				spoil(series[0], seed)
				s := NewSearcher(g, Birdies{})
				got, _ := Candidates(t.Context(), g, s.Peaks(0, series[0]), alone{s, series}) // this crew never fails
				for _, c := range got {
					t.Logf("seed %d, %d bins: %g s, S/N %.1f, %.1f sigma", seed, g.Bins, c.Period, c.SNR, c.Sigma)
				}
				alarms += min(1, len(got))
			}
			if t.Logf("%d false alarms in %d", alarms, *seeds); alarms > int(3*detect.FalseAlarms*float64(*seeds)) {
				t.Fail()
			}
		})
	}
}

func BenchmarkPeaks(b *testing.B) {
	g := grid(156_000, 1)
	series, s := observe(g, 1)[0], NewSearcher(g, Birdies{})
	for b.Loop() {
		s.Peaks(0, series)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*g.Bins), "ns/bin")
}

func BenchmarkFollow(b *testing.B) {
	g, p := grid(156_000, 1), train{0.0331, 0.03, 20, 0, 0}
	series, s := observe(g, 1, p)[0], NewSearcher(g, Birdies{})
	for b.Loop() {
		s.Follow(Lead{Frequency: 1 / p.period}, series)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*g.Bins), "ns/bin")
}
