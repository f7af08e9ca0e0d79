package periodicity

import (
	"cmp"
	"math"
	"slices"
)

const (
	// MaxCandidates is the most pulsars reported, and the most peaks kept of one series.
	MaxCandidates = 16
	// MinBins is the length below which a series is not searched.
	MinBins = 2 * minWindow

	maxHarmonics = 16
	minRotations = 8 // in a series, for a period to be searched

	// falseAlarms is the number of candidates that noise should give in a whole search.
	falseAlarms = 1e-4
)

// A Peak is a significant sum of harmonics. It holds no pointers, so it can be sent as it is.
type Peak struct {
	Trial     int
	Frequency float64 // of the first harmonic, in Hz
	Harmonics int
	Power     [maxHarmonics]float32 // of each harmonic, over the noise
	Surprise  float64               // -ln of the chance that noise gives as much
}

// surprise returns -ln of the chance that n powers of noise sum to more than
// sum: the gamma distribution's tail, exp(-sum)·Σ sumʲ/j!.
func surprise(sum float64, n int) float64 {
	series, term := 0.0, 1.0
	for j := range n {
		series += term
		term *= sum / float64(j+1)
	}
	return sum - math.Log(series)
}

// threshold returns the surprise that counts as a detection, given the number
// of sums tried: five for each of up to 2·Bins frequencies of each series.
func (g Grid) threshold() float64 {
	return math.Log(5 * 2 * float64(g.Bins) * float64(g.Trials) / falseAlarms)
}

// A Searcher finds the peaks of series, for one goroutine at a time.
type Searcher struct {
	grid     Grid
	spectrum *spectrum
	sums     []float32
}

// NewSearcher returns a searcher for the series of g.
func NewSearcher(g Grid) *Searcher {
	s := &Searcher{grid: g, spectrum: newSpectrum(g.Bins)}
	s.sums = make([]float32, len(s.spectrum.power))
	return s
}

// Peaks returns the strongest unrelated peaks in the series of one trial.
func (s *Searcher) Peaks(trial int, series []float32) []Peak {
	if len(series) < MinBins {
		return nil
	}
	s.spectrum.compute(series)
	power, sums := s.spectrum.power, s.sums
	clear(sums)
	var peaks []Peak
	for n := 1; n <= maxHarmonics; n *= 2 {
		// sums[k] adds up n harmonics of which the highest is in bin k. The
		// even ones are there already, as the harmonics of the stage before.
		for j := 1; j <= n; j += 2 {
			stride := uint(j * maxHarmonics / n)
			for k := range sums {
				sums[k] += power[harmonicBin(k, stride)]
			}
		}
		least := float32(n)
		for surprise(float64(least), n) < s.grid.threshold() {
			least += 0.05
		}
		for k := int(float64(n*minRotations) * s.spectrum.oversample); k < len(sums)-1; k++ {
			if sums[k] >= least && sums[k] >= sums[k-1] && sums[k] > sums[k+1] {
				peaks = append(peaks, s.peak(trial, k, n))
			}
		}
	}
	return s.grid.sift(peaks, func(p Peak) float64 { return p.Frequency })
}

// harmonicBin returns the bin nearest to sixteenths/16 of k.
func harmonicBin(k int, sixteenths uint) uint {
	return (uint(k)*sixteenths + maxHarmonics/2) / maxHarmonics
}

func (s *Searcher) peak(trial, k, n int) Peak {
	hertz := 1 / (s.spectrum.oversample * s.grid.Duration())
	p := Peak{Trial: trial, Frequency: float64(k) / float64(n) * hertz, Harmonics: n, Surprise: surprise(float64(s.sums[k]), n)}
	for j := range n {
		p.Power[j] = s.spectrum.power[harmonicBin(k, uint((j+1)*maxHarmonics/n))]
	}
	return p
}

// sift returns the strongest peaks that are not echoes of stronger ones, and
// reorders its argument. It calls fundamental once for each peak that it keeps,
// to learn the frequency of the signal behind it.
//
// One pulsar raises every sum that touches any of its harmonics, at every DM
// near its own. So a peak is kept only if it is still significant without the
// power that the signals already found account for.
func (g Grid) sift(peaks []Peak, fundamental func(Peak) float64) []Peak {
	slices.SortStableFunc(peaks, func(a, b Peak) int { return cmp.Compare(b.Surprise, a.Surprise) })
	var kept []Peak
	var found []signal
	threshold := g.threshold()
	for _, p := range peaks {
		var sum float64
		for j, power := range p.Power[:p.Harmonics] {
			if slices.ContainsFunc(found, func(s signal) bool { return g.explains(s, float64(j+1)*p.Frequency, power) }) {
				power = 1
			}
			sum += float64(power)
		}
		if surprise(sum, p.Harmonics) < threshold {
			continue
		}
		kept, found = append(kept, p), append(found, signal{fundamental(p), slices.Max(p.Power[:])})
		if len(kept) == MaxCandidates {
			break
		}
	}
	return kept
}

type signal struct {
	frequency float64 // Hz
	power     float32 // of its strongest harmonic
}

// explains reports whether the power at frequency can come from a harmonic of
// s, from one mirrored about the Nyquist frequency, or from their sidelobes.
func (g Grid) explains(s signal, frequency float64, power float32) bool {
	for _, f := range [...]float64{frequency, 1/g.Resolution - frequency} {
		harmonic := max(1, math.Round(f/s.frequency))
		bins := math.Abs(f-harmonic*s.frequency) * g.Duration()
		sidelobe := math.Sqrt(float64(s.power)) / (math.Pi * bins) // an amplitude, which the noise's adds to
		if bins < 1.5 || sidelobe > 0.3 && math.Sqrt(float64(power)) < 2*sidelobe+4 {
			return true
		}
	}
	return false
}
