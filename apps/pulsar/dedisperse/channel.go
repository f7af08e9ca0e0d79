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
	first, step []complex64
}

// A convolver de-disperses one polarisation of one channel of a block at a time. All channels share
// its plans and scratch space. Call load, and then detect for each trial in turn; neither allocates.
type convolver struct {
	format         recording.Format
	levels         [256]float32
	forward        *fft.Plan // twice as long as inverse for real samples
	inverse        *fft.Plan
	spectrum, work []complex64
	filter, step   []complex64 // for the next trial, and for those after it
}

// newConvolver returns a convolver for blocks of size samples, a length that fft.Size gives.
func newConvolver(format recording.Format, size int) *convolver {
	v := &convolver{format: format, levels: format.Coding.Levels(), inverse: fft.NewPlan(size)}
	values := size * format.SampleValues()
	if v.forward = v.inverse; format.Real {
		v.forward = fft.NewPlan(values)
	}
	v.spectrum, v.work = make([]complex64, values), make([]complex64, size)
	return v
}

// newChannel returns the filters that align channel index with its own top frequency.
// They stop the masked ranges of sky frequency, each a lowest and a highest in MHz.
func (v *convolver) newChannel(index int, trials Trials, masked [][2]float64) *channel {
	f := v.format.Channel(index)
	// The gain undoes the transforms', and makes a real signal's positive frequencies carry all its power.
	gain := float32(1 / math.Sqrt(float64(len(v.spectrum))*float64(len(v.work))))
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
func (v *convolver) chirp(f recording.Format, dm float64, gain float32, masked [][2]float64) []complex64 {
	top := f.Top()
	scale := -math.Copysign(1e6*recording.DispersionConstant*dm/(top*top), f.Bandwidth)
	h := make([]complex64, len(v.work))
	for i := range h {
		offset := float64(v.inverse.Bin(i)) / float64(len(h)) // from the centre, in bandwidths
		if f.Real {
			offset -= 0.5
		} else if offset >= 0.5 {
			offset--
		}
		sky := f.Centre + offset*f.Bandwidth
		h[i] = fft.Phasor(scale*(sky-top)*(sky-top)/sky) * complex(gain, 0)
		for _, m := range masked {
			if m[0] <= sky && sky <= m[1] {
				h[i] = 0
			}
		}
	}
	return h
}

// load transforms polarisation pol of channel c. raw holds whole samples, of all the channels, from
// sample lead of the block on. Those before it, and any of the block that raw is too short for, count as silence.
func (v *convolver) load(c *channel, pol int, raw []byte, lead int) {
	f := v.format
	clear(v.spectrum)
	for i := range min(len(raw)/f.SampleBytes(), len(v.work)-lead) {
		if sample := raw[i*f.SampleBytes():]; f.Real {
			at := c.index*f.Polarisations + pol
			v.spectrum[2*(lead+i)] = complex(v.levels[sample[at]], 0)
			v.spectrum[2*(lead+i)+1] = complex(v.levels[sample[at+f.SampleBytes()/2]], 0)
		} else {
			at := 2 * (c.index*f.Polarisations + pol)
			v.spectrum[lead+i] = complex(v.levels[sample[at]], v.levels[sample[at+1]])
		}
	}
	v.forward.Forward(v.spectrum)
	if f.Real {
		// In bit-reversed order the positive frequencies are at the even
		// positions, and in the order of a transform half as long.
		for i := range v.work {
			v.spectrum[i] = v.spectrum[2*i]
		}
	}
	v.filter, v.step = c.first, c.step
}

// detect de-disperses the loaded block at the next trial. It adds to each of bins the mean power of width
// samples, the first of them starting at sample from of the block; they must all lie within the block.
// With no bins it only moves on to the next trial, which costs far less.
func (v *convolver) detect(bins []float32, from, width int) {
	v.inverse.Convolve(v.work, v.spectrum[:len(v.work)], v.filter)
	v.filter = v.step
	const run = 256 // samples that single precision can sum without losing the small ones
	for i := range bins {
		var sum float64
		for rest := v.work[from+i*width:][:width]; len(rest) > 0; rest = rest[min(run, len(rest)):] {
			var re, im float32
			for _, z := range rest[:min(run, len(rest))] {
				re += real(z) * real(z)
				im += imag(z) * imag(z)
			}
			sum += float64(re + im)
		}
		bins[i] += float32(sum / float64(width))
	}
}
