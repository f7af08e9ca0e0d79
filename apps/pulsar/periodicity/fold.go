package periodicity

import "math"

const maxPhaseBins = 256

// A profile is a series folded at one frequency: by phase, how many
// deviations from the mean there were, their sum, and the sum of their squares.
type profile struct{ counts, sums, squares []float64 }

// offPulseVariance returns the variance within the phases that lie below the
// mean, which the pulse's shape and its own noise do not reach.
func (p profile) offPulseVariance() float64 {
	var squares, freedom float64
	for i, n := range p.counts {
		if n > 1 && p.sums[i] <= 0 {
			squares, freedom = squares+p.squares[i]-p.sums[i]*p.sums[i]/n, freedom+n-1
		}
	}
	return squares / max(1, freedom)
}

// A folder folds one series.
type folder struct {
	grid           Grid
	series         []float32
	mean, variance float64
}

func newFolder(g Grid, series []float32) folder {
	mean, variance := moments(series)
	return folder{g, series, mean, variance}
}

// phaseBins returns how many phases the resolution can tell apart, up to limit.
func (g Grid) phaseBins(frequency float64, limit int) int {
	return max(2, min(limit, int(1/(frequency*g.Resolution))))
}

// fold folds the bins from first up to end.
func (f folder) fold(frequency float64, phases, first, end int) profile {
	p := profile{make([]float64, phases), make([]float64, phases), make([]float64, phases)}
	phase, step := f.rotor(frequency, first)
	for _, v := range f.series[first:end] {
		i, deviation := phase.bin(phases), float64(v)-f.mean
		p.counts[i]++
		p.sums[i] += deviation
		p.squares[i] += deviation * deviation
		phase += step
	}
	return p
}

// A fraction is a part of a turn in 64 bits, so that whole turns overflow away.
type fraction uint64

func (t fraction) bin(phases int) int { return int((t >> 32) * fraction(phases) >> 32) }

// rotor returns the phase at the middle of bin first, and its advance from bin to bin.
func (f folder) rotor(frequency float64, first int) (phase, step fraction) {
	step = fraction(math.Mod(frequency*f.grid.Resolution, 1)*(1<<63)) << 1
	return step/2 + step*fraction(first), step
}

// without returns a folder of what is left when the profile at frequency is taken out.
func (f folder) without(frequency float64) folder {
	phases := max(2, min(maxPhaseBins, len(f.series)/64)) // enough in each to leave the noise alone
	p, rest := f.fold(frequency, phases, 0, len(f.series)), make([]float32, len(f.series))
	phase, step := f.rotor(frequency, 0)
	for j, v := range f.series {
		i := phase.bin(phases)
		rest[j] = v - float32(p.sums[i]/p.counts[i])
		phase += step
	}
	return newFolder(f.grid, rest)
}

// A pulse is the window of phase that stands highest above the rest of a profile.
type pulse struct {
	frequency    float64 // Hz
	snr          float64
	phase, width float64 // of its centre, and its extent, in turns
	noise        float64 // the standard deviation of a bin, off the pulse
}

// pulse folds the whole series, and matches boxcars of every phase and many widths to the profile.
func (f folder) pulse(frequency float64) pulse {
	phases := f.grid.phaseBins(frequency, maxPhaseBins)
	p, total := f.fold(frequency, phases, 0, len(f.series)), float64(len(f.series))
	// The floor keeps the ratio finite for a signal with no noise at all.
	best := pulse{frequency: frequency, noise: math.Sqrt(max(p.offPulseVariance(), 1e-12*f.variance))}
	for start := range phases {
		var sum, count float64
		for width := 1; width <= phases/2; width++ {
			i := (start + width - 1) % phases
			sum, count = sum+p.sums[i], count+p.counts[i]
			spread := best.noise * best.noise * count * (1 - count/total) // the variance of sum
			if sum > 0 && spread > 0 && sum*sum > best.snr*best.snr*spread {
				best.snr = sum / math.Sqrt(spread)
				best.width = float64(width) / float64(phases)
				best.phase = math.Mod(float64(start)/float64(phases)+best.width/2, 1)
			}
		}
	}
	return best
}

func stronger(a, b pulse) pulse {
	if b.snr > a.snr {
		return b
	}
	return a
}

// refine returns the best pulse that drifts by up to half a turn, over the whole
// series, against the given frequency.
func (f folder) refine(frequency float64) pulse {
	best := f.pulse(frequency)
	for drift := 1.0 / 8; drift > 0.5/maxPhaseBins; drift /= 4 {
		centre := best.frequency
		for i := 1.0; i <= 4; i++ {
			offset := i * drift / f.grid.Duration()
			best = stronger(stronger(best, f.pulse(centre-offset)), f.pulse(centre+offset))
		}
	}
	return best
}

// fundamental returns the pulse at the true frequency, of which p's may be a
// multiple or a fraction. Folding k times too fast or too slowly costs a factor
// √k of S/N, so the truth wins by a clear margin.
func (f folder) fundamental(p pulse) pulse {
	const margin = 1.1
	for {
		best := p
		for _, k := range [...]float64{2, 3, 5, 7, 11, 13} {
			for _, frequency := range [...]float64{p.frequency / k, p.frequency * k} {
				if frequency*f.grid.Duration() >= minRotations/2 && frequency*f.grid.Resolution < 0.5 {
					best = stronger(best, f.pulse(frequency))
				}
			}
		}
		if best.snr <= margin*p.snr {
			return p
		}
		p = f.refine(best.frequency)
	}
}

// standardised folds the bins from first up to end into standard deviations of
// the noise, with the pulse in the middle.
func (f folder) standardised(p pulse, phases, first, end int) []float64 {
	folded := f.fold(p.frequency, phases, first, end)
	shift := int(math.Round((p.phase + 0.5) * float64(phases)))
	out := make([]float64, phases)
	for i := range out {
		j := (i + shift) % phases
		out[i] = folded.sums[j] / (p.noise * math.Sqrt(max(1, folded.counts[j])))
	}
	return out
}
