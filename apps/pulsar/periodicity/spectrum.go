// Package periodicity finds pulsars in de-dispersed series.
//
// A Searcher takes one series to the Fourier domain, whitens it, sums harmonics
// and keeps the Peaks that noise cannot explain. Candidates then merges the
// peaks of all the series, and has each one that remains folded.
package periodicity

import (
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
)

// A spectrum computes power spectra, and the noise beneath them. The series is padded
// by half its length or more, so that little is lost of a tone between two bins.
type spectrum struct {
	transform  *fft.Periodogram
	power      []float32 // from 0 Hz up to the Nyquist frequency
	oversample float64   // bins of power to an independent one
	perHertz   float64   // bins of power
	floor      floor
}

func newSpectrum(g detect.Grid) *spectrum {
	n := fft.Size(g.Bins * 3 / 4)
	return &spectrum{
		transform:  fft.NewPlan(n).NewPeriodogram(),
		power:      make([]float32, n),
		oversample: 2 * float64(n) / float64(g.Bins),
		perHertz:   2 * float64(n) * g.Resolution,
	}
}

// compute sets s.power to the spectrum of series, whose mean is 0, and measures s.floor.
func (s *spectrum) compute(series []float32) {
	s.transform.Power(s.power, series)
	s.power[0] = 0 // what rounding left of the mean
	s.floor = s.floor.measure(s.power, s.oversample)
}

// assumeWhite sets s.floor to the mean of the spectrum of series, whose mean is 0.
func (s *spectrum) assumeWhite(series []float32) {
	level := leastLevel
	for _, v := range series {
		level += float64(v) * float64(v)
	}
	s.floor = append(s.floor[:0], knot{level: level})
}

// mask gives the noise's mean to the whitened powers of the birdies, and to their sidelobes.
func (s *spectrum) mask(b *Birdies) {
	for band := range b.bands(float64(len(s.power)) / s.perHertz) {
		masked := s.band(band, max(birdieMargin, 2*math.Sqrt(float64(s.strongest(band)))/math.Pi))
		for k := range masked {
			masked[k] = 1
		}
	}
}

// strongest returns the highest power in b, or beside it.
func (s *spectrum) strongest(b birdie) (most float32) {
	for _, p := range s.band(b, birdieMargin) {
		most = max(most, p)
	}
	return most
}

// band returns the powers in b, and within a margin of so many independent bins.
func (s *spectrum) band(b birdie, margin float64) []float32 {
	centre, reach, end := b.Frequency*s.perHertz, b.Width/2*s.perHertz+margin*s.oversample, float64(len(s.power))
	return s.power[int(min(max(centre-reach, 0), end)):int(min(centre+reach+1, end))]
}
