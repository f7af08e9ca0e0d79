package dedisperse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
)

var band = recording.Format{Centre: 408, Bandwidth: 1, Channels: 1, Polarisations: 1}

func everyFormat(t *testing.T, test func(*testing.T, recording.Format)) {
	for i := range 8 {
		f := band
		f.Bandwidth, f.Polarisations, f.Real = float64(1-i&1*2), 1+i>>1&1, i>>2 == 1
		t.Run(fmt.Sprintf("%+v", f), func(t *testing.T) { test(t, f) })
	}
}

func mustPlan(tb testing.TB, f recording.Format, samples int, trials Trials, resolution time.Duration) Plan {
	tb.Helper()
	p, err := NewPlan(f, int64(samples), trials, resolution)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// blocks returns what Process gives for n blocks of a recording, from first on.
func blocks(e *Engine, data []byte, first int64, n int) []float32 {
	offset, size := e.plan.Span(first, n)
	raw, out := make([]byte, size), make([]float32, e.plan.Trials.Count*n*e.plan.BlockBins)
	e.plan.Format.Coding.Silence(raw)
	copy(raw[max(0, -offset):], data[max(0, offset):])
	if err := e.Process(context.Background(), out, raw, n); err != nil {
		panic(err)
	}
	return out
}

// series returns the series of the last trial.
func series(e *Engine, data []byte) []float32 {
	p, n := e.plan, int(e.plan.Blocks())
	return blocks(e, data, 0, n)[(p.Trials.Count-1)*n*p.BlockBins:][:p.Bins]
}

// impulse returns a recording of nothing but a dispersed impulse in the last polarisation.
func impulse(f recording.Format, dm float64, at, samples int) []byte {
	values, sweep := make([]complex64, samples*f.SampleValues()), simulate.Sweep(f, dm)
	for i, v := range sweep {
		values[at*f.SampleValues()+i] = v * complex(float32(60*math.Sqrt(float64(len(sweep)))), 0)
	}
	raw := make([]byte, samples*f.SampleBytes())
	f.Encode(raw, values, f.Polarisations-1)
	return raw
}

func total(x []float32) (sum float64) {
	for _, v := range x {
		sum += float64(v)
	}
	return sum
}

func TestImpulseIsRestoredAtEveryBoundary(t *testing.T) {
	everyFormat(t, func(t *testing.T, f recording.Format) {
		const samples = 20000
		p := mustPlan(t, f, samples, Trials{From: 3, Step: 0.5, Count: 5}, time.Microsecond)
		e := NewEngine(p)
		for _, at := range []int{0, p.BlockBins - 1, p.BlockBins, 2*p.BlockBins - 300, int(p.Bins) - 1} {
			raw := impulse(f, 5, at, samples)
			var recorded float64
			for _, b := range raw {
				recorded += float64(int8(b)) * float64(int8(b)) / float64(f.SampleValues())
			}
			if part := float64(series(e, raw)[at]) / recorded; part < 0.95 || part > 1 {
				t.Errorf("sample %d holds %.1f%% of the impulse", at, 100*part)
			}
		}
	})
}

func TestWrongSignsSmearTheImpulse(t *testing.T) {
	everyFormat(t, func(t *testing.T, f recording.Format) {
		const samples, at = 8000, 3000
		raw, trials := impulse(f, 5, at, samples), Trials{From: 5, Count: 1}
		conjugated := NewEngine(mustPlan(t, f, samples, trials, time.Microsecond))
		m := conjugated.method.(*coherent)
		m.channels[0] = m.convolver.newChannel(0, Trials{From: -5, Count: 1}, nil)
		f.Bandwidth = -f.Bandwidth
		mirrored := NewEngine(mustPlan(t, f, samples, trials, time.Microsecond))
		for name, e := range map[string]*Engine{"phase": conjugated, "sideband": mirrored} {
			if s := series(e, raw); !(float64(slices.Max(s)) < 0.02*total(s)) {
				t.Errorf("with the wrong %s, one sample holds %g of %g", name, slices.Max(s), total(s))
			}
		}
	})
}

func noise(size int) []byte {
	rng, raw := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range raw {
		raw[i] = byte(int8(math.Round(10 * rng.NormFloat64())))
	}
	return raw
}

func TestWithoutDispersionEverySampleIsItsOwnPower(t *testing.T) {
	const samples = 10001
	raw := noise(2 * samples)
	got := series(NewEngine(mustPlan(t, band, samples, Trials{Count: 1}, time.Microsecond)), raw)
	if len(got) != samples {
		t.Fatalf("%d bins from %d samples", len(got), samples)
	}
	for i := range got {
		re, im := float32(int8(raw[2*i])), float32(int8(raw[2*i+1]))
		if want := re*re + im*im; math.Abs(float64(got[i]-want)) > 0.01 {
			t.Fatalf("bin %d is %g, want %g", i, got[i], want)
		}
	}
}

func TestSteppingDoesNotDrift(t *testing.T) {
	const samples = 1000
	raw, many := noise(2*samples), Trials{From: 1, Step: 0.001, Count: MaxTrials}
	stepped := series(NewEngine(mustPlan(t, band, samples, many, 16*time.Microsecond)), raw)
	direct := series(NewEngine(mustPlan(t, band, samples, Trials{From: many.Max(), Count: 1}, 16*time.Microsecond)), raw)
	for i := range direct {
		if math.Abs(float64(stepped[i]/direct[i])-1) > 3e-4 {
			t.Fatalf("bin %d is %g after %d steps, and %g directly", i, stepped[i], many.Count, direct[i])
		}
	}
}

func TestPlanRefusals(t *testing.T) {
	for _, c := range []struct {
		samples    int64
		dm         float64
		resolution time.Duration
		want       string
	}{
		{1000, 100, 0, "DM 100 needs a recording of at least 12.3 ms, for its sweep across the band; this one lasts 1 ms, enough for DM 8.17 at most"},
		{0, 0, 0, "the recording lasts 0 s"},
		{1000, 1e308, 0, "enough for DM 8.17 at most"},
		{1000, 0, time.Second, "less than one bin of 1 s"},
		{1000, 0, -1, "negative"},
		{1 << 40, 1e6, 0, "this band allows DM 137000 at most"},
		{1 << 40, 0, time.Hour, "above the limit of 16.78 s"},
	} {
		_, err := NewPlan(band, c.samples, Trials{From: c.dm, Count: 1}, c.resolution)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	// What the first refusal offers works.
	mustPlan(t, band, 1000, Trials{From: 8.17, Count: 1}, 0)
	mustPlan(t, band, 12300, Trials{From: 100, Count: 1}, 0)
}

func TestTrialsFlag(t *testing.T) {
	for text, want := range map[string]string{
		"0:0.3:0.1": "0:0.3:0.1", "10 : 20 : 3": "10:19:3", "26.5": "26.5", "5:5:0": "5", "0:1e-3:5e-4": "0:0.001:0.0005",
		"1:2": "1:2", "7:7": "7", "1:2:3:4": "FROM:TO:STEP", "1,5": `"1,5" is not a number`, "-1:2:1": "0 or more", "nan": "not a number",
		"3:2:1": "below FROM", "1:2:0": "does not advance", "0:4096:1": "limit of 4096",
	} {
		var trials Trials
		if err := trials.Set(text); err == nil && trials.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want %q", text, trials, err, want)
		}
	}
}

func TestAnAbortDoesNotWaitForTheBlock(t *testing.T) {
	p := mustPlan(t, band, 1<<20, Trials{Step: 0.01, Count: 100}, 0)
	_, size := p.Span(0, 1)
	out, aborted := make([]float32, p.Trials.Count*p.BlockBins), errors.New("another site failed")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(aborted)
	if err := NewEngine(p).Process(ctx, out, noise(size), 1); !errors.Is(err, aborted) || slices.Max(out) > 0 {
		t.Errorf("got %v, and bins of up to %g", err, slices.Max(out))
	}
}

func BenchmarkProcess(b *testing.B) {
	for _, dm := range []float64{4, 80, 1300} {
		p := mustPlan(b, band, 1<<30, Trials{From: dm, Step: 0.01, Count: 16}, 0)
		b.Run(fmt.Sprint(p.BlockSize), func(b *testing.B) {
			_, size := p.Span(0, 1)
			e, raw, out := NewEngine(p), noise(size), make([]float32, p.Trials.Count*p.BlockBins)
			for b.Loop() {
				if err := e.Process(b.Context(), out, raw, 1); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*len(out)*p.BinSamples)/1e6/b.Elapsed().Seconds(), "Msample·DM/s")
		})
	}
}
