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
	baselineBlock = 64
	stretchBins   = 1 << 14 // the least over which the noise is taken as steady
	sideBins      = 16      // on either side of a pulse, which it must stand above

	minSums   = 64   // to measure a noise on
	ampleSums = 4096 // beyond which they are taken with gaps
	nearSums  = 128  // on either side of a pulse, to tell whether the noise is higher there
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
	weakest            float64 // the S/N of the last of MaxPulses events, once there are so many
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
	s.events, s.weakest, s.halved = s.events[:0], 0, slices.Grow(s.halved[:0], len(level)/2)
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
	events := strongest(slices.DeleteFunc(s.events, func(e Event) bool { return e.Start+e.Width <= first }))
	for i := range events {
		events[i].fit(series)
	}
	return events
}

// fit fits e's edges, since the boxcars' steps are too coarse to tell the trial DMs of a wide pulse apart.
func (e *Event) fit(series []float32) {
	const bright = 20 // an S/N at which a pulse lifts the baseline that it was found on by more than the noise
	e.climb(series, float64(detect.Mean(series[e.Start:][:e.Width]))-e.SNR*e.Deviation/float64(e.Width))
	for round := 0; round < 2 && e.SNR > bright; round++ {
		var beside []float32
		for widths := -12; widths <= 12; widths++ {
			if from := e.Start + widths*e.Width; max(widths, -widths) > 2 && from >= 0 && from+e.Width <= len(series) {
				beside = append(beside, detect.Mean(series[from:][:e.Width]))
			}
		}
		level := float64(detect.Median(beside)) // not empty: a pulse grows to an eighth of the series at most
		e.SNR = (float64(detect.Mean(series[e.Start:][:e.Width])) - level) * float64(e.Width) / e.Deviation
		e.climb(series, level)
	}
}

// climb moves e's edges, by ever finer steps, to where it stands highest above level. It at most doubles the width.
func (e *Event) climb(series []float32, level float64) {
	found := *e
	for step := max(1, e.Width/4); step > found.Width/128; {
		before := e.SNR
		for _, move := range [...]struct{ start, end int }{{-step, 0}, {step, 0}, {0, -step}, {0, step}} {
			start, end := e.Start+move.start, e.Start+e.Width+move.end
			if start < 0 || end > len(series) || end <= start || end-start > 2*found.Width {
				continue
			}
			width := float64(end - start)
			deviation := found.Deviation * math.Sqrt(width/float64(found.Width))
			if snr := (float64(detect.Mean(series[start:end])) - level) * width / deviation; snr > e.SNR {
				e.Start, e.Width, e.SNR, e.Deviation = start, end-start, snr, deviation
			}
		}
		if !(e.SNR > before) {
			step /= 2
		}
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
