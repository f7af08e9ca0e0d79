// Package dedisperse removes interstellar dispersion from a recording, and gives one series
// of power for each trial DM. Voltages are de-dispersed coherently and then detected, a
// filterbank's channels are levelled, shifted and summed, and a series passes as it is.
//
// Times are arrival times at the top of the band, and a series starts at the
// recording's first sample. A Plan fixes every block by absolute sample number,
// so any part of a series has the same bits whoever computes it.
package dedisperse

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	defaultResolution = 64 * time.Microsecond
	minDefaultBins    = 256 // a short recording of voltages gets a finer default, to have this many bins

	// A worker holds a few copies of a block's data, which is its own stretch and then the sweep across the band.
	roomyBlockBytes = 32 << 20 // beyond which the stretch grows only if the sweep demands it
	maxSweepBytes   = 512 << 20
)

// Endless is the number of samples to plan for when the recording is still being
// made. Such a plan's Samples and Bins stand for no limit, and are too large to multiply.
const Endless = 1 << 60

// A Plan divides a recording into blocks. It holds no pointers, so it can be sent as it is.
type Plan struct {
	Format  recording.Format
	Samples int64 // in the recording
	Trials  Trials
	Mask    Mask

	Bins       int64 // in each series
	BinSamples int   // samples averaged into a bin
	BlockBins  int   // bins that a block yields
	Extent     int   // samples that a block needs
	Guard      int   // how many of those come before its first bin
	Tail       int   // samples at the recording's end that yield no bin

	BlockSize int // of voltages: a channel's samples that are transformed at once
	Stride    int // of voltages: samples from one of a channel's transforms to the next
	Window    int // of a filterbank: bins over which a channel's level is measured
}

// NewPlan plans the de-dispersion of a recording into bins of about the given resolution.
// 0 means 64 µs, or less for a very short recording of voltages; power keeps its own, if that is above 32 µs.
func NewPlan(format recording.Format, samples int64, trials Trials, resolution time.Duration) (Plan, error) {
	if trials.Count < 1 {
		return Plan{}, errors.New("no trial DMs were given")
	}
	if resolution < 0 {
		return Plan{}, fmt.Errorf("a resolution of %v is negative", resolution)
	}
	// Sizes stay floating-point until the limits show that they fit.
	bin, rate := binSamples(format, samples, trials.Max(), resolution), format.Rate()
	if float64(samples) < bin {
		return Plan{}, fmt.Errorf("the recording lasts %s, less than one bin of %s", span(float64(samples)/rate), span(bin/rate))
	}
	if limit := largestBin(format); bin > limit {
		return Plan{}, fmt.Errorf("a resolution of %v is above the limit of %s for this recording", resolution, span(limit/rate))
	}
	p := Plan{Format: format, Samples: samples, Trials: trials, BinSamples: int(bin)}
	var err error
	switch format.Kind {
	case recording.Voltages:
		err = p.divideVoltages()
	case recording.Filterbank:
		err = p.divideFilterbank()
	case recording.Series:
		err = p.divideSeries()
	}
	return p.UpTo(samples), err
}

// binSamples returns the whole number of samples in a bin.
func binSamples(f recording.Format, samples int64, dm float64, resolution time.Duration) float64 {
	usual := defaultResolution.Seconds() * f.Rate()
	switch {
	case resolution != 0:
		return max(1, math.Round(resolution.Seconds()*f.Rate()))
	case f.Kind == recording.Voltages:
		usable := float64(samples) - math.Ceil(f.Sweep(dm)*f.Rate())
		return max(1, math.Round(min(usual, math.Floor(usable/minDefaultBins))))
	case f.Kind == recording.Filterbank:
		return max(1, math.Floor(usual))
	}
	return 1
}

// largestBin returns the most samples that a bin may have.
func largestBin(f recording.Format) float64 {
	if f.Kind == recording.Voltages {
		return float64(longestTransform(f) / 2)
	}
	return float64(max(1, roomyBlockBytes/minWindow/f.SampleBytes()))
}

// stretch returns the samples for a block to yield: those wanted, as far as memory allows, and
// at least a quarter of the sweep, since each block reads the sweep anew.
func (p Plan) stretch(wanted, sweep int) int {
	return max(min(max(wanted, sweep), roomyBlockBytes/p.Format.SampleBytes()), sweep/4)
}

// checkSweep refuses a sweep across the band, in samples, that a worker should not have to hold.
func (p Plan) checkSweep(sweep float64) error {
	size := float64(p.Format.SampleBytes())
	if sweep*size <= maxSweepBytes {
		return nil
	}
	return fmt.Errorf("DM %g sweeps across %.0f MiB of the recording, and the limit is %d MiB; this band allows DM %g at most",
		p.Trials.Max(), math.Ceil(sweep*size/(1<<20)), maxSweepBytes>>20, largestDM(p.Format, math.Floor(maxSweepBytes/size)))
}

// largestDM returns a round DM whose sweep is just within the given number of samples.
func largestDM(format recording.Format, samples float64) float64 {
	dm := round3(samples/format.Rate()/format.Sweep(1)*(1-1e-9), math.Floor)
	return Trials{From: dm}.DM(0)
}

// roundUp returns the least multiple of unit that is n or more.
func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// round3 rounds x to three significant digits, in the given direction.
func round3(x float64, round func(float64) float64) float64 {
	if x == 0 || math.IsInf(x, 0) {
		return x
	}
	unit := math.Pow(10, math.Floor(math.Log10(x))-2)
	return round(x/unit) * unit
}

func span(seconds float64) string {
	switch {
	case seconds >= 1 || seconds == 0:
		return fmt.Sprintf("%.4g s", seconds)
	case seconds >= 1e-3:
		return fmt.Sprintf("%.4g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.4g µs", seconds*1e6)
}

// UpTo returns the plan, with the same blocks, of a recording that ends after so
// many samples. Until it has ended, only blocks whose whole Span is there are final.
func (p Plan) UpTo(samples int64) Plan {
	p.Samples, p.Bins = samples, max(0, samples-int64(p.Tail))/int64(p.BinSamples)
	return p
}

// Resolution returns the seconds that one bin spans.
func (p Plan) Resolution() float64 { return float64(p.BinSamples) / p.Format.Rate() }

// Blocks returns the number of blocks.
func (p Plan) Blocks() int64 { return (p.Bins + int64(p.BlockBins) - 1) / int64(p.BlockBins) }

// Advance returns the bytes from the start of one block to the start of the next.
func (p Plan) Advance() int { return p.BlockBins * p.BinSamples * p.Format.SampleBytes() }

// Span returns the offset and size, in bytes, of the data that n blocks from
// first on need. Whatever of it lies outside the recording is to be the coding's Silence.
func (p Plan) Span(first int64, n int) (offset int64, size int) {
	sample := p.Format.SampleBytes()
	return first*int64(p.Advance()) - int64(p.Guard*sample), (n-1)*p.Advance() + p.Extent*sample
}
