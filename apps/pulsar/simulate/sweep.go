package simulate

import (
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// Sweep returns the values that a receiver records of an impulse of unit energy
// after dispersion: a whistle that falls from the top of the band to the bottom.
//
// At time t the whistle is at the frequency ν whose delay, K·DM/ν², exceeds the
// top's by t. Its phase is the integral of ν less the local oscillator, and its
// power follows dν/dt, as every frequency brings the same energy.
func Sweep(f recording.Format, dm float64) []complex64 {
	rate := f.Rate() * float64(f.SampleValues())
	sweep := make([]complex64, 1+int(f.Sweep(dm)*rate))
	if len(sweep) == 1 {
		return []complex64{1}
	}
	k, top := recording.DispersionConstant*dm, f.Top()
	var energy float64
	for i := range sweep {
		t := float64(i) / rate
		sky := 1 / math.Sqrt(1/(top*top)+t/k)
		turns := 1e6 * (2*k*(1/sky-1/top) - oscillator(f)*t)
		if f.Bandwidth < 0 {
			turns = -turns // the lower sideband is the spectrum mirrored
		}
		v := complex128(fft.Phasor(turns)) * complex(math.Pow(sky/top, 1.5), 0)
		if f.Real {
			v = complex(real(v), 0)
		}
		sweep[i] = complex64(v)
		energy += real(v)*real(v) + imag(v)*imag(v)
	}
	for i := range sweep {
		sweep[i] *= complex(float32(1/math.Sqrt(energy)), 0)
	}
	return sweep
}

// oscillator returns the sky frequency, in MHz, that is recorded as 0 Hz.
func oscillator(f recording.Format) float64 {
	if f.Real {
		return f.Centre - f.Bandwidth/2
	}
	return f.Centre
}
