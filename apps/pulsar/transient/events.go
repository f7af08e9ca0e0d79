// Package transient finds single pulses in de-dispersed series.
//
// A Searcher matches boxcars to one series, and keeps the Events that its noise
// cannot explain. Merge then joins the events of all the series into Pulses.
package transient

import (
	"cmp"
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

const (
	// MaxPulses is the most pulses reported, and the most events kept of one series.
	MaxPulses = 256
	// MinBins is the length below which a series is not searched.
	MinBins = longBoxcar * minSums

	maxWidth = 0.5 // seconds

	// A series is halved again and again. The following count bins of each such level.
	longBoxcar    = 4
	baselineBlock = 32
	stretchBins   = 1 << 14 // the least over which the noise is taken as steady
	sideBins      = 16      // on either side of a pulse, which it must stand above

	minSums  = 64  // to measure a noise on
	nearSums = 128 // around a pulse, to tell whether the noise is higher there
)

// An Event is a significant boxcar. It holds no pointers, so it can be sent as it is.
type Event struct {
	Trial        int
	Start, Width int // bins
	SNR          float64
	Surprise     float64
	Deviation    float64 // of the noise in a sum of Width bins
}

// tries returns the number of boxcars of a search: four at each bin, and two at each of the halved levels'.
func tries(g detect.Grid) float64 { return 6 * float64(g.Bins) * float64(g.Trials.Count) }

// A Searcher finds the events of series, for one goroutine at a time.
type Searcher struct {
	grid               detect.Grid
	threshold          float64
	halved, flat, sums []float32
	events             []Event
}

// NewSearcher returns a searcher for the series of g, or for parts of them.
func NewSearcher(g detect.Grid) *Searcher {
	return &Searcher{grid: g, threshold: detect.Threshold(tries(g))}
}

// Events returns the strongest events, none of which overlap, in the series of one trial from bin first on.
func (s *Searcher) Events(trial int, series []float32, first int) []Event {
	if first == len(series) {
		return nil
	}
	// The bins before first serve to measure the noise.
	origin := max(0, min(first-len(series[first:])/2, len(series)-stretchBins))
	level := series[origin:]
	s.events, s.halved = nil, slices.Grow(s.halved[:0], len(level)/2)
	for scale := 1; len(level) >= MinBins && (scale == 1 || float64(longBoxcar*scale)*s.grid.Resolution <= maxWidth); scale *= 2 {
		stretches := max(1, len(level)/stretchBins)
		for i := range stretches {
			from, to := i*len(level)/stretches, min(len(level), (i+1)*len(level)/stretches+longBoxcar-1)
			s.search(stretch{level, from, to, Event{Trial: trial, Start: origin, Width: scale}})
		}
		halved := s.halved[:len(level)/2]
		for i := range halved {
			halved[i] = level[2*i] + level[2*i+1]
		}
		level = halved
	}
	return strongest(slices.DeleteFunc(s.events, func(e Event) bool { return e.Start+e.Width <= first }))
}

// A stretch is a part of one level.
type stretch struct {
	level    []float32
	from, to int
	unit     Event // where the level's first bin lies in the series
}

func (s *Searcher) search(t stretch) {
	raw := t.level[t.from:t.to]
	s.flat = slices.Grow(s.flat[:0], len(raw))[:len(raw)]
	detect.Flatten(s.flat, raw, baselineBlock)
	if t.unit.Width == 1 {
		s.match(t, 1, s.noise(t, 0, len(raw), 1))
		s.match(t, 2, s.noise(t, 0, len(raw), 2))
	}
	n := s.noise(t, 0, len(raw), longBoxcar)
	s.match(t, longBoxcar-1, n.scaled((longBoxcar-1.0)/longBoxcar))
	s.match(t, longBoxcar, n)
	if len(s.events) > 16*MaxPulses {
		s.events = strongest(s.events)
	}
}

// noise measures the sums of width bins in a part of the stretch, rather than scaling one
// bin's noise, since real noise is not white. It passes over dead bins, which all have one value.
func (s *Searcher) noise(t stretch, from, to, width int) noise {
	raw, flat, sums := t.level[t.from+from:t.from+to], s.flat[from:to], s.sums[:0]
	for i := 0; i+width <= len(raw); i += width {
		if j := min(i, len(raw)-longBoxcar); raw[j] != raw[j+1] || raw[j] != raw[j+2] || raw[j] != raw[j+3] {
			sums = append(sums, sum(flat[i:i+width]))
		}
	}
	if s.sums = sums; len(sums) < minSums {
		return noise{}
	}
	// More skew than a sum of so many bins can have would come from pulses.
	root := math.Sqrt(float64(width * t.unit.Width))
	return measureNoise(sums, s.grid.Skew/root, maxSkew/root)
}

func sum(values []float32) (total float32) {
	for _, v := range values {
		total += v
	}
	return total
}

// match slides a boxcar along the stretch, and considers the places where it peaks.
func (s *Searcher) match(t stretch, width int, n noise) {
	if !(n.deviation > 0) {
		return
	}
	least := float32(n.mean + (math.Sqrt(2*s.threshold)-1)*n.deviation) // too little even for Gaussian noise
	flat, bar, next := s.flat, least/float32(width), 0
	for i, v := range flat {
		if v < bar { // a boxcar that is high enough has a bin that is
			continue
		}
		for start := max(next, i-width+1); start <= min(i, len(flat)-width); start++ {
			end := start + width
			if total := sum(flat[start:end]); total >= least &&
				(start == 0 || flat[start-1] <= flat[end-1]) && (end == len(flat) || flat[end] < flat[start]) {
				s.consider(t, start, width, float64(total)-n.mean, n)
			}
		}
		next = i + 1
	}
}

// consider keeps a boxcar as an event, if it is significant and stands out of its surroundings.
func (s *Searcher) consider(t stretch, start, width int, excess float64, n noise) {
	if !(n.surprise(excess/n.deviation) >= s.threshold) {
		return
	}
	// A step leaves an excess beside it too, but is as high on one side.
	at := t.from + start
	height := detect.Mean(t.level[at : at+width])
	for _, from := range [...]int{at - width - sideBins, at + 2*width} {
		side := t.level[min(max(from, 0), len(t.level)):min(max(from+sideBins, 0), len(t.level))]
		if len(side) > 0 && float64(height-detect.Mean(side))*float64(width) < excess/2 {
			return
		}
	}
	// The noise nearby counts instead if it is higher by more than its own error allows.
	from := max(0, min(start-nearSums/2*width, len(s.flat)-nearSums*width))
	if near := s.noise(t, from, min(from+nearSums*width, len(s.flat)), width); near.deviation > 1.2*n.deviation {
		n = near
	}
	snr, scale := excess/n.deviation, t.unit.Width
	if surprise := n.surprise(snr); surprise >= s.threshold {
		s.events = append(s.events, Event{t.unit.Trial, t.unit.Start + at*scale, width * scale, snr, surprise, n.deviation})
	}
}

func byStrength(a, b Event) int { return cmp.Compare(b.SNR, a.SNR) }

// strongest returns the events that touch no stronger one, up to MaxPulses.
func strongest(events []Event) (kept []Event) {
	slices.SortStableFunc(events, byStrength)
	for _, e := range events {
		if len(kept) < MaxPulses && !slices.ContainsFunc(kept, func(k Event) bool { return k.covers(e, 0) }) {
			kept = append(kept, e)
		}
	}
	return kept
}

// covers reports whether other lies within a width of e, once e is smeared by so many bins: later, or if negative earlier.
func (e Event) covers(other Event, smear int) bool {
	return other.Start <= e.Start+2*e.Width+max(smear, 0) && other.Start+other.Width >= e.Start-e.Width+min(smear, 0)
}
