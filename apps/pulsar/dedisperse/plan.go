// Package dedisperse removes interstellar dispersion from voltages coherently,
// by overlap-save convolution,
// and detects them into one series of power for each trial DM.
//
// Times are arrival times at the top of the band. A series starts at the
// recording's first sample, and ends where the sweep of the largest DM would
// run off the recording. A Plan fixes every block by absolute sample number,
// so any part of a series has the same bits whoever computes it.
package dedisperse

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	minBlock = 1 << 12
	maxBlock = 1 << 25 // an Engine then holds 1.25 GiB, or 2 GiB for real samples

	defaultResolution = 64 * time.Microsecond
	minDefaultBins    = 256 // a short recording gets a finer default, to have this many bins
)

// Endless is the number of samples to plan for when the recording is still being
// made. Such a plan's Samples and Bins stand for no limit, and are too large to multiply.
const Endless = 1 << 60

// A Plan divides a recording into blocks. It holds no pointers, so it can be sent as it is.
type Plan struct {
	Format  recording.Format
	Samples int64 // in the recording
	Trials  Trials

	Bins       int64 // in each series
	BinSamples int   // samples averaged into a bin
	BlockSize  int   // samples transformed at once
	BlockBins  int   // bins that a block yields
	Guard      int   // samples before a block's first bin, for the filter's ringing
	Tail       int   // samples at the recording's end that yield no bin
}

// NewPlan plans the de-dispersion of a recording into bins of about the given
// resolution; 0 means 64 µs, or less for a very short recording.
func NewPlan(format recording.Format, samples int64, trials Trials, resolution time.Duration) (Plan, error) {
	if trials.Count < 1 {
		return Plan{}, errors.New("no trial DMs were given")
	}
	if resolution < 0 {
		return Plan{}, fmt.Errorf("a resolution of %v is negative", resolution)
	}
	// Sizes stay floating-point until the limits show that they fit.
	rate := format.Rate()
	sweep := math.Ceil(format.Sweep(trials.Max()) * rate)
	usable := float64(samples) - sweep
	bin := resolution.Seconds() * rate
	if resolution == 0 {
		bin = min(defaultResolution.Seconds()*rate, math.Floor(usable/minDefaultBins))
	}
	bin = max(1, math.Round(bin))
	if usable < bin {
		return Plan{}, tooShort(format, float64(samples), trials.Max(), sweep, bin)
	}
	if limit := float64(maxBlock / 2); bin > limit {
		return Plan{}, fmt.Errorf("a resolution of %v is above the limit of %s for this band", resolution, span(limit/rate))
	} else if sweep+bin > limit {
		return Plan{}, fmt.Errorf("DM %g sweeps across %.0f samples, and with one bin the limit is %.0f; this band allows DM %g at most",
			trials.Max(), sweep, limit, largestDM(format, limit-bin))
	}

	// The filter's response spills past both ends of the sweep by a few
	// Fresnel lengths, each the square root of the sweep.
	guard := 16 + int(4*math.Sqrt(sweep))
	overlap := int(sweep) + 2*guard
	p := Plan{Format: format, Samples: samples, Trials: trials, Bins: int64(usable / bin), BinSamples: int(bin), Guard: guard, Tail: int(sweep)}
	efficient := int64(max(minBlock, 4*(overlap+p.BinSamples))) // at most a quarter is discarded
	whole := p.Bins*int64(bin) + int64(overlap)
	p.BlockSize = fft.Size(int(min(efficient, whole, maxBlock)))
	p.BlockBins = (p.BlockSize - overlap) / p.BinSamples
	return p, nil
}

func tooShort(format recording.Format, samples, dm, sweep, bin float64) error {
	rate := format.Rate()
	if samples < bin {
		return fmt.Errorf("the recording lasts %s, less than one bin of %s", span(samples/rate), span(bin/rate))
	}
	return fmt.Errorf("DM %g needs a recording of at least %s, for its sweep across the band; this one lasts %s, enough for DM %g at most",
		dm, span(round3((sweep+bin)/rate, math.Ceil)), span(samples/rate), largestDM(format, samples-bin))
}

// largestDM returns a round DM whose sweep is just within the given number of samples.
func largestDM(format recording.Format, samples float64) float64 {
	dm := round3(samples/format.Rate()/format.Sweep(1)*(1-1e-9), math.Floor)
	return Trials{From: dm}.DM(0)
}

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
// first on need. Whatever of it lies outside the recording is to be zeros.
func (p Plan) Span(first int64, n int) (offset int64, size int) {
	sample := p.Format.SampleBytes()
	return first*int64(p.Advance()) - int64(p.Guard*sample), (n-1)*p.Advance() + p.BlockSize*sample
}
