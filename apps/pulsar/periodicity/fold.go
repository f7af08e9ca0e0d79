package periodicity

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// foldPhases is the number of phases that a series is folded into, to be matched.
const foldPhases = 1024

// A fraction is a part of a turn in 64 bits, so that whole turns overflow away.
type fraction uint64

func toFraction(turns float64) fraction { return fraction((turns-math.Floor(turns))*(1<<63)) << 1 }

func (t fraction) bin(phases int) int { return int((t >> 32) * fraction(phases) >> 32) }

// rotor returns the phase at the middle of a bin, and its advance from bin to bin.
func (s *Searcher) rotor(frequency float64, bin int) (phase, step fraction) {
	step = toFraction(frequency * s.grid.Resolution)
	return step/2 + step*fraction(bin), step
}

// fold returns the sum of the series in hand at each phase.
func (s *Searcher) fold(frequency float64) (sums [foldPhases]float64) {
	phase, step := s.rotor(frequency, 0)
	for _, v := range s.series {
		sums[phase/(1<<64/foldPhases)] += float64(v)
		phase += step
	}
	return sums
}

// tally returns the sum and the number of values at each phase.
func tally(values []float32, phases int, phase, step fraction) (sums, counts []float64) {
	sums, counts = make([]float64, phases), make([]float64, phases)
	for _, v := range values {
		i := phase.bin(phases)
		sums[i] += float64(v)
		counts[i]++
		phase += step
	}
	return sums, counts
}

// subtract takes out of the series in hand whatever repeats at frequency, and
// returns the share of the noise's power that is left around its harmonics.
func (s *Searcher) subtract(frequency float64) (left float64) {
	phases := min(foldPhases, len(s.series)/16)
	phase, step := s.rotor(frequency, 0)
	means, counts := tally(s.series, phases, phase, step)
	for i, n := range counts {
		means[i] /= max(1, n)
	}
	for j := range s.series {
		s.series[j] -= float32(means[phase.bin(phases)])
		phase += step
	}
	return 1 - max(1/(frequency*s.grid.Duration()), float64(phases)/float64(len(s.series)))
}

// blank zeroes the series in hand around the pulse, and returns the share that is left.
func (s *Searcher) blank(m match) (left float64) {
	extent := min(0.5, 3*m.width)
	phase, step := s.rotor(m.frequency, 0)
	phase += toFraction(extent/2 - m.phase)
	end, blanked := toFraction(extent), 0
	for i := range s.series {
		if phase < end {
			s.series[i] = 0
			blanked++
		}
		phase += step
	}
	return 1 - float64(blanked)/float64(len(s.series)+1)
}

// standardise folds the bins from first up to end into dst, in standard deviations
// of white noise of the given variance, about the median phase and with centre in the middle.
func (s *Searcher) standardise(dst []float32, first, end int, frequency, centre, variance float64) {
	phase, step := s.rotor(frequency, first)
	sums, counts := tally(s.series[first:end], len(dst), phase+toFraction(0.5-centre), step)
	for i, n := range counts {
		dst[i] = float32(sums[i] / max(1, n))
	}
	level := detect.Median(slices.Clone(dst))
	for i, n := range counts {
		dst[i] = (dst[i] - level) * float32(math.Sqrt(n/variance))
	}
}
