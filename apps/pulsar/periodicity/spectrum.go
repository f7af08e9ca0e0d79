// Package periodicity finds pulsars in de-dispersed series.
//
// A Searcher takes one series to the Fourier domain, whitens it, sums harmonics
// and keeps the Peaks that noise cannot explain. Candidates then merges the
// peaks of all the series and folds each one that remains.
package periodicity

import (
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
)

// The noise level is taken as constant over windows of this many independent
// bins: narrow at low frequencies, where red noise is steep, and wider above.
const (
	minWindow = 32
	maxWindow = 1024
)

// A Grid describes a set of series, one for each trial DM.
type Grid struct {
	Bins       int     // in a series
	Resolution float64 // seconds a bin
	Trials     int
}

// Duration returns the seconds that a series spans.
func (g Grid) Duration() float64 { return float64(g.Bins) * g.Resolution }

// A spectrum computes whitened power spectra. The series is padded to at least
// twice its length, so that little is lost of a tone between two bins.
type spectrum struct {
	plan       *fft.Plan
	packed     []complex64
	rotations  []complex64
	power      []float32 // from 0 Hz up to the Nyquist frequency
	oversample float64   // bins of power to an independent one
}

func newSpectrum(bins int) *spectrum {
	n := fft.Size(bins)
	s := &spectrum{
		plan:       fft.NewPlan(n),
		packed:     make([]complex64, n),
		rotations:  make([]complex64, n),
		power:      make([]float32, n),
		oversample: 2 * float64(n) / float64(bins),
	}
	for k := range s.rotations {
		s.rotations[k] = fft.Phasor(-float64(k)/float64(2*n) - 0.25)
	}
	return s
}

// compute sets s.power to the spectrum of series, scaled so that noise is
// exponentially distributed with mean 1.
func (s *spectrum) compute(series []float32) {
	// The even and odd bins ride through one transform as real and imaginary parts.
	mean, _ := moments(series)
	clear(s.packed)
	for i := 0; i+1 < len(series); i += 2 {
		s.packed[i/2] = complex(series[i]-float32(mean), series[i+1]-float32(mean))
	}
	s.plan.Forward(s.packed)
	n := len(s.power)
	for k := 1; k < n; k++ {
		a, b := s.packed[s.plan.Bin(k)], s.packed[s.plan.Bin(n-k)]
		b = complex(real(b), -imag(b))
		x := a + b + (a-b)*s.rotations[k]
		s.power[k] = real(x)*real(x) + imag(x)*imag(x)
	}

	for from := 1; from < n; {
		width := min(max(int(minWindow*s.oversample), from/4), int(maxWindow*s.oversample))
		if from+2*width > n {
			width = n - from
		}
		whiten(s.power[from : from+width])
		from += width
	}
}

// whiten divides power by the mean of its noise. That mean is found with the
// powers clipped, ever lower, so that signals hardly raise it.
func whiten(power []float32) {
	const clip = 4 // times the mean
	kept := 1 - math.Exp(-clip)
	level := math.Inf(1)
	for settled := false; !settled; {
		var sum float64
		ceiling := float32(clip * level)
		for _, p := range power {
			if p > ceiling {
				p = ceiling
			}
			sum += float64(p)
		}
		next := sum / float64(len(power)) / kept
		settled, level = !(next < 0.98*level), next
	}
	if scale := float32(1 / level); !math.IsInf(float64(scale), 0) {
		for i := range power {
			power[i] *= scale
		}
	}
}

func moments(series []float32) (mean, variance float64) {
	var sum, squares float64
	for _, v := range series {
		d := float64(v - series[0])
		sum, squares = sum+d, squares+d*d
	}
	n := float64(len(series))
	return float64(series[0]) + sum/n, squares/n - sum*sum/(n*n)
}
