package dedisperse

import (
	"context"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// An Engine de-disperses blocks, for one goroutine at a time.
//
// A filter's phase is proportional to its DM, so a spectrum goes from one trial
// to the next through the same filter, that of the step. Two filters thus serve
// any number of trials, and stay in the cache.
type Engine struct {
	plan           Plan
	forward        *fft.Plan // twice as long as inverse for real samples
	inverse        *fft.Plan
	first, step    []complex64 // filters
	spectrum, work []complex64
}

// NewEngine returns an engine for the blocks of p.
func NewEngine(p Plan) *Engine {
	e := &Engine{plan: p, inverse: fft.NewPlan(p.BlockSize)}
	values := p.BlockSize * p.Format.SampleValues()
	if e.forward = e.inverse; p.Format.Real {
		e.forward = fft.NewPlan(values)
	}
	e.spectrum, e.work = make([]complex64, values), make([]complex64, p.BlockSize)
	// The gain undoes the transforms', and makes a real signal's positive frequencies carry all its power.
	e.first = e.filter(p.Trials.From, float32(1/math.Sqrt(float64(values)*float64(p.BlockSize))))
	if p.Trials.Count > 1 {
		e.step = e.filter(p.Trials.Step, 1)
	}
	return e
}

// filter returns the response that advances each sky frequency ν to the arrival
// time of the band's top, ν₁:
//
//	H = exp(-2πi · s · 10⁶·K·DM · (ν-ν₁)² / (ν₁²·ν))
//
// with frequencies in MHz, and s = 1 for the upper sideband and -1 for the lower.
func (e *Engine) filter(dm float64, gain float32) []complex64 {
	f, top := e.plan.Format, e.plan.Format.Top()
	scale := -math.Copysign(1e6*recording.DispersionConstant*dm/(top*top), f.Bandwidth)
	h := make([]complex64, e.plan.BlockSize)
	for i := range h {
		offset := float64(e.inverse.Bin(i)) / float64(len(h)) // from the centre, in bandwidths
		if f.Real {
			offset -= 0.5
		} else if offset >= 0.5 {
			offset--
		}
		sky := f.Centre + offset*f.Bandwidth
		h[i] = fft.Phasor(scale*(sky-top)*(sky-top)/sky) * complex(gain, 0)
	}
	return h
}

// Process de-disperses n consecutive blocks, whose data as Plan.Span gives it is
// raw. It fills dst with n·BlockBins bins for each trial in turn: the mean power
// in the bin, summed over the polarisations. It allocates nothing. A long block
// at many trials takes minutes, so it gives up between two trials if ctx has ended.
func (e *Engine) Process(ctx context.Context, dst []float32, raw []byte, n int) error {
	p := &e.plan
	clear(dst)
	for block := range n {
		for pol := range p.Format.Polarisations {
			spectrum, filter := e.transform(raw[block*p.Advance():], pol), e.first
			for trial := range p.Trials.Count {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				e.inverse.Convolve(e.work, spectrum, filter)
				detect(dst[(trial*n+block)*p.BlockBins:][:p.BlockBins], e.work[p.Guard:], p.BinSamples)
				filter = e.step
			}
		}
	}
	return nil
}

// transform returns the spectrum of one polarisation of the block that starts raw.
func (e *Engine) transform(raw []byte, pol int) []complex64 {
	e.plan.Format.Decode(e.spectrum, raw, pol)
	e.forward.Forward(e.spectrum)
	if e.plan.Format.Real {
		// In bit-reversed order the positive frequencies are at the even
		// positions, and in the order of a transform half as long.
		for i := range e.plan.BlockSize {
			e.spectrum[i] = e.spectrum[2*i]
		}
	}
	return e.spectrum[:e.plan.BlockSize]
}

// detect adds to each bin the mean power of its width samples of x.
func detect(bins []float32, x []complex64, width int) {
	const run = 256 // samples that single precision can sum without losing the small ones
	for i := range bins {
		var sum float64
		for rest := x[i*width:][:width]; len(rest) > 0; rest = rest[min(run, len(rest)):] {
			var re, im float32
			for _, v := range rest[:min(run, len(rest))] {
				re += real(v) * real(v)
				im += imag(v) * imag(v)
			}
			sum += float64(re + im)
		}
		bins[i] += float32(sum / float64(width))
	}
}
