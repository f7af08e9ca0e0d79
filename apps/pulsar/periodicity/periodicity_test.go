package periodicity

import (
	"math"
	"math/rand/v2"
	"testing"
)

// A train is a train of Gaussian pulses, sharpest at one trial.
type train struct {
	period, duty float64
	snr          float64 // that a matched filter would give
	trial        int
}

// observe returns series of unit noise, with the trains added.
func observe(g Grid, seed uint64, trains ...train) [][]float32 {
	rng, series := rand.New(rand.NewPCG(seed, 0)), make([][]float32, g.Trials)
	for trial := range series {
		series[trial] = make([]float32, g.Bins)
		for i := range series[trial] {
			v := 1000 + rng.NormFloat64()
			for _, p := range trains {
				sharp := p.duty / 2.355
				sigma := sharp * math.Hypot(1, 1.5*float64(trial-p.trial))
				height := p.snr / math.Sqrt(float64(g.Bins)*sharp*math.SqrtPi) * sharp / sigma
				x := math.Remainder((float64(i)+0.5)*g.Resolution/p.period-0.3, 1) / sigma
				v += height * math.Exp(-x*x/2)
			}
			series[trial][i] = float32(v)
		}
	}
	return series
}

func search(g Grid, series [][]float32) []Candidate {
	var peaks []Peak
	s := NewSearcher(g)
	for trial := range series {
		peaks = append(peaks, s.Peaks(trial, series[trial])...)
	}
	return Candidates(g, series, peaks, func(trial int) float64 { return float64(trial) })
}

func TestEachPulsarGivesOneCandidate(t *testing.T) {
	g := Grid{Bins: 30001, Resolution: 1e-4, Trials: 3}
	for name, trains := range map[string][]train{
		"weak":        {{0.0123, 0.05, 14, 1}},
		"very bright": {{0.0123, 0.05, 1000, 0}},
		"narrow":      {{0.0471, 0.005, 60, 2}},
		"wide":        {{0.0089, 0.3, 30, 1}},
		"fast":        {{0.001557, 0.08, 1200, 1}},
		"slow":        {{0.253, 0.02, 80, 1}},
		"two":         {{0.00576, 0.04, 300, 0}, {0.0331, 0.03, 20, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			got := search(g, observe(g, 1, trains...))
			if len(got) != len(trains) {
				for _, c := range got {
					t.Logf("DM %g, %g s, S/N %.1f", c.DM, c.Period, c.SNR)
				}
				t.Fatalf("%d candidates, want %d", len(got), len(trains))
			}
			for i, want := range trains {
				c := got[i]
				drift := math.Abs(1/c.Period-1/want.period) * g.Duration() // in turns
				if c.DM != float64(want.trial) || drift > want.duty || c.SNR < 0.65*want.snr || c.SNR > 1.1*want.snr+2 {
					t.Errorf("got DM %g, %g s, S/N %.1f; want %+v", c.DM, c.Period, c.SNR, want)
				}
			}
		})
	}
}

func TestNoiseGivesNoCandidate(t *testing.T) {
	for seed := range uint64(40) {
		g := Grid{Bins: 1 + int(seed*seed*12), Resolution: 1e-4, Trials: 4}
		series := observe(g, seed)
		// A drifting gain, a glitch and a dead receiver are no pulsars either.
		var drift float32
		for i, v := range series[0] {
			drift += 0.02 * (v - 1000)
			series[1][i] += drift
		}
		series[2][g.Bins/2] += 500
		clear(series[3])
		for _, c := range search(g, series) {
			t.Errorf("seed %d: DM %g, %g s, S/N %.1f", seed, c.DM, c.Period, c.SNR)
		}
	}
}

func BenchmarkPeaks(b *testing.B) {
	g := Grid{Bins: 1 << 17, Resolution: 1e-4, Trials: 1}
	series, s := observe(g, 1)[0], NewSearcher(g)
	for b.Loop() {
		s.Peaks(0, series)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*g.Bins), "ns/bin")
}
