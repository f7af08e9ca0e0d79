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

// inChannels returns f with four channels as wide as its one.
func inChannels(f recording.Format) recording.Format {
	f.Channels, f.Bandwidth = 4, 4*f.Bandwidth
	return f
}

// sweptImpulse returns a recording of an impulse that reaches each channel by the delay law, to the nearest sample.
func sweptImpulse(f recording.Format, dm float64, at, samples int) []byte {
	raw := make([]byte, samples*f.SampleBytes())
	for c := range f.Channels {
		top, sweep := f.Channel(c).Top(), simulate.Sweep(f.Channel(c), dm)
		for i := range sweep {
			sweep[i] *= complex(float32(60*math.Sqrt(float64(len(sweep)))), 0)
		}
		start := at + int(math.Round(dm/2.41e-4*(1/(top*top)-1/(f.Top()*f.Top()))*f.Rate()))
		f.Encode(raw[start*f.SampleBytes():], sweep, c*f.Polarisations+c%f.Polarisations)
	}
	return raw
}

func TestChannelsAreAlignedToTheSample(t *testing.T) {
	everyFormat(t, func(t *testing.T, f recording.Format) {
		const samples = 9000
		f = inChannels(f)
		p := mustPlan(t, f, samples, Trials{From: 1, Step: 2, Count: 3}, time.Microsecond)
		e := NewEngine(p)
		for _, at := range []int{0, p.Stride - 1, int(p.Bins) - 1} {
			if s := series(e, sweptImpulse(f, 5, at, samples)); float64(s[at]) < 0.95*total(s) {
				t.Errorf("sample %d holds %g of %g", at, s[at], total(s))
			}
		}
	})
}

func TestEverySampleOfEveryChannelIsCountedOnce(t *testing.T) {
	const samples, width = 40000, 7
	f := inChannels(band)
	raw, p := noise(samples*f.SampleBytes()), mustPlan(t, f, samples, Trials{Step: 2.5, Count: 3}, width*time.Microsecond)
	if p.Blocks() < 2 || p.BlockSize > 4096 {
		t.Fatalf("%d blocks, with transforms of %d", p.Blocks(), p.BlockSize)
	}
	got, want := series(NewEngine(p), raw), make([]float32, p.Bins)
	for c := range f.Channels {
		top := f.Channel(c).Top()
		var alone []byte
		for i := range samples {
			alone = append(alone, raw[2*(i*f.Channels+c):][:2]...)
		}
		powers := series(NewEngine(mustPlan(t, f.Channel(c), samples, single(5), time.Microsecond)), alone)
		powers = powers[int(math.Round(5/2.41e-4*(1/(top*top)-1/(410.0*410))*1e6)):]
		for i, v := range powers[:min(len(powers), len(want)*width)] {
			want[i/width] += v / width
		}
	}
	for i := range want {
		// The two differ in where the filter's ringing is cut off. A channel left out would take a quarter.
		if math.Abs(float64(got[i]/want[i])-1) > 0.05 {
			t.Fatalf("bin %d is %g, and %g channel by channel", i, got[i], want[i])
		}
	}
}

func TestASimulatedBurstArrivesOnTimeInEveryCoding(t *testing.T) {
	f := recording.Format{Centre: 408, Bandwidth: -2, Channels: 16, Polarisations: 1}
	o := simulate.Observation{Format: f, Duration: 30 * time.Millisecond, Pulsar: simulate.Pulsar{DM: 40, Period: 1, Duty: 1e-4, Brightness: 4, Burst: 0.0101}}
	var signed bytes.Buffer
	if err := o.Write(t.Context(), &signed); err != nil {
		t.Fatal(err)
	}
	for coding, code := range map[recording.Coding]func(v int) int{
		recording.Signed8: func(v int) int { return v },
		recording.Offset8: func(v int) int { return v + 128 },
		recording.Offset4: func(v int) int { return min(max(v>>2+8, 0), 15) },
		recording.Offset2: func(v int) int { return min(max(v>>3+2, 0), 3) },
	} {
		raw := make([]byte, signed.Len())
		for i, b := range signed.Bytes() {
			raw[i] = byte(code(int(int8(b))))
		}
		f.Coding = coding
		s := series(NewEngine(mustPlan(t, f, int(o.Samples()), single(40), 200*time.Microsecond)), raw)
		if peak := slices.Index(s, slices.Max(s)); peak != 50 {
			t.Errorf("coding %d: the burst is in bin %d, want 50", coding, peak)
		}
	}
}

func TestAnySplitGivesTheSameBits(t *testing.T) {
	for f, samples := range map[recording.Format]int{inChannels(band): 60000, filterbank: filterbankSamples} {
		raw, p := noise(samples*f.SampleBytes()), mustPlan(t, f, samples, Trials{Step: 5, Count: 2}, 0)
		e := NewEngine(p)
		want := series(e, raw)
		for block := p.Blocks() - 1; block >= 0; block-- {
			got := blocks(e, raw, block, 1)[p.BlockBins:]
			if rest := want[block*int64(p.BlockBins):]; p.Blocks() < 3 || !slices.Equal(got[:min(len(got), len(rest))], rest[:min(len(got), len(rest))]) {
				t.Errorf("%+v: block %d of %d differs by itself", f, block, p.Blocks())
			}
		}
	}
}

func TestLimitsOfManyChannels(t *testing.T) {
	guppi := recording.Format{Centre: 1500, Bandwidth: 187.5, Channels: 64, Polarisations: 2}
	chime := recording.Format{Centre: 600, Bandwidth: -400, Channels: 1024, Polarisations: 2}
	if p := mustPlan(t, guppi, Endless, single(100), 0); p.BlockSize > 1<<14 || p.Extent*guppi.SampleBytes() > 70<<20 {
		t.Errorf("transforms of %d, and blocks of %d samples", p.BlockSize, p.Extent)
	}
	for f, want := range map[recording.Format]string{guppi: "the limit is 512 MiB; this band allows DM 1540", chime: "samples of a channel, and with one bin the limit is 16384; this band allows DM 17.2"} {
		if _, err := NewPlan(f, Endless, single(2000), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
