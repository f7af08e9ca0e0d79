// Package recording describes what a telescope has recorded, whatever file it
// came in, and the law by which the interstellar medium delays it.
package recording

import (
	"fmt"
	"math"
)

// DispersionConstant is K in delay = K·DM/ν², in s·MHz²·cm³/pc. By convention
// it is 1/2.41e-4 exactly, rather than the best measured value.
const DispersionConstant = 1 / 2.41e-4

// Limits of a band, in MHz.
const (
	minBandwidth = 1e-3
	maxFrequency = 1e6
)

// MaxChannels is the most channels that a recording may have.
const MaxChannels = 1 << 20

// Limits of the seconds between samples of power.
const (
	minInterval = 1e-9
	maxInterval = 1e4
)

// A Kind says what a recording's values are.
type Kind uint8

// The kinds of recording.
const (
	Voltages   Kind = iota // sampled at each channel's Nyquist rate
	Filterbank             // power in each channel
	Series                 // power, already de-dispersed and summed over the band
)

// A Format describes a band in equal, adjacent channels. Its values lie in the order
// time, channel, polarisation, real and imaginary part. It holds no pointers, so it can be sent as it is.
//
// Throughout, a sample is the data of 1/Rate seconds, in all the channels. Of voltages
// that is, for each channel and polarisation, one complex value or two real ones,
// which are successive times. Of power it is one value for each channel.
type Format struct {
	Kind          Kind    `json:"-"`
	Coding        Coding  `json:"-"`
	Centre        float64 `json:"centre_mhz"`
	Bandwidth     float64 `json:"bandwidth_mhz"` // negative if the channels descend, and voltages are then the lower sideband
	Channels      int     `json:"channels"`      // 1 for a series
	Polarisations int     `json:"polarisations"` // 1 for power
	Real          bool    `json:"real"`          // real voltages at twice the bandwidth, rather than complex ones
	Interval      float64 `json:"-"`             // seconds between samples of power
}

// Check reports what makes f impossible, if anything does.
func (f Format) Check() error {
	switch {
	case f.Channels < 1 || f.Channels > MaxChannels:
		return fmt.Errorf("there can be 1 to %d channels, not %d", MaxChannels, f.Channels)
	case f.Kind != Voltages && !(f.Interval >= minInterval && f.Interval <= maxInterval):
		return fmt.Errorf("a sample time of %g s is not within %g to %g s", f.Interval, minInterval, maxInterval)
	case f.Kind == Series: // it is searched as it is, so its band may be unknown
	case !(math.Abs(f.Bandwidth) >= minBandwidth):
		return fmt.Errorf("a bandwidth of %g MHz is below the limit of %g MHz", f.Bandwidth, minBandwidth)
	case !(f.Bottom() >= minBandwidth && f.Top() <= maxFrequency):
		return fmt.Errorf("the band from %g to %g MHz is not within %g to %g MHz", f.Bottom(), f.Top(), minBandwidth, maxFrequency)
	case f.Polarisations != 1 && f.Polarisations != 2:
		return fmt.Errorf("there can be 1 or 2 polarisations, not %d", f.Polarisations)
	}
	return nil
}

// Top returns the band's highest frequency, in MHz.
func (f Format) Top() float64 { return f.Centre + math.Abs(f.Bandwidth)/2 }

// Bottom returns the band's lowest frequency, in MHz.
func (f Format) Bottom() float64 { return f.Centre - math.Abs(f.Bandwidth)/2 }

// Rate returns the number of samples in a second.
func (f Format) Rate() float64 {
	if f.Kind != Voltages {
		return 1 / f.Interval
	}
	return math.Abs(f.Bandwidth) * 1e6 / float64(f.Channels)
}

// Channel returns the format that channel c would have by itself.
func (f Format) Channel(c int) Format {
	f.Bandwidth /= float64(f.Channels)
	f.Centre += (float64(c) - float64(f.Channels-1)/2) * f.Bandwidth
	f.Channels = 1
	return f
}

// SampleBytes returns the size of one sample.
func (f Format) SampleBytes() int {
	if f.Kind != Voltages {
		return f.Channels * f.Coding.Bytes()
	}
	return 2 * f.Polarisations * f.Channels
}

// SampleValues returns the number of values that one sample holds for each polarisation.
func (f Format) SampleValues() int {
	if f.Real {
		return 2
	}
	return 1
}

// Sweep returns the seconds by which a pulse at the bottom of the band trails
// the top, for dispersion measure dm in pc/cm³.
func (f Format) Sweep(dm float64) float64 { return Delay(dm, f.Bottom(), f.Top()) }

// Delay returns the seconds by which a pulse at one frequency trails that at a reference, both in MHz.
func Delay(dm, frequency, reference float64) float64 {
	return DispersionConstant * dm * (1/(frequency*frequency) - 1/(reference*reference))
}

// Encode stores src as the first values of polarisation pol in raw, rounded and clipped to signed bytes.
// Polarisations are numbered on through the channels.
func (f Format) Encode(raw []byte, src []complex64, pol int) {
	for i, v := range src {
		if j := i*f.Channels*f.Polarisations + pol; f.Real {
			raw[j] = quantise(real(v))
		} else {
			raw[2*j], raw[2*j+1] = quantise(real(v)), quantise(imag(v))
		}
	}
}

func quantise(v float32) byte {
	return byte(int8(math.RoundToEven(float64(max(-127, min(127, v))))))
}
