package dedisperse

import (
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A channel holds the filters of one channel of voltages: 16 bytes for each sample of a block, or 8 for a single trial.
//
// A filter's phase is proportional to its DM, so a spectrum goes from one trial
// to the next through the same filter, that of the step. Two filters thus serve
// any number of trials, and stay in the cache.
type channel struct {
	index       int
	first, step fft.Filter
}

// A convolver de-disperses one polarisation of one channel of a block at a time. All channels share
// its plans and scratch space. Call load, and then detect for each trial in turn; neither allocates.
type convolver struct {
	format       recording.Format
	size         int
	levels       *fft.Levels
	plan         *fft.Plan
	block        *fft.Convolver
	filter, step fft.Filter // for the next trial, and for those after it
}

// newConvolver returns a convolver for blocks of size samples, a length that fft.Size gives.
func newConvolver(format recording.Format, size int) *convolver {
	plan := fft.NewPlan(size)
	return &convolver{format: format, size: size, levels: fft.NewLevels(format.Coding.Levels()), plan: plan, block: plan.NewConvolver()}
}

// newChannel returns the filters that align channel index with its own top frequency.
// They stop the masked ranges of sky frequency, each a lowest and a highest in MHz.
func (v *convolver) newChannel(index int, trials Trials, masked [][2]float64) *channel {
	f := v.format.Channel(index)
	// The gain undoes the transforms', and makes a real signal's positive frequencies carry all its power.
	gain := 1 / float32(v.size)
	if f.Real {
		gain /= 2 * math.Sqrt2
	}
	c := &channel{index: index, first: v.chirp(f, trials.From, gain, masked)}
	if trials.Count > 1 {
		c.step = v.chirp(f, trials.Step, 1, nil)
	}
	return c
}

// chirp returns the response that advances each sky frequency ν to the arrival
// time of the channel's top, ν₁:
//
//	H = exp(-2πi · s · 10⁶·K·DM · (ν-ν₁)² / (ν₁²·ν))
//
// with frequencies in MHz, and s = 1 for the upper sideband and -1 for the lower.
func (v *convolver) chirp(f recording.Format, dm float64, gain float32, masked [][2]float64) fft.Filter {
	top, spacing := f.Top(), f.Bandwidth/float64(v.size)
	scale := -math.Copysign(1e6, f.Bandwidth) * recording.DispersionConstant * dm / (top * top)
	half, wrap := v.size/2, v.size/2 // the upper half of a complex signal's bins lie below the centre
	if f.Real {
		wrap = 0
	}
	return v.plan.NewFilter(func(bin int) complex64 {
		sky := f.Centre + float64((bin^wrap)-half)*spacing
		for _, m := range masked {
			if m[0] <= sky && sky <= m[1] {
				return 0
			}
		}
		h := fft.Phasor(scale * (sky - top) * (sky - top) / sky)
		return complex(real(h)*gain, imag(h)*gain)
	})
}

// load transforms polarisation pol of channel c. raw holds the block's samples,
// of all the channels. Any that it is too short for count as silence.
func (v *convolver) load(c *channel, pol int, raw []byte) {
	f := v.format
	s := fft.Samples{Data: raw, Levels: v.levels, Stride: f.SampleBytes(), Successive: f.Real}
	if at := c.index*f.Polarisations + pol; f.Real {
		s.Real, s.Imag = at, at+s.Stride/2
	} else {
		s.Real, s.Imag = 2*at, 2*at+1
	}
	v.block.Load(s)
	v.filter, v.step = c.first, c.step
}

// detect de-disperses the loaded block at the next trial. It adds to each of bins the mean power of width
// samples, the first of them starting at sample from of the block; they must all lie within the block.
// With no bins it only moves on to the next trial, which costs far less.
func (v *convolver) detect(bins []float32, from, width int) {
	if len(bins) == 0 {
		v.block.Apply(v.filter)
	} else {
		v.block.Detect(v.filter, bins, from, width)
	}
	v.filter = v.step
}
