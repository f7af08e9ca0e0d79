package simulate

import (
	"fmt"
	"math"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	flickerHertz = 50

	// Voltages gain this many times the noise's amplitude, and a filterbank's channel as many standard deviations.
	interferenceLevel = 3

	spikeSeconds = 100e-6 // in voltages; in a filterbank a spike lasts one sample
)

// Interference is made on Earth, and so is not dispersed.
type Interference struct {
	Tones  []float64       // the MHz of carriers, each on for half of every 20 ms
	Spikes []time.Duration // when the whole band flashes
}

func (in Interference) check(o Observation) error {
	for _, tone := range in.Tones {
		if !holds(o.Format, tone) {
			return fmt.Errorf("a tone at %g MHz is not within the band from %g to %g MHz", tone, o.Format.Bottom(), o.Format.Top())
		}
	}
	for _, spike := range in.Spikes {
		if spike < 0 || spike >= o.Duration {
			return fmt.Errorf("a spike at %v is not within the duration of %v", spike, o.Duration)
		}
	}
	return nil
}

func holds(f recording.Format, frequency float64) bool {
	return f.Bottom() <= frequency && frequency < f.Top()
}

func toneIsOn(t float64) bool { return int64(2*flickerHertz*t)%2 == 0 }

// interfere adds to f.received, which starts with value first.
func (f *feed) interfere(first int64) {
	for _, tone := range f.Interference.Tones {
		if !holds(f.channel, tone) {
			continue
		}
		hertz := math.Copysign(1e6, f.channel.Bandwidth) * (tone - oscillator(f.channel))
		for i := range f.received {
			if t := float64(first+int64(i)) * f.interval; toneIsOn(t) {
				f.received[i] += interferenceLevel * noiseLevel * fft.Phasor(hertz*t)
			}
		}
	}
	for _, spike := range f.Interference.Spikes {
		from := int64(spike.Seconds()/f.interval) - first
		for i := max(from, 0); i <= from+int64(spikeSeconds/f.interval) && i < int64(len(f.received)); i++ {
			f.received[i] += f.noise(interferenceLevel * noiseLevel)
		}
	}
}

// interfere adds to a filterbank's samples, in standard deviations, from number first on.
func (o Observation) interfere(sigmas []float32, first int64) {
	f := o.Format
	for _, tone := range o.Interference.Tones {
		c := min(max(int((tone-f.Centre)/f.Bandwidth*float64(f.Channels)+float64(f.Channels)/2), 0), f.Channels-1)
		for i := range len(sigmas) / f.Channels {
			if toneIsOn(float64(first+int64(i)) * f.Interval) {
				sigmas[i*f.Channels+c] += interferenceLevel
			}
		}
	}
	for _, spike := range o.Interference.Spikes {
		if at := (int64(spike.Seconds()/f.Interval) - first) * int64(f.Channels); at >= 0 && at < int64(len(sigmas)) {
			for c := range int64(f.Channels) {
				sigmas[at+c] += interferenceLevel
			}
		}
	}
}
