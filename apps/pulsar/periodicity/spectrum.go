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
	plan       *fft.Plan
	packed     []complex64
	rotations  []complex64
	power      []float32 // from 0 Hz up to the Nyquist frequency
	oversample float64   // bins of power to an independent one
	perHertz   float64   // bins of power
	floor      floor
}

func newSpectrum(g detect.Grid) *spectrum {
	n := fft.Size(g.Bins * 3 / 4)
	s := &spectrum{
		plan:       fft.NewPlan(n),
		packed:     make([]complex64, n),
		rotations:  make([]complex64, n),
		power:      make([]float32, n),
		oversample: 2 * float64(n) / float64(g.Bins),
		perHertz:   2 * float64(n) * g.Resolution,
	}
	for k := range s.rotations {
		s.rotations[k] = fft.Phasor(-float64(k)/float64(2*n) - 0.25)
	}
	return s
}

// compute sets s.power to the spectrum of series, whose mean is 0, and measures s.floor.
func (s *spectrum) compute(series []float32) {
	// The even and odd bins ride through one transform as real and imaginary parts.
	clear(s.packed)
	for i := 0; i+1 < len(series); i += 2 {
		s.packed[i/2] = complex(series[i], series[i+1])
	}
	s.plan.Forward(s.packed)
	n := len(s.power)
	for k := 1; k < n; k++ {
		a, b := s.packed[s.plan.Bin(k)], s.packed[s.plan.Bin(n-k)]
		b = complex(real(b), -imag(b))
		x := a + b + (a-b)*s.rotations[k]
		s.power[k] = (real(x)*real(x) + imag(x)*imag(x)) / 4
	}
	s.floor = s.floor.measure(s.power, s.oversample)
}

// mask gives the noise's mean to the whitened powers of the birdies, and to their sidelobes.
func (s *spectrum) mask(b *Birdies) {
	for band := range b.bands(float64(len(s.power)) / s.perHertz) {
		var strongest float32
		for _, p := range s.band(band, birdieMargin) {
			strongest = max(strongest, p)
		}
		masked := s.band(band, max(birdieMargin, 2*math.Sqrt(float64(strongest))/math.Pi))
		for k := range masked {
			masked[k] = 1
		}
	}
}

// band returns the powers in b, and within a margin of so many independent bins.
func (s *spectrum) band(b birdie, margin float64) []float32 {
	centre, reach, end := b.Frequency*s.perHertz, b.Width/2*s.perHertz+margin*s.oversample, float64(len(s.power))
	return s.power[int(min(max(centre-reach, 0), end)):int(min(centre+reach+1, end))]
}
