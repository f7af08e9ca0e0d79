package periodicity

import "github.com/farspan-hpc/farspan/apps/pulsar/detect"

// The size of a candidate's diagnostics.
const (
	shownPhases = 128
	shownParts  = 32
)

// bright is the S/N above which a signal adds much to the noise, its own and that of others.
const bright = 30

// A Lead is a frequency to follow up in one series. It holds no pointers, so it can be sent as it is.
type Lead struct {
	Frequency   float64                // Hz
	Fundamental bool                   // it is known to be no harmonic or subharmonic
	Stronger    [MaxCandidates]float64 // the frequencies of stronger signals, and then zeros
}

// A Fold is what a Lead came to. It holds no pointers, so it can be sent as it is.
type Fold struct {
	Filter     Filter
	SNR, Width float64
	Powers     [foldHarmonics]float32 // of the harmonics, over the noise

	Phases, Parts int // in use
	Profile       [shownPhases]float32
	ByPart        [shownParts][shownPhases]float32
}

// Follow settles a lead's frequency, and folds series at it.
func (s *Searcher) Follow(lead Lead, series []float32) Fold {
	take := func(frequency float64) {
		s.take(series, frequency)
		// A stronger signal would pass for noise in this one's folds, or for its pulse.
		for _, stronger := range lead.Stronger {
			if stronger > 0 {
				s.subtract(stronger)
			}
		}
	}
	take(lead.Frequency)
	m := s.settle(lead)
	// The signal's own sidelobes are no part of the noise. Nor is the way that
	// its pulses vary, but to blank them can spread red noise and so do harm.
	take(m.frequency)
	left := s.subtract(m.frequency)
	filter, variance := s.measureFilter(m.frequency, left)
	other, otherVariance := filter, variance
	if m.snr > bright {
		other, otherVariance = s.measureFilter(m.frequency, left*s.blank(m))
	}
	take(m.frequency)
	m = s.match(filter)
	if blanked := s.match(other); blanked.snr > m.snr {
		m, filter, variance = blanked, other, otherVariance
	}

	n := len(s.series)
	fold := Fold{
		Filter: *filter, SNR: m.snr, Width: m.width, Powers: s.matcher.powers(filter),
		Phases: max(2, min(shownPhases, int(1/(m.frequency*s.grid.Resolution)))),
		Parts:  max(1, min(shownParts, int(m.frequency*s.grid.Duration()))), // each of a whole turn at least
	}
	s.standardise(fold.Profile[:fold.Phases], 0, n, m.frequency, m.phase, variance)
	for i := range fold.Parts {
		s.standardise(fold.ByPart[i][:fold.Phases], i*n/fold.Parts, (i+1)*n/fold.Parts, m.frequency, m.phase, variance)
	}
	return fold
}

// measureFilter returns the filter for the series in hand, which has a share of its noise
// left, and the variance that a bin would have with only the white part of the noise.
func (s *Searcher) measureFilter(frequency, left float64) (f *Filter, variance float64) {
	s.spectrum.compute(s.series)
	floor := s.spectrum.floor
	return s.filter(frequency, 1/left), floor[len(floor)/2].level / left / float64(len(s.series))
}

// Strengths returns the S/N of series through each filter. The strongest signal's comes first.
func (s *Searcher) Strengths(filters []Filter, series []float32) []float64 {
	s.take(series, filters[0].Frequency)
	snr := make([]float64, len(filters))
	for i := range filters {
		if snr[i] = s.match(&filters[i]).snr; snr[i] > bright && i+1 < len(filters) {
			s.subtract(filters[i].Frequency)
		}
	}
	return snr
}

// settle returns the match at the frequency of the signal that lead comes from.
//
// The floor under a signal that is most of the series is its own sidelobes, and weights from that
// favour wrong frequencies. The noise's colour hardly matters to it, so it is matched with equal ones.
func (s *Searcher) settle(lead Lead) match {
	const dominant = 0.8 // of the series' power
	climb := func() match {
		m := s.refine(lead.Frequency)
		if !lead.Fundamental {
			m = s.fundamental(m)
		}
		return m
	}
	s.spectrum.assumeWhite(s.series)
	// A fold at a high harmonic, a little out of tune, still has this much.
	if s.share(lead.Frequency) > dominant/(2*maxHarmonics) {
		if m := climb(); s.share(m.frequency) > dominant {
			return m
		}
	}
	s.spectrum.compute(s.series)
	return climb()
}

// share returns the part of the whitened power of the series in hand that repeats at frequency.
func (s *Searcher) share(frequency float64) (share float64) {
	filter := s.filter(frequency, 1)
	s.match(filter)
	for _, p := range s.matcher.powers(filter) {
		share += 2 * float64(p) / float64(len(s.series))
	}
	return share
}

// refine climbs from frequency to the best one nearby, in steps that halve until
// they move the pulse by a small part of its width over the whole series.
func (s *Searcher) refine(frequency float64) match {
	filter := s.filter(frequency, 1)
	best := s.match(filter)
	for turns := 0.25; turns > min(best.width/(1+best.snr/8), 0.25)/4 && turns > 1.0/foldPhases; turns /= 2 {
		centre := best.frequency
		for _, direction := range [...]float64{-1, 1} {
			filter.Frequency = centre + direction*turns/s.grid.Duration()
			if m := s.match(filter); m.snr > best.snr {
				best = m
			}
		}
	}
	return best
}

// fundamental returns the match at the true frequency, of which m's may be a
// multiple or a fraction. Folding k times too fast or too slowly costs a factor
// √k of S/N, so the truth wins by a clear margin.
func (s *Searcher) fundamental(m match) match {
	const margin = 1.1
	searched := func(frequency float64) bool {
		return frequency*s.grid.Duration() >= minRotations/2 && frequency*s.grid.Resolution < 0.5
	}
	for range 8 {
		best := m
		for _, k := range [...]float64{2, 3, 5, 7, 11, 13} {
			for _, frequency := range [...]float64{m.frequency / k, m.frequency * k} {
				if searched(frequency) {
					if other := s.match(s.filter(frequency, 1)); other.snr > best.snr {
						best = other
					}
				}
			}
		}
		if best.snr <= margin*m.snr {
			break
		}
		m = s.refine(best.frequency)
	}
	for _, k := range [...]int{2, 3, 4, 5, 6, 2, 3} {
		if s.hasSubharmonics(m.frequency, k) {
			m = s.refine(m.frequency / float64(k))
		}
	}
	return m
}

// hasSubharmonics reports whether there is power at the multiples of frequency/k that are none
// of frequency's. A profile that is not one pulse, such as a pulse with an interpulse or the hum
// of the mains, can match best at a multiple of its frequency, and only that power betrays it.
func (s *Searcher) hasSubharmonics(frequency float64, k int) bool {
	const leastShare = 0.03 // sidelobes, or an unrelated signal, can give less
	if frequency /= float64(k); frequency*s.grid.Duration() < minRotations {
		return false
	}
	filter := s.filter(frequency, 1)
	s.match(filter)
	powers := s.matcher.powers(filter)
	var own, between float64
	count := 0
	for i, p := range powers[:min(filter.Harmonics, maxHarmonics*k)] {
		if (i+1)%k == 0 {
			own += float64(p) - 1
		} else {
			between, count = between+float64(p), count+1
		}
	}
	return surprise(between, count) > detect.Threshold(100) && between-float64(count) > leastShare*own
}
