package dedisperse

import (
	"fmt"
	"math"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// What Choose keeps within. A range that the user gave may cost more than one that nobody asked for.
const (
	usualDM            = 2000    // beyond nearly all pulsars and most fast radio bursts
	usualLiveTrials    = 1024    // of a filterbank that is still being made, whose series have no known size
	usualVoltageTrials = 256     // each of which costs far more
	usualSeriesBytes   = 1 << 29 // in all the series
	usualVoltageBytes  = 1 << 28 // in those of voltages, so that the whole search keeps under 1 GB
	askedSeriesBytes   = 1 << 31
	usualSweepBytes    = 32 << 20
	coarsestUsual      = 1e-3 // seconds, from which the range is cut rather than the bins doubled
)

// Choose completes what the user asked for: a range with no step, or no trials at all.
// A resolution of 0 is kept unless the chosen trials need a coarser one to fit. samples may be Endless.
//
// A step moves the bottom of the band by a bin, or by that and a filterbank channel's
// smearing in quadrature, so a pulse between two trials is smeared by half of that at most.
func Choose(f recording.Format, samples int64, seriesDM float64, asked Trials, resolution time.Duration) (Trials, time.Duration, error) {
	switch {
	case f.Kind == recording.Series:
		own, err := seriesTrial(seriesDM, asked)
		return own, resolution, err
	case asked.Count > 0:
		return asked, resolution, nil
	case f.Kind == recording.Filterbank && f.Channels == 1 && asked.To == 0:
		return Trials{Count: 1}, resolution, nil
	}
	to, most, room := asked.To, float64(MaxTrials), float64(askedSeriesBytes)
	if to == 0 {
		to, room = usualRange(f, samples), usualSeriesBytes
		if f.Kind == recording.Voltages {
			most, room = usualVoltageTrials, usualVoltageBytes
		} else if samples == Endless {
			most = usualLiveTrials
		}
	}
	free := resolution == 0
	for bin := binSamples(f, samples, to, resolution); ; bin *= 2 {
		seconds := bin / f.Rate()
		trials, count := grid(f, asked.From, to, seconds)
		fits := most
		if samples != Endless && (free || asked.To == 0) {
			fits = max(1, min(most, math.Floor(room/4/(float64(samples)/bin))))
		}
		coarsen := free && 2*bin <= min(largestBin(f), float64(samples/minDefaultBins)) && (asked.To > 0 || seconds < coarsestUsual)
		switch {
		case count > fits && coarsen:
			resolution = time.Duration(math.Round(2 * seconds * float64(time.Second)))
			continue
		case asked.To == 0:
			count = min(count, fits)
		case count > MaxTrials:
			// The plan's own refusal, if there is one, says more.
			if _, err := NewPlan(f, samples, Trials{From: to, Count: 1}, resolution); err != nil {
				return Trials{}, 0, err
			}
			return Trials{}, 0, fmt.Errorf("DM %v at a resolution of %s needs %.0f trials, above the limit of %d; split the range, give a step or choose a coarser resolution",
				asked, span(seconds), count, MaxTrials)
		}
		trials.Count = int(count)
		return trials, resolution, nil
	}
}

// seriesTrial returns the one trial of a series. The user can give a DM that its file lacks.
func seriesTrial(own float64, asked Trials) (Trials, error) {
	last := asked.To
	if asked.Count > 0 {
		last = asked.Max()
	}
	const slack = 0.5 // so that its DM need not be typed in full
	switch {
	case own == 0 && asked.Count == 1:
		return asked, nil
	case asked != Trials{} && (own < asked.From-slack || own > last+slack):
		return Trials{}, fmt.Errorf("the series is already de-dispersed at DM %g, and cannot be searched at DM %v; leave the DM out", own, asked)
	}
	return Trials{From: own, Count: 1}, nil
}

// usualRange returns the largest DM to search if the user names none. Its sweep
// takes at most half of a filterbank, or a quarter of voltages, whose series it shortens.
func usualRange(f recording.Format, samples int64) float64 {
	if f.Kind == recording.Filterbank {
		return min(usualDM, largestDM(f, min(float64(samples)/2, float64(4*usualSweepBytes/f.SampleBytes()))))
	}
	return min(usualDM, largestDM(f, min(float64(samples)/4, float64(usualSweepBytes/f.SampleBytes()))),
		largestDM(lowestChannel(f), float64(longestTransform(f)/32)))
}

// grid returns trials from one DM to within a step of another, for bins of so many seconds. Their count may be too large for an int.
func grid(f recording.Format, from, to, seconds float64) (trials Trials, count float64) {
	step := seconds / f.Sweep(1)
	unit := math.Pow(10, math.Floor(math.Log10(step))-1) // for two digits
	trials = Trials{From: from, Step: Trials{From: math.Floor(step/unit) * unit}.DM(0)}
	steps := (to - from) / trials.Step
	if f.Kind == recording.Filterbank {
		trials.Knee = step * float64(f.Channels)
		steps = (math.Asinh(to/trials.Knee) - math.Asinh(from/trials.Knee)) * trials.Knee / trials.Step
		return trials, math.Round(steps) + 1
	}
	return trials, math.Floor(steps+1e-6) + 1 // a trial past the end might not fit the recording
}
