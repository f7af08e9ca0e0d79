package periodicity

import (
	"cmp"
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// A sieve hands out the strongest peaks that are not echoes of stronger ones.
//
// One pulsar raises every sum that touches any of its harmonics, at every DM
// near its own. So a peak passes only if it is still significant without the
// power that the signals already found account for.
type sieve struct {
	grid      detect.Grid
	threshold float64
	peaks     []Peak // strongest first
	found     []signal
}

type signal struct {
	frequency float64                    // Hz
	power     func(harmonic int) float32 // over the noise; the first is 1
}

// listed returns a signal whose harmonics, beyond those given, are as strong as the last.
func listed(frequency float64, powers []float32) signal {
	return signal{frequency, func(harmonic int) float32 { return powers[min(harmonic, len(powers))-1] }}
}

func (p Peak) signal() signal { return listed(p.Frequency, p.Power[:p.Harmonics]) }

func bySurprise(a, b Peak) int { return cmp.Compare(b.Surprise, a.Surprise) }

// newSieve takes peaks over.
func newSieve(g detect.Grid, peaks []Peak) *sieve {
	slices.SortStableFunc(peaks, bySurprise)
	return &sieve{grid: g, threshold: detect.Threshold(tries(g)), peaks: peaks}
}

// next removes and returns up to n peaks that neither the signals found nor each other explain.
// Those that only they explain stay, since a peak's frequency may prove not to be its signal's.
func (s *sieve) next(n int, behind func(Peak) signal) (next []Peak) {
	var tentative []signal
	s.peaks = slices.DeleteFunc(s.peaks, func(p Peak) bool {
		if len(next) == n {
			return false
		}
		if !s.passes(p, s.found) {
			return true
		}
		if len(next) > 0 && !s.passes(p, tentative) {
			return false
		}
		next, tentative = append(next, p), append(tentative, behind(p))
		return true
	})
	return next
}

func (s *sieve) passes(p Peak, signals []signal) bool {
	var sum float64
	for j, power := range p.Power[:p.Harmonics] {
		if power > 1 && slices.ContainsFunc(signals, func(by signal) bool { return s.explains(by, float64(j+1)*p.Frequency, power) }) {
			power = 1
		}
		sum += float64(power)
	}
	return surprise(sum, p.Harmonics) >= s.threshold
}

// explains reports whether the power at frequency can come from a harmonic of
// a signal, from one mirrored about the Nyquist frequency, or from their sidelobes.
func (s *sieve) explains(by signal, frequency float64, power float32) bool {
	for _, f := range [...]float64{frequency, 1/s.grid.Resolution - frequency} {
		harmonic := max(1, math.Round(f/by.frequency))
		bins := math.Abs(f-harmonic*by.frequency) * s.grid.Duration()
		if bins < 1.5 {
			return true
		}
		sidelobe := math.Sqrt(float64(by.power(int(harmonic)))) / (math.Pi * bins) // an amplitude, which the noise's adds to
		if sidelobe > 0.5 && math.Sqrt(float64(power)) < 2*sidelobe+3 {
			return true
		}
	}
	return false
}
