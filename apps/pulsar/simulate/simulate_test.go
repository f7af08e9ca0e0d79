package simulate

import (
	"bytes"
	"math"
	"math/cmplx"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

func TestTheSweepFallsByTheDelayLaw(t *testing.T) {
	const dm = 10
	for _, bandwidth := range []float64{2, -2} {
		f := recording.Format{Centre: 200, Bandwidth: bandwidth, Channels: 1, Polarisations: 1}
		sweep := Sweep(f, dm)
		for _, sky := range []float64{200.9, 200, 199.1} {
			i := int(dm / 2.41e-4 * (1/(sky*sky) - 1/(201.0*201)) * f.Rate())
			turns := cmplx.Phase(complex128(sweep[i+1]/sweep[i])) / (2 * math.Pi)
			if got := f.Centre + turns*bandwidth; math.Abs(got-sky) > 1e-3 {
				t.Errorf("bandwidth %g: at the time of %g MHz, the sweep is at %g", bandwidth, sky, got)
			}
		}
	}
}

func valid() Observation {
	return Observation{
		Format:   recording.Format{Centre: 408, Bandwidth: 1, Channels: 1, Polarisations: 2, Real: true},
		Duration: 50001 * time.Microsecond,
		Pulsar:   Pulsar{DM: 5, Period: 0.01, Duty: 0.1, Brightness: 1},
	}
}

func TestTheSeedDecidesTheBytes(t *testing.T) {
	var files [3]bytes.Buffer
	for i := range files {
		o := valid()
		o.Seed = uint64(i / 2)
		if err := o.Write(t.Context(), &files[i]); err != nil || files[i].Len() != 4*50001 {
			t.Fatalf("wrote %d bytes, %v", files[i].Len(), err)
		}
	}
	if !bytes.Equal(files[0].Bytes(), files[1].Bytes()) || bytes.Equal(files[0].Bytes(), files[2].Bytes()) {
		t.Error("want the same bytes from one seed, and others from another")
	}
}

func TestRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*Observation){
		"duration":   func(o *Observation) { o.Duration = -time.Second },
		"bandwidth":  func(o *Observation) { o.Format.Bandwidth = 0 },
		"DM":         func(o *Observation) { o.Pulsar.DM = 1e9 },
		"period":     func(o *Observation) { o.Pulsar.Period = 0 },
		"duty":       func(o *Observation) { o.Pulsar.Duty = 1 },
		"brightness": func(o *Observation) { o.Pulsar.Brightness = math.NaN() },
	} {
		o := valid()
		spoil(&o)
		if err := o.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about the %s", err, want)
		}
	}
}
