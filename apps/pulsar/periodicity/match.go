package periodicity

import (
	"math"
	"math/bits"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
)

const (
	foldHarmonics = foldPhases / 4 // the highest that is matched: a pulse may be a 500th of a turn wide

	// Pulses are Gaussian. Their widths are full widths at half maximum, in turns.
	widestPulse = 0.5
	widthStep   = 1.3
)

// A Filter says how to weigh a profile. It holds no pointers, so it can be sent as it is.
type Filter struct {
	Frequency float64 // Hz
	Harmonics int
	Weights   [foldHarmonics + 1]float64 // for each harmonic, the inverse of the noise's power there; 0 if it is masked
}

// filter returns the filter for the floor that was measured last, times scale.
func (s *Searcher) filter(frequency, scale float64) *Filter {
	nyquist := 0.5 / s.grid.Resolution
	f := &Filter{Frequency: frequency, Harmonics: int(max(1, min(foldHarmonics, nyquist/frequency)))}
	for k := 1; k <= f.Harmonics; k++ {
		f.Weights[k] = 1 / (scale * s.spectrum.floor.at(int(float64(k)*frequency*s.spectrum.perHertz)))
	}
	for band := range s.birdies.bands(nyquist) {
		reach := band.Width/2 + birdieMargin/s.grid.Duration()
		for k := max(1, int(math.Ceil((band.Frequency-reach)/frequency))); k <= f.Harmonics && float64(k)*frequency <= band.Frequency+reach; k++ {
			f.Weights[k] = 0
		}
	}
	return f
}

// A match is the pulse that suits a profile best.
type match struct {
	frequency    float64 // Hz
	snr          float64
	phase, width float64 // in turns
}

// A matcher matches pulses to profiles in the Fourier domain, where each harmonic
// can be weighed by its own noise. So red noise neither hides a pulse nor passes for one.
type matcher struct {
	transforms map[int]*fourier.FFT // by length
	harmonics  [foldPhases/2 + 1]complex128
	filtered   [foldPhases/2 + 1]complex128
	byPhase    [foldPhases]float64
}

func newMatcher() *matcher { return &matcher{transforms: map[int]*fourier.FFT{}} }

func (m *matcher) transform(n int) *fourier.FFT {
	if m.transforms[n] == nil {
		m.transforms[n] = fourier.NewFFT(n)
	}
	return m.transforms[n]
}

// match folds the series in hand, and tries pulses of every width and phase.
func (s *Searcher) match(f *Filter) match {
	m, profile := s.matcher, s.fold(f.Frequency)
	m.transform(foldPhases).Coefficients(m.harmonics[:], profile[:])
	best := match{frequency: f.Frequency, width: widestPulse}
	for width := widestPulse; width == widestPulse || width*float64(f.Harmonics) > 0.3; width /= widthStep {
		if snr, phase := m.correlate(f, width, best.snr); snr > best.snr {
			best.snr, best.phase, best.width = snr, phase, width
		}
	}
	return best
}

// powers returns the power over the noise of each harmonic, from the first on, of the profile that was matched last.
func (m *matcher) powers(f *Filter) (powers [foldHarmonics]float32) {
	for k, c := range m.harmonics[1 : f.Harmonics+1] {
		powers[k] = float32((real(c)*real(c) + imag(c)*imag(c)) * f.Weights[k+1])
	}
	return powers
}

// correlate returns the best S/N of a pulse of one width, and its phase. With the
// pulse's harmonics t and weights w, S/N is Re Σ c·t·w·exp(2πi·k·phase) / √(Σ t²·w/2).
// It returns zeros if that could not pass least even with every harmonic in phase, which saves most of the transforms.
func (m *matcher) correlate(f *Filter, width, least float64) (snr, phase float64) {
	harmonics := min(f.Harmonics, int(1.5/width)) // the rest are below a thousandth
	phases := min(foldPhases, max(64, 1<<bits.Len(uint(8*harmonics))))
	filtered, byPhase := m.filtered[:phases/2+1], m.byPhase[:phases]
	clear(filtered)
	var variance, inPhase float64
	for k := 1; k <= harmonics; k++ {
		x := math.Pi * float64(k) * width
		t := math.Exp(-x * x / (4 * math.Ln2))
		filtered[k] = m.harmonics[k] * complex(t*f.Weights[k], 0)
		variance += 2 * t * t * f.Weights[k] // the inverse transform adds each harmonic's conjugate
		inPhase += 2 * cmplx.Abs(filtered[k])
	}
	if inPhase <= least*math.Sqrt(variance) {
		return 0, 0
	}
	m.transform(phases).Sequence(byPhase, filtered)
	for i, sum := range byPhase {
		if sum > snr {
			snr, phase = sum, float64(i)/float64(phases)+0.5/foldPhases
		}
	}
	if snr == 0 {
		return 0, 0
	}
	return snr / math.Sqrt(variance), phase
}
