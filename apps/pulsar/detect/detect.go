// Package detect holds what the searches for pulsars and for single pulses
// share: the grid of series, their baseline, and what counts as a detection.
package detect

import (
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// FalseAlarms is the chance that a whole search of noise, for pulsars or for
// single pulses, is allowed to find one.
const FalseAlarms = 1e-4

// A Grid describes a set of series, one for each trial DM. It holds no pointers, so it can be sent as it is.
type Grid struct {
	Bins       int     // in a series
	Resolution float64 // seconds a bin
	Trials     dedisperse.Trials
	Sweep      float64 // seconds across the band, for a DM of 1
	Skew       float64 // the least skewness that a bin's noise can have
}

// GridOf returns the grid of the series that plan gives.
func GridOf(plan dedisperse.Plan) Grid {
	f := plan.Format
	g := Grid{Bins: int(plan.Bins), Resolution: plan.Resolution(), Trials: plan.Trials}
	if plan.Trials.Count > 1 {
		g.Sweep = f.Sweep(1)
	}
	if f.Kind == recording.Voltages {
		// The mean power of k complex values has a gamma distribution of shape k.
		g.Skew = 2 / math.Sqrt(float64(plan.BinSamples*f.Channels*f.Polarisations))
	}
	return g
}

// Duration returns the seconds that a series spans.
func (g Grid) Duration() float64 { return float64(g.Bins) * g.Resolution }

// Undispersed reports whether a signal that reaches S/N best is no weaker in
// the first trial, as far as noise lets one tell, and that trial is at DM 0.
// Such a signal has not crossed the interstellar medium.
func (g Grid) Undispersed(first, best float64) bool {
	return g.Trials.Count > 1 && g.Trials.DM(0) == 0 && first > 0 && first*first >= 0.995*best*best-4
}

// Spread returns up to n trials, in order and evenly spaced, from first to last as far as the grid has them.
func (g Grid) Spread(first, last, n int) []int {
	first, last = max(first, 0), min(last, g.Trials.Count-1)
	trials := make([]int, min(n, last-first+1))
	for i := range trials {
		trials[i] = first + i*(last-first)/max(1, len(trials)-1)
	}
	return trials
}

// A Strength is a signal's S/N at one trial DM.
type Strength struct{ DM, SNR float64 }
