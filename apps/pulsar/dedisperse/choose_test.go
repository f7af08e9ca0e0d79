package dedisperse

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

func TestChosenTrialsFitAndLeaveNoGaps(t *testing.T) {
	survey := filterbank
	survey.Channels, survey.Interval = 4096, 64e-6
	guppi := recording.Format{Centre: 1500, Bandwidth: 187.5, Channels: 64, Polarisations: 2}
	for _, c := range []struct {
		format  recording.Format
		samples int64
		asked   Trials
	}{
		{filterbank, 5000, Trials{}}, {filterbank, 10, Trials{}}, {filterbank, 5000, Trials{From: 400, To: 550}},
		{survey, 1 << 20, Trials{}}, {survey, 1 << 20, Trials{To: 3000}}, {survey, Endless, Trials{}},
		{band, 1000, Trials{}}, {band, 1e7, Trials{}}, {band, 1e7, Trials{To: 500}}, {guppi, 1 << 24, Trials{}}, {guppi, Endless, Trials{}},
	} {
		f := c.format
		trials, resolution, err := Choose(f, c.samples, 0, c.asked, 0)
		if err != nil {
			t.Fatal(err)
		}
		p := mustPlan(t, f, int(c.samples), trials, resolution)
		t.Logf("%d channels, %d samples: %v, %d trials of %s", f.Channels, c.samples, trials, trials.Count, span(p.Resolution()))
		if trials.Count < 2 || trials.Count > MaxTrials || c.samples != Endless && 4*p.Bins*int64(trials.Count) > askedSeriesBytes {
			t.Errorf("%+v: %d trials of %d bins", c, trials.Count, p.Bins)
		}
		dms := trials.all()
		if c.asked.To > 0 && (dms[0] != c.asked.From || math.Abs(trials.Max()-c.asked.To) > 1.1*(trials.Max()-dms[len(dms)-2])) {
			t.Errorf("%+v: chose %v", c, trials)
		}
		for i := 1; i < len(dms); i++ {
			width := p.Resolution()
			if f.Kind == recording.Filterbank {
				width = math.Hypot(width, f.Sweep(dms[i])/float64(f.Channels))
			}
			if smear := f.Sweep(dms[i]-dms[i-1]) / width; smear < 0.8 || smear > 1.1 {
				t.Fatalf("%+v: the step to DM %g smears by %.2f widths", c, dms[i], smear)
			}
		}
	}
}

func TestChooseKeepsWhatWasAskedFor(t *testing.T) {
	if _, _, err := Choose(band, 1e9, 0, Trials{To: 500}, time.Microsecond); err == nil || !strings.Contains(err.Error(), "above the limit of 4096") {
		t.Errorf("too fine a resolution gave %v", err)
	}
	tim := recording.Format{Kind: recording.Series, Channels: 1, Interval: 1e-3}
	for _, asked := range []Trials{{}, single(112), {To: 200}} {
		if got, _, err := Choose(tim, 100, 112.38, asked, 0); err != nil || got != single(112.38) {
			t.Errorf("a series asked for %v gave %v, %v", asked, got, err)
		}
	}
	if _, _, err := Choose(tim, 100, 112.38, single(50), 0); err == nil || !strings.Contains(err.Error(), "already de-dispersed at DM 112.38") {
		t.Errorf("a series at another DM gave %v", err)
	}
}
