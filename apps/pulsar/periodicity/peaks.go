package periodicity

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

const (
	// MaxCandidates is the most pulsars reported, and the most peaks kept of one series.
	MaxCandidates = 32
	// MinBins is the length below which a series is not searched.
	MinBins = 64

	maxHarmonics = 16
	stages       = 5 // sums of 1, 2, 4, 8 and 16 harmonics
	minRotations = 8 // in a series, for a period to be searched

	maxPeaks    = 1 << 18 // of one series, before they are sifted
	driftBlocks = 32      // in a series, for its baseline: that takes out little of minRotations or faster
)

// A Peak is a significant sum of harmonics. It holds no pointers, so it can be sent as it is.
type Peak struct {
	Trial     int
	Frequency float64 // of the first harmonic, in Hz
	Harmonics int
	Power     [maxHarmonics]float32 // of each harmonic, over the noise
	Surprise  float64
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

// tries returns the number of sums of a search: one of each stage, for up to 1.5·Bins frequencies of each series.
func tries(g detect.Grid) float64 { return stages * 1.5 * float64(g.Bins) * float64(g.Trials.Count) }

// A Searcher searches and folds series, for one goroutine at a time.
type Searcher struct {
	grid     detect.Grid
	birdies  Birdies
	least    [stages]float32 // the sums that are significant
	series   []float32       // the one in hand, less its baseline
	spectrum *spectrum
	matcher  *matcher
}

// NewSearcher returns a searcher for the series of g, which have MinBins or more.
func NewSearcher(g detect.Grid, birdies Birdies) *Searcher {
	s := &Searcher{grid: g, birdies: birdies, series: make([]float32, g.Bins), spectrum: newSpectrum(g), matcher: newMatcher()}
	threshold := detect.Threshold(tries(g))
	for stage := range s.least {
		for surprise(float64(s.least[stage]), 1<<stage) < threshold {
			s.least[stage] += 0.05
		}
	}
	return s
}

// take makes series the one in hand. Without its drift, its ends meet the padding, and do not leak
// into every frequency. The baseline is measured over whole turns at frequency, so as not to follow a pulsar there.
func (s *Searcher) take(series []float32, frequency float64) {
	turn := 1 / (frequency * s.grid.Resolution)
	block := turn * math.Ceil(max(8, float64(len(series)/driftBlocks))/turn)
	detect.Flatten(s.series, series, int(math.Round(block)), detect.Mean)
	mean := detect.Mean(s.series)
	for i := range s.series {
		s.series[i] -= mean
	}
}

// Peaks returns the strongest unrelated peaks in the series of one trial.
func (s *Searcher) Peaks(trial int, series []float32) []Peak {
	s.take(series, 1/s.grid.Resolution) // no period is known yet
	s.spectrum.compute(s.series)
	s.spectrum.floor.whiten(s.spectrum.power)
	s.spectrum.mask(&s.birdies)

	var peaks []Peak
	power, least := s.spectrum.power, s.least
	for k := 1; k < len(power)-1; k++ {
		// Each stage adds the harmonics between those of the stage before. The highest is in bin k.
		at := func(sixteenths uint) float32 { return power[harmonicBin(k, sixteenths)] }
		one := power[k]
		two := one + at(8)
		four := two + (at(4) + at(12))
		eight := four + (at(2) + at(6) + (at(10) + at(14)))
		sixteen := eight + (at(1) + at(3) + (at(5) + at(7)) + (at(9) + at(11) + (at(13) + at(15))))
		if one >= least[0] || two >= least[1] || four >= least[2] || eight >= least[3] || sixteen >= least[4] {
			peaks = s.appendPeak(peaks, trial, k)
		}
	}
	return newSieve(s.grid, peaks).next(MaxCandidates, s.signal)
}

// signal returns the signal that p is, if its frequency is the fundamental.
func (s *Searcher) signal(p Peak) signal {
	return signal{p.Frequency, func(harmonic int) float32 {
		aliased := math.Abs(math.Remainder(float64(harmonic)*p.Frequency, 1/s.grid.Resolution))
		return s.spectrum.strongest(birdie{Frequency: aliased})
	}}
}

// harmonicBin returns the bin nearest to sixteenths/16 of k.
func harmonicBin(k int, sixteenths uint) uint {
	return (uint(k)*sixteenths + maxHarmonics/2) / maxHarmonics
}

// appendPeak appends the significant sums up to bin k that are higher than their neighbours.
func (s *Searcher) appendPeak(peaks []Peak, trial, k int) []Peak {
	for stage, least := range s.least {
		n := 1 << stage
		power, sum := s.harmonics(k, n)
		if sum < least || float64(k) < float64(n*minRotations)*s.spectrum.oversample {
			continue
		}
		_, below := s.harmonics(k-1, n)
		_, above := s.harmonics(k+1, n)
		if sum >= below && sum > above {
			peaks = append(peaks, Peak{trial, float64(k) / float64(n) / s.spectrum.perHertz, n, power, surprise(float64(sum), n)})
		}
	}
	if len(peaks) > maxPeaks {
		slices.SortStableFunc(peaks, bySurprise)
		peaks = peaks[:maxPeaks/2]
	}
	return peaks
}

// harmonics returns the powers of n harmonics of which the highest is in bin k, and their sum.
func (s *Searcher) harmonics(k, n int) (power [maxHarmonics]float32, sum float32) {
	for j := range n {
		power[j] = s.spectrum.power[harmonicBin(k, uint((j+1)*maxHarmonics/n))]
		sum += power[j]
	}
	return power, sum
}
