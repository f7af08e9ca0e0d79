package transient

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// A stretch is a part of one level.
type stretch struct {
	level    []float32
	from, to int
	unit     Event // where the level's first bin lies in the series
}

func (s *Searcher) search(t stretch) {
	n, length := s.flatten(t), t.to-t.from
	var noises [longBoxcar + 1]noise // by width
	noises[longBoxcar-1], noises[longBoxcar] = n.scaled((longBoxcar-1.0)/longBoxcar), n
	if t.unit.Width == 1 {
		noises[1], noises[2] = s.noise(t, 0, length, 1), s.noise(t, 0, length, 2)
	}
	var least [longBoxcar + 1]float32 // too little even for Gaussian noise
	for width, n := range noises {
		if least[width] = float32(math.Inf(1)); n.deviation > 0 {
			least[width] = float32(n.mean + (math.Sqrt(2*s.threshold)-1)*n.deviation)
		}
	}
	flat := s.flat
	for start := skip(flat, 0, least); start < len(flat); start = skip(flat, start+1, least) {
		for width := 1; width <= min(longBoxcar, len(flat)-start); width++ {
			end := start + width
			peaks := (start == 0 || flat[start-1] <= flat[end-1]) && (end == len(flat) || flat[end] < flat[start])
			if total := sum(flat[start:end]); peaks && total >= least[width] {
				s.consider(t, start, width, float64(total)-noises[width].mean, noises[width])
			}
		}
	}
	if len(s.events) > 2*MaxPulses {
		if s.events = strongest(s.events); len(s.events) == MaxPulses {
			s.weakest = s.events[MaxPulses-1].SNR
		}
	}
}

// skip returns the first start, from the one given on, of a boxcar that may reach the least sum for its width.
func skip(flat []float32, start int, least [longBoxcar + 1]float32) int {
	if start+longBoxcar > len(flat) {
		return start
	}
	one, two, three, four := least[1], least[2], least[3], least[4]
	a, b, c := flat[start], flat[start+1], flat[start+2]
	for i, d := range flat[start+3:] {
		if a >= one || a+b >= two || a+b+c >= three || a+b+c+d >= four {
			return start + i
		}
		a, b, c = b, c, d
	}
	return len(flat) - 3
}

// flatten sets s.flat to the stretch less its baseline, and returns the longest boxcar's noise.
// Many pulses lift the means of blocks, so then it is drawn again through their medians.
func (s *Searcher) flatten(t stretch) noise {
	raw := t.level[t.from:t.to]
	s.flat = slices.Grow(s.flat[:0], len(raw))[:len(raw)]
	detect.Flatten(s.flat, raw, baselineBlock, detect.Mean)
	n := s.noise(t, 0, len(raw), longBoxcar)
	if n.crowded(len(s.sums)) || n.skew > s.grid.Skew/math.Sqrt(float64(longBoxcar*t.unit.Width))+0.5 {
		detect.Flatten(s.flat, raw, baselineBlock, blockMedian)
		n = s.noise(t, 0, len(raw), longBoxcar)
	}
	return n
}

// blockMedian takes the bins four at a time, which is far less to sort.
func blockMedian(block []float32) float32 {
	var means [baselineBlock / longBoxcar]float32
	for i := range means {
		means[i] = sum(block[i*longBoxcar:][:longBoxcar]) / longBoxcar
	}
	return detect.Median(means[:])
}

// noise measures the sums of width bins in a part of the stretch, rather than scaling one bin's noise, since real noise is not white.
func (s *Searcher) noise(t stretch, from, to, width int) noise {
	if s.takeSums(t, from, to, width); len(s.sums) < minSums {
		return noise{}
	}
	// More skew than a sum of so many bins can have would come from pulses.
	root := math.Sqrt(float64(width * t.unit.Width))
	return measureNoise(s.sums, s.grid.Skew/root, maxSkew/root)
}

// takeSums fills s.sums. It passes over dead bins, which all have one value.
func (s *Searcher) takeSums(t stretch, from, to, width int) {
	raw, flat, sums := t.level[t.from+from:t.from+to], s.flat[from:to], s.sums[:0]
	for i, stride := 0, max(width, len(raw)/ampleSums); i+longBoxcar <= len(raw); i += stride {
		r, f := (*[longBoxcar]float32)(raw[i:]), (*[longBoxcar]float32)(flat[i:])
		if r[0] != r[1] || r[0] != r[2] || r[0] != r[3] {
			byWidth := [...]float32{f[0], f[0] + f[1], f[0] + f[1] + f[2], f[0] + f[1] + f[2] + f[3]}
			sums = append(sums, byWidth[width-1])
		}
	}
	s.sums = sums
}

func sum(values []float32) (total float32) {
	for _, v := range values {
		total += v
	}
	return total
}

// consider keeps a boxcar as an event, if it is significant and stands out of its surroundings.
func (s *Searcher) consider(t stretch, start, width int, excess float64, n noise) {
	if snr := excess / n.deviation; snr < s.weakest || !(n.surprise(snr) >= s.threshold) {
		return
	}
	// A step leaves an excess beside it too, but is as high on one side.
	at := t.from + start
	height := detect.Mean(t.level[at : at+width])
	for _, from := range [...]int{at - width - sideBins, at + 2*width} {
		side := t.level[min(max(from, 0), len(t.level)):min(max(from+sideBins, 0), len(t.level))]
		if len(side) > 0 && float64(height-detect.Mean(side))*float64(width) < max(excess/2, 0.75*math.Sqrt(2*s.threshold)*n.deviation) {
			return
		}
	}
	// The noise nearby counts instead if it is higher by more than its own error allows.
	span, bar := nearSums*width, 1.25*n.deviation
	for _, from := range [...]int{start - span, start} {
		from = max(0, min(from, len(s.flat)-span))
		to := min(from+span, len(s.flat))
		if s.takeSums(t, from, to, width); n.within(s.sums, n.deviation).deviation < 1.15*n.deviation {
			continue // as it nearly always is, and that is far quicker to see
		}
		if near := s.noise(t, from, to, width); near.deviation > bar {
			n, bar = near, near.deviation
		}
	}
	snr, scale := excess/n.deviation, t.unit.Width
	if surprise := n.surprise(snr); surprise >= s.threshold {
		s.events = append(s.events, Event{t.unit.Trial, t.unit.Start + at*scale, width * scale, snr, surprise, n.deviation})
	}
}
