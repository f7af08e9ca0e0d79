package dedisperse

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
)

// filterbank has a group of channels and part of another, and windows of 512 bins. DM 1 sweeps across 0.93 of its samples.
var filterbank = recording.Format{
	Kind: recording.Filterbank, Coding: recording.Unsigned8, Centre: 1400, Bandwidth: -300, Channels: 80, Polarisations: 1, Interval: 1e-3,
}

const filterbankSamples = 4500

func observe(tb testing.TB, f recording.Format, pulsar simulate.Pulsar, interference simulate.Interference) []byte {
	tb.Helper()
	if pulsar.Period == 0 {
		pulsar.Period, pulsar.Duty = 0.1, 0.02
	}
	var raw bytes.Buffer
	o := simulate.Observation{Format: f, Duration: filterbankSamples * time.Millisecond, Pulsar: pulsar, Interference: interference, Seed: 1}
	if err := o.Write(tb.Context(), &raw); err != nil {
		tb.Fatal(err)
	}
	return raw.Bytes()
}

// at returns a filterbank's series at one DM.
func at(tb testing.TB, f recording.Format, raw []byte, trials Trials, mask Mask) []float32 {
	tb.Helper()
	p, err := mustPlan(tb, f, len(raw)/f.SampleBytes(), trials, 0).Masked(mask)
	if err != nil {
		tb.Fatal(err)
	}
	return series(NewEngine(p), raw)
}

func single(dm float64) Trials { return Trials{From: dm, Count: 1} }

func meanAndSigma(x []float32) (mean, sigma float64) {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = float64(v)
	}
	return stat.MeanStdDev(wide, nil)
}

// bruteForce levels each channel by its plain statistics over the whole recording, and sums along the sweep.
func bruteForce(f recording.Format, raw []byte, dm float64, width int) []float32 {
	bins := len(raw) / f.SampleBytes() / width
	sums := make([]float32, bins)
	for c := range f.Channels {
		x := make([]float32, bins)
		for i := range bins * width {
			x[i/width] += power(f.Coding, raw, i*f.Channels+c)
		}
		mean, sigma := meanAndSigma(x)
		sky := f.Centre + f.Bandwidth*((float64(c)+0.5)/float64(f.Channels)-0.5)
		delay := int(math.Round(dm / 2.41e-4 * (1/(sky*sky) - 1/(1550.0*1550)) / f.Interval / float64(width)))
		for i, v := range x[delay:] {
			sums[i] += float32((float64(v) - mean) / sigma / math.Sqrt(float64(f.Channels)))
		}
	}
	return sums[:bins-int(f.Sweep(dm)/f.Interval)/width-1]
}

func TestFilterbankAgreesWithBruteForce(t *testing.T) {
	for i, coding := range []recording.Coding{recording.Unsigned8, recording.Unsigned16, recording.Float32, recording.Unsigned8} {
		f, width := filterbank, 1+i/2*2
		f.Coding, f.Bandwidth = coding, f.Bandwidth*float64(1-i%2*2)
		raw := observe(t, f, simulate.Pulsar{DM: 300, Burst: 2.0485, Brightness: 0.03}, simulate.Interference{})
		got := series(NewEngine(mustPlan(t, f, filterbankSamples, Trials{From: 100, Step: 100, Count: 3}, time.Duration(width)*time.Millisecond)), raw)
		want := bruteForce(f, raw, 300, width)
		for bin := range want {
			// Local levels differ from the overall ones by their own noise. One channel misplaced adds 0.16.
			want[bin] -= got[bin]
		}
		if mean, sigma := meanAndSigma(want); math.Hypot(mean, sigma) > 0.09 {
			t.Errorf("%+v: the series differs by %.3f ± %.3f", f, mean, sigma)
		}
		if peak := slices.Index(got, slices.Max(got)); peak != 2048/width || got[peak] < 10 {
			t.Errorf("%+v: the burst is %.1f high in bin %d, want it in %d", f, got[peak], peak, 2048/width)
		}
	}
}

func TestFilterbankBitsDoNotDependOnBlocks(t *testing.T) {
	raw := observe(t, filterbank, simulate.Pulsar{DM: 200, Brightness: 0.02},
		simulate.Interference{Tones: []float64{1300}, Spikes: []time.Duration{511 * time.Millisecond, 2048 * time.Millisecond}})
	p := mustPlan(t, filterbank, filterbankSamples, Trials{Step: 100, Count: 3}, 0)
	want := series(NewEngine(p), raw)
	p.Extent -= p.BlockBins - p.Window
	p.BlockBins = p.Window
	live := mustPlan(t, filterbank, Endless, p.Trials, 0).UpTo(filterbankSamples)
	for name, p := range map[string]Plan{"short blocks": p, "an endless plan": live} {
		if !slices.Equal(series(NewEngine(p), raw), want) {
			t.Errorf("%s changed the series", name)
		}
	}
}

func TestDriftIsLevelledWithoutSteps(t *testing.T) {
	f := filterbank
	f.Coding = recording.Float32
	raw := observe(t, f, simulate.Pulsar{}, simulate.Interference{})
	for i := range len(raw) / 4 {
		binary.LittleEndian.PutUint32(raw[4*i:], math.Float32bits(power(f.Coding, raw, i)+1e4+float32(i/f.Channels)/100))
	}
	// Levels that were constant in each window would leave a sawtooth of ±4.
	if mean, sigma := meanAndSigma(at(t, f, raw, single(0), Mask{})[512:3584]); math.Abs(mean) > 0.1 || math.Abs(sigma-1) > 0.06 {
		t.Errorf("the series is %.2f ± %.2f", mean, sigma)
	}
}

func TestALongSweepCutsNothingFromAShortFilterbank(t *testing.T) {
	raw := observe(t, filterbank, simulate.Pulsar{}, simulate.Interference{})
	got := at(t, filterbank, raw, single(3000), Mask{})
	if _, sigma := meanAndSigma(got[3000:4000]); len(got) != filterbankSamples || math.Abs(sigma-1) > 0.1 {
		t.Errorf("%d bins, with noise of %.2f where part of the band has run out", len(got), sigma)
	}
	if got := at(t, filterbank, raw[:10*filterbank.Channels], single(1e9), Mask{}); len(got) != 10 || slices.Max(got) != 0 {
		t.Errorf("a sweep far longer than the recording gave %v", got)
	}
}

func TestValuesThatAreNotFinite(t *testing.T) {
	f := filterbank
	f.Coding = recording.Float32
	raw := observe(t, f, simulate.Pulsar{}, simulate.Interference{})
	for i, v := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32} {
		binary.LittleEndian.PutUint32(raw[4*(i*80001):], math.Float32bits(float32(v)))
	}
	clear(raw[1000*f.SampleBytes() : 1100*f.SampleBytes()]) // lost samples
	if got := at(t, f, raw, single(50), Mask{}); !(slices.Max(got) < 5 && slices.Min(got) > -5) {
		t.Errorf("the series runs from %g to %g", slices.Min(got), slices.Max(got))
	}

	f.Kind, f.Channels = recording.Series, 1
	p := mustPlan(t, f, 100, single(5), 0)
	if err := NewEngine(p).Process(t.Context(), make([]float32, p.BlockBins), raw, 1); err == nil || !strings.Contains(err.Error(), "NaN") {
		t.Errorf("a series with NaN gave %v", err)
	}
}

func TestASeriesPassesAsItIs(t *testing.T) {
	f := recording.Format{Kind: recording.Series, Coding: recording.Float32, Channels: 1, Polarisations: 1, Interval: 1e-5}
	values := make([]float32, seriesBlock+5)
	for i := range values {
		values[i] = float32(i - 7)
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, values)
	if got := at(t, f, raw, single(112), Mask{}); !slices.Equal(got, values) {
		t.Error("the series changed")
	}
	if got := series(NewEngine(mustPlan(t, f, len(values), single(112), 30*time.Microsecond)), raw); len(got) != len(values)/3 || got[5462] != values[3*5462+1] {
		t.Errorf("%d coarser bins, ending in %g", len(got), got[len(got)-1])
	}
}

func TestAddRowsMatchesItsTwin(t *testing.T) {
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float32, 1000)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	for rows := 1; rows <= 9; rows++ {
		starts := make([]int32, rows)
		for i := range starts {
			starts[i] = rng.Int32N(int32(len(values) - stripBins + 1))
		}
		got, want := slices.Clone(values), slices.Clone(values)
		addRows((*strip)(got[rows:]), values, starts)
		addRowsGo((*strip)(want[rows:]), values, starts)
		if !slices.Equal(got, want) {
			t.Errorf("the sums of %d rows differ", rows)
		}
	}
}

func TestBytesAreAddedWithoutOverflow(t *testing.T) {
	raw, sums := bytes.Repeat([]byte{255, 254, 0, 1, 2, 3, 4, 128, 9}, 600), make([]float32, 8)
	addSamples(sums, recording.Unsigned8, raw, 9, 600)
	for c, sum := range sums {
		if sum != 600*float32(raw[c]) {
			t.Errorf("600 times %d gave %g", raw[c], sum)
		}
	}
}

func BenchmarkFilterbank(b *testing.B) {
	f := filterbank
	f.Channels, f.Interval = 1024, 128e-6
	for _, count := range []int{1, 1024} {
		p := mustPlan(b, f, 1<<30, Trials{From: 0, Step: 0.14, Count: count}, 0)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			_, size := p.Span(0, 1)
			e, raw, out := NewEngine(p), observe(b, f, simulate.Pulsar{Period: 10, Duty: 1e-3}, simulate.Interference{})[:size], make([]float32, count*p.BlockBins)
			for b.Loop() {
				if err := e.Process(b.Context(), out, raw, 1); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*p.Advance())/1e6/b.Elapsed().Seconds(), "Mvalue/s")
			b.ReportMetric(float64(b.N*p.Advance()*count)/1e9/b.Elapsed().Seconds(), "Gvalue·DM/s")
		})
	}
}
