// Package simulate makes observations of a pulsar in receiver noise.
//
// The dispersion is built in the time domain, from the delay law alone, and
// shares no formula with the filter that removes it: a wrong sign in one cannot
// be cancelled by the same mistake in the other.
package simulate

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	noiseLevel = 8 // the standard deviation of a recorded value, without the pulsar

	maxSweep      = 1 << 24 // samples
	maxBytes      = 1 << 40
	maxBrightness = 25 // beyond which a pulse would be clipped
)

// A Pulsar emits noise in Gaussian pulses. The first peaks, at the top of the
// band, half a period into the observation.
type Pulsar struct {
	DM         float64 `json:"dm"` // pc/cm³
	Period     float64 `json:"period_s"`
	Duty       float64 `json:"duty"`       // a pulse's full width at half maximum, in periods
	Brightness float64 `json:"brightness"` // a pulse's peak power over the receiver's
}

// An Observation is a recording to simulate. The same one always gives the same bytes.
type Observation struct {
	Format   recording.Format
	Duration time.Duration
	Pulsar   Pulsar
	Seed     uint64
}

// Samples returns the recording's length.
func (o Observation) Samples() int64 {
	return int64(math.Round(o.Duration.Seconds() * o.Format.Rate()))
}

// Check reports what makes o impossible, if anything does.
func (o Observation) Check() error {
	if err := o.Format.Check(); err != nil {
		return err
	}
	p, rate := o.Pulsar, o.Format.Rate()
	size := o.Duration.Seconds() * rate * float64(o.Format.SampleBytes())
	switch largest := maxSweep / rate / o.Format.Sweep(1); {
	case size > maxBytes || o.Samples() < 1:
		return fmt.Errorf("a duration of %v is not between one sample and 1 TiB of them", o.Duration)
	case !(p.DM >= 0 && p.DM <= largest):
		return fmt.Errorf("DM %g is not between 0 and %.4g, the limit for this band", p.DM, largest)
	case !(p.Period*rate >= 2):
		return fmt.Errorf("a period of %g s is shorter than two samples", p.Period)
	case !(p.Duty > 0 && p.Duty <= 0.5):
		return fmt.Errorf("a duty cycle of %g is not above 0 and at most 0.5", p.Duty)
	case !(p.Brightness >= 0 && p.Brightness <= maxBrightness):
		return fmt.Errorf("a brightness of %g is not between 0 and %d", p.Brightness, maxBrightness)
	}
	return nil
}

// Write writes the observation's samples to w.
func (o Observation) Write(ctx context.Context, w io.Writer) error {
	if err := o.Check(); err != nil {
		return err
	}
	medium := newMedium(Sweep(o.Format, o.Pulsar.DM))
	feeds := make([]*feed, o.Format.Polarisations)
	for pol := range feeds {
		feeds[pol] = newFeed(o, medium, pol)
	}
	valueBytes := o.Format.SampleBytes() / o.Format.SampleValues()
	raw := make([]byte, medium.advance*valueBytes)
	for left := o.Samples() * int64(o.Format.SampleBytes()); left > 0; left -= int64(len(raw)) {
		var group errgroup.Group
		for _, f := range feeds {
			group.Go(func() error { f.next(); return context.Cause(ctx) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for pol, f := range feeds {
			o.Format.Encode(raw, f.received, pol)
		}
		if _, err := w.Write(raw[:min(left, int64(len(raw)))]); err != nil {
			return err
		}
	}
	return nil
}

// A medium convolves with a sweep, by overlap-save.
type medium struct {
	plan             *fft.Plan
	response         []complex64
	overlap, advance int // values
}

func newMedium(sweep []complex64) *medium {
	n := fft.Size(max(1<<16, 2*len(sweep)))
	m := &medium{plan: fft.NewPlan(n), response: make([]complex64, n), overlap: len(sweep), advance: n - len(sweep)}
	for i, v := range sweep {
		m.response[i] = v * complex(1/float32(n), 0)
	}
	m.plan.Forward(m.response)
	return m
}

// A feed produces one polarisation.
type feed struct {
	pulsar   Pulsar
	medium   *medium
	rng      *rand.Rand
	turns    float64 // of the pulsar, from one value to the next
	index    int64   // of the next value to emit
	emitted  []complex64
	work     []complex64
	received []complex64 // the part of work that next has filled
}

func newFeed(o Observation, m *medium, pol int) *feed {
	f := &feed{
		pulsar:  o.Pulsar,
		medium:  m,
		rng:     rand.New(rand.NewPCG(o.Seed, uint64(pol))),
		turns:   1 / (o.Pulsar.Period * o.Format.Rate() * float64(o.Format.SampleValues())),
		index:   -int64(m.overlap), // the pulsar was there before the recording began
		emitted: make([]complex64, len(m.response)),
		work:    make([]complex64, len(m.response)),
	}
	f.received = f.work[m.overlap:]
	f.emit(f.emitted[m.advance:])
	return f
}

// next puts the following values in f.received.
func (f *feed) next() {
	m := f.medium
	copy(f.emitted, f.emitted[m.advance:])
	f.emit(f.emitted[m.overlap:])
	copy(f.work, f.emitted)
	m.plan.Forward(f.work)
	m.plan.Convolve(f.work, f.work, m.response)
	for i := range f.received {
		f.received[i] += f.noise(noiseLevel)
	}
}

// emit fills dst with what leaves the pulsar next.
func (f *feed) emit(dst []complex64) {
	peak := noiseLevel * math.Sqrt(f.pulsar.Brightness)
	for i := range dst {
		phase := float64(f.index) * f.turns
		widths := (phase - math.Floor(phase) - 0.5) / f.pulsar.Duty
		if dst[i] = 0; math.Abs(widths) < 2 {
			dst[i] = f.noise(peak * math.Exp(-2*math.Ln2*widths*widths))
		}
		f.index++
	}
}

func (f *feed) noise(level float64) complex64 {
	return complex(float32(level*f.rng.NormFloat64()), float32(level*f.rng.NormFloat64()))
}
