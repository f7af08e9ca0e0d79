package dedisperse

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
)

var unmasked = Mask{Manual: true}

func maskOf(tb testing.TB, text string) (m Mask) {
	tb.Helper()
	if err := m.Set(text); err != nil {
		tb.Fatal(err)
	}
	return m
}

// flicker returns the S/N of a tone's flicker in a series of 1 ms bins.
func flicker(x []float32) float64 {
	var sum float64
	for i, v := range x {
		sum += float64(v) * float64(1-i/10%2*2)
	}
	_, sigma := meanAndSigma(x)
	return math.Abs(sum) / sigma / math.Sqrt(float64(len(x)))
}

func TestTheMaskRemovesInterference(t *testing.T) {
	raw := observe(t, filterbank, simulate.Pulsar{},
		simulate.Interference{Tones: []float64{1301, 1305, 1500.5}, Spikes: []time.Duration{700 * time.Millisecond, 3 * time.Second}})
	if got := at(t, filterbank, raw, single(0), unmasked); flicker(got) < 10 || slices.Max(got) < 20 {
		t.Fatalf("unmasked, the tones have S/N %.1f and the spikes %.1f", flicker(got), slices.Max(got))
	}
	if got := at(t, filterbank, raw, single(0), Mask{}); flicker(got) > 3 || slices.Max(got) > 4.5 {
		t.Errorf("masked, the tones have S/N %.1f and the spikes %.1f", flicker(got), slices.Max(got))
	}
	named := maskOf(t, "1300:1306,1500.5")
	named.Manual = true
	if got := at(t, filterbank, raw, single(0), named); flicker(got) > 3 || slices.Max(got) < 20 {
		t.Errorf("with the tones named, they have S/N %.1f and the spikes %.1f", flicker(got), slices.Max(got))
	}
	s, err := mustPlan(t, filterbank, filterbankSamples, single(0), 0).Survey(t.Context(), bytes.NewReader(raw))
	if err != nil || !slices.Equal(s.Channels, []float64{1499.375, 1304.375, 1300.625}) || math.Round(s.Spikes*filterbankSamples) != 2 || s.Examined != 1 {
		t.Errorf("the survey is %+v, %v", s, err)
	}
}

func TestTheMaskLeavesTheSkyAlone(t *testing.T) {
	for name, pulsar := range map[string]simulate.Pulsar{
		"noise":                    {},
		"a bright burst":           {DM: 300, Burst: 1.1, Period: 1, Duty: 0.01, Brightness: 0.3},
		"a bright burst of low DM": {DM: 10, Burst: 1, Period: 1, Duty: 0.002, Brightness: 0.3},
		"a bright pulsar of DM 3":  {DM: 3, Period: 0.253, Duty: 0.04, Brightness: 0.05},
		"narrow pulses of DM 3":    {DM: 3, Period: 0.0893, Duty: 0.01, Brightness: 0.04},
		"faint pulses of DM 3":     {DM: 3, Period: 0.0893, Duty: 0.04, Brightness: 0.007},
		"sweeps that overlap":      {DM: 200, Period: 0.089, Duty: 0.04, Brightness: 0.1},
		"sweeps that just overlap": {DM: 200, Period: 0.175, Duty: 0.06, Brightness: 0.1},
		"pulses that barely clip":  {DM: 30, Period: 0.0627, Duty: 0.1, Brightness: 0.4},
	} {
		raw := observe(t, filterbank, pulsar, simulate.Interference{})
		trials := Trials{Step: pulsar.DM, Count: 2}
		if !slices.Equal(at(t, filterbank, raw, trials, Mask{}), at(t, filterbank, raw, trials, unmasked)) {
			t.Errorf("the mask changed %s", name)
		}
	}
}

// Where a sweep just reaches into a span, the few channels that it has there can pass for interference.
func TestTheMaskCostsASlowSweepLittle(t *testing.T) {
	raw := observe(t, filterbank, simulate.Pulsar{DM: 1500, Burst: 1, Period: 1, Duty: 0.01, Brightness: 0.3}, simulate.Interference{})
	got, want := slices.Max(at(t, filterbank, raw, single(1500), Mask{})), slices.Max(at(t, filterbank, raw, single(1500), unmasked))
	if got < 0.96*want {
		t.Errorf("the burst is %.1f high, and %.1f unmasked", got, want)
	}
}

func TestANamedRangeIsCutFromVoltages(t *testing.T) {
	for _, f := range []recording.Format{
		{Centre: 408, Bandwidth: 0.2, Channels: 1, Polarisations: 1},
		{Centre: 408, Bandwidth: -0.2, Channels: 2, Polarisations: 1, Real: true},
	} {
		var raw bytes.Buffer
		o := simulate.Observation{
			Format: f, Duration: 200 * time.Millisecond, Pulsar: simulate.Pulsar{Period: 1, Duty: 0.1},
			Interference: simulate.Interference{Tones: []float64{408.03}},
		}
		if err := o.Write(t.Context(), &raw); err != nil {
			t.Fatal(err)
		}
		for text, removed := range map[string]bool{"408.02:408.04": true, "408:409": true, "407.96:407.98": false} {
			p, err := mustPlan(t, f, int(o.Samples()), single(0), time.Millisecond).Masked(maskOf(t, text))
			if got := flicker(series(NewEngine(p), raw.Bytes())); err != nil || got < 4 != removed {
				t.Errorf("%+v with mask %s: the tone has S/N %.1f, %v", f, text, got, err)
			}
		}
	}
}

func TestMaskFlag(t *testing.T) {
	for text, want := range map[string]string{
		"1300:1310, 1381.5": "1300:1310,1381.5", "1310-1300": "1300:1310", "1300:": "neither", "1:2:3": "neither", "nan": "neither",
		"1.3:1.4": "outside the band", "1000:1400,1400:2000": "leaves nothing", strings.Repeat("1,", MaxMaskRanges) + "1": "limit of 256",
	} {
		var m Mask
		err := m.Set(text)
		if err == nil {
			_, err = mustPlan(t, filterbank, 100, single(0), 0).Masked(m)
		}
		if err == nil && m.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want %q", text, &m, err, want)
		}
	}
}
