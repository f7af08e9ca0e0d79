// Package simulate makes observations of a pulsar or a burst in receiver noise, as voltages or as a filterbank.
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
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	noiseLevel = 8 // the standard deviation of a recorded value, without the pulsar

	maxSweep        = 1 << 24 // samples, of all the channels of voltages together
	maxFilterbankDM = 1e5
	maxChannels     = 1 << 14
	maxBytes        = 1 << 40
	maxBrightness   = 25 // beyond which a pulse would be clipped
)

// A Pulsar emits noise in Gaussian pulses. The first peaks, at the top of the
// band, half a period into the observation.
type Pulsar struct {
	DM         float64 `json:"dm"` // pc/cm³
	Period     float64 `json:"period_s"`
	Duty       float64 `json:"duty"`       // a pulse's full width at half maximum, in periods
	Brightness float64 `json:"brightness"` // a pulse's peak power over the receiver's

	// Burst, if not 0, is when the only pulse peaks, in seconds.
	Burst float64 `json:"burst_s,omitzero"`
}

// An Observation is a recording to simulate. The same one always gives the same bytes.
type Observation struct {
	Format   recording.Format
	Duration time.Duration
	Pulsar   Pulsar
	Seed     uint64

	Interference Interference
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
	largest := float64(maxFilterbankDM)
	if f := o.Format; f.Kind == recording.Voltages {
		largest = maxSweep / rate / float64(f.Channels) / max(f.Channel(0).Sweep(1), f.Channel(f.Channels-1).Sweep(1))
	}
	switch {
	case o.Format.Channels > maxChannels:
		return fmt.Errorf("%d channels are above the limit of %d", o.Format.Channels, maxChannels)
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
	case !(p.Burst >= 0 && p.Burst < o.Duration.Seconds()):
		return fmt.Errorf("a burst at %g s is not within the duration of %v", p.Burst, o.Duration)
	}
	return o.Interference.check(o)
}

// Write writes the observation's samples to w.
func (o Observation) Write(ctx context.Context, w io.Writer) error {
	if err := o.Check(); err != nil {
		return err
	}
	if o.Format.Kind == recording.Filterbank {
		return o.writeFilterbank(ctx, w)
	}
	return o.writeVoltages(ctx, w)
}

// delay returns the seconds by which a pulse at the given MHz trails the top of the band.
func (o Observation) delay(frequency float64) float64 {
	top := o.Format.Top()
	return recording.DispersionConstant * o.Pulsar.DM * (1/(frequency*frequency) - 1/(top*top))
}

// peak returns the time of the pulse that is nearest to t.
func (p Pulsar) peak(t float64) float64 {
	if p.Burst > 0 {
		return p.Burst
	}
	return (math.Floor(t/p.Period) + 0.5) * p.Period
}
