package pulsar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// A telescope gives out a recording as time passes. It refuses to read what has not come, or was given up.
type telescope struct {
	recording.Recording
	speed      float64 // times the real rate
	start      time.Time
	come, gone atomic.Int64
}

func (t *telescope) Poll() (int64, error) {
	if t.start.IsZero() {
		t.start = time.Now()
	}
	t.come.Store(min(t.Samples, int64(time.Since(t.start).Seconds()*t.speed*t.Format.Rate())))
	if t.come.Load() == t.Samples {
		return t.Samples, io.EOF
	}
	return t.come.Load(), nil
}

func (t *telescope) Need(from, _ int64) { t.gone.Store(max(from, t.gone.Load())) }

func (t *telescope) ReadAt(p []byte, offset int64) (int, error) {
	if size := int64(t.Format.SampleBytes()); len(p) > 0 && (offset < t.gone.Load()*size || offset+int64(len(p)) > t.come.Load()*size) {
		return 0, fmt.Errorf("%d bytes at %d are not there", len(p), offset)
	}
	return t.Data.ReadAt(p, offset)
}

func live(req Request, speed float64) Request {
	t := &telescope{Recording: req.Recording, speed: speed}
	req.Live, req.Recording.Data, req.Recording.Samples = &Live{Stream: t}, t, 0
	return req
}

func wantSame(t *testing.T, got, want *Result) {
	t.Helper()
	if got.Plan != want.Plan || got.Series.SHA256() != want.Series.SHA256() ||
		!reflect.DeepEqual(got.Candidates, want.Candidates) || !reflect.DeepEqual(got.Pulses, want.Pulses) {
		t.Errorf("the result differs from the whole recording's: %d bins against %d; stopped by %v", got.Plan.Bins, want.Plan.Bins, got.Stopped)
	}
}

// noise returns a request for so many samples of random bytes.
func noise(format recording.Format, samples int64, trials dedisperse.Trials) Request {
	data := make([]byte, samples*int64(format.SampleBytes()))
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return Request{Recording: recording.Recording{Format: format, Samples: samples, Data: bytes.NewReader(data)}, Trials: trials}
}

func TestAStreamGivesTheWholeRecordingsResult(t *testing.T) {
	filterbank := recording.Format{Kind: recording.Filterbank, Coding: recording.Unsigned8, Centre: 400, Bandwidth: -32, Channels: 8, Polarisations: 1, Interval: 1e-3}
	channels := recording.Format{Centre: 150, Bandwidth: 0.25, Channels: 4, Polarisations: 1}
	for name, req := range map[string]Request{
		"voltages":   request(t, small()),
		"channels":   noise(channels, 60_001, dedisperse.Trials{From: 100, Count: 1}),
		"filterbank": noise(filterbank, 40_001, dedisperse.Trials{Step: 100, Count: 3}),
	} {
		want, duration := search(t, alone(1), req), float64(req.Recording.Samples)/req.Recording.Format.Rate()
		for _, seconds := range []float64{0.3, 1e-9} {
			t.Run(fmt.Sprint(name, " in ", seconds), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { wantSame(t, search(t, alone(3), live(req, duration/seconds)), want) })
			})
		}
	}
}

func TestSitesShareAStreamByTheirLinksAndSayWhetherTheyKeepUp(t *testing.T) {
	req := noise(small().Format, 1<<20, dedisperse.Trials{From: 1, Count: 1}) // 1 MB for each second
	if testbed.RaceDetectorIsOn() {
		req.Recording.Samples /= 2
	}
	want := search(t, alone(1), req)
	for _, capacity := range []float64{0.4, 4} {
		synctest.Test(t, func(t *testing.T) {
			bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1, 1}, Memory: []int64{1}, NoCompression: true, Shapes: map[[2]int]emulate.Shape{
				{0, 1}: {Delay: 10 * time.Millisecond, BytesPerSecond: capacity * 250e3},
				{0, 2}: {Delay: 10 * time.Millisecond, BytesPerSecond: capacity * 750e3},
			}})
			req, told := live(req, 1), 0
			req.Live.Status = func(Pace) { told++ }
			got := search(t, bed.Run, req)
			wantSame(t, got, want)
			p, sites := *got.Pace, got.Sites
			if p.KeepsUp != (capacity > 1) || p.Capacity < 0.6*capacity || p.Capacity > 1.1*capacity || (p.PeakBacklog < 0.4*p.Received) != p.KeepsUp || told < 2 {
				t.Errorf("links for %g times the telescope's rate gave %+v, told %d times", capacity, p, told)
			}
			if p.Rate < 0.7*min(1, capacity) {
				t.Errorf("links for %g times the telescope's rate stood idle: %+v", capacity, p)
			}
			if sites[0].Workers != 0 || math.Abs(sites[2].Share-0.75) > 0.1 {
				t.Errorf("got %+v", sites)
			}
			if resent := float64(sites[1].Received.Bytes+sites[2].Received.Bytes)/(4*float64(got.Plan.Samples)) - 1; resent > 0.06 {
				t.Errorf("%.0f%% was sent twice", 100*resent)
			}
		})
	}
}

func TestAStreamKeepsToFixedShares(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives a thread's CPU time")
	}
	req := live(noise(small().Format, 1<<19, dedisperse.Trials{From: 1, Count: 1}), 1e9)
	req.FixedShares = true
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, testbed.Layout{
			Ranks: []int{1, 1}, Speeds: []float64{1, 1}, ActualSpeeds: []launch.ActualSpeed{{Site: testbed.SiteName(1), Speed: 0.1}},
			Shape: emulate.Shape{Delay: time.Microsecond, BytesPerSecond: 1e11},
		})
		if sites := search(t, bed.Run, req).Sites; math.Abs(sites[1].Share-0.5) > 0.1 {
			t.Errorf("got %+v", sites)
		}
	})
}

func TestSignalsAreReportedOnceAsTheyAppear(t *testing.T) {
	o := small()
	o.Duration = 2 * time.Second
	pulsar := request(t, o)
	o.Pulsar.Period, o.Pulsar.Duty, o.Pulsar.Brightness = 0.7, 0.002, 3 // at 0.35, 1.05 and 1.75 s
	o.Duration = 1700 * time.Millisecond
	bursts := request(t, o)
	findings := func(req Request) (found []Finding) {
		synctest.Test(t, func(t *testing.T) {
			req = live(req, 1)
			req.Live.Found = func(f Finding) { found = append(found, f) }
			search(t, alone(2), req)
		})
		return found
	}
	var candidates, pulses []string
	for _, f := range findings(pulsar) {
		if c := f.Candidate; c != nil {
			candidates = append(candidates, fmt.Sprintf("%.1f ms, early %t", c.Period*1e3, f.After < 1))
		}
	}
	for _, f := range findings(bursts) {
		if p := f.Pulse; p != nil {
			pulses = append(pulses, fmt.Sprintf("%.2f s, early %t", p.Time, f.After < p.Time+0.5))
		}
	}
	if got := strings.Join(append(candidates, pulses...), "; "); got != "7.3 ms, early true; 0.35 s, early true; 1.05 s, early true" {
		t.Errorf("got %s", got)
	}
}

func TestAUserWhoIsSlowToListenHoldsUpNoDealing(t *testing.T) {
	req := live(noise(small().Format, 1<<19, dedisperse.Trials{From: 1, Count: 1}), 1)
	req.Live.Status = func(Pace) { time.Sleep(time.Hour) }
	synctest.Test(t, func(t *testing.T) {
		if p := search(t, alone(2), req).Pace; p.Elapsed > p.Received+0.1 {
			t.Errorf("got %+v", p)
		}
	})
}

func TestAStreamThatCannotGoOnStillGivesItsResult(t *testing.T) {
	req := request(t, small())
	whole := search(t, alone(1), req)
	synctest.Test(t, func(t *testing.T) {
		full, cut := live(req, 1), req
		full.SeriesBytes = 4 * 3 * 9000
		got := search(t, alone(2), full)
		cut.Recording.Samples = got.Plan.Samples
		wantSame(t, got, search(t, alone(1), cut))
		if got.Plan.Bins != 9000 || len(got.Candidates) != 1 || !strings.Contains(fmt.Sprint(got.Stopped), "reached their limit") {
			t.Errorf("at the limit: %d bins, %d candidates, %v", got.Plan.Bins, len(got.Candidates), got.Stopped)
		}
	})
	req.Recording.Data = badSector{req.Recording.Data, 700_000}
	for _, speed := range []float64{1, 1e9} {
		synctest.Test(t, func(t *testing.T) {
			got := search(t, alone(2), live(req, speed))
			if got.Plan.Bins < whole.Plan.Bins/2 || !reflect.DeepEqual(got.Series, whole.Series.upTo(got.Plan.Bins)) ||
				len(got.Candidates) != 1 || errors.Unwrap(got.Stopped) == nil {
				t.Errorf("before a bad sector: %d bins of %d, %d candidates, %v", got.Plan.Bins, whole.Plan.Bins, len(got.Candidates), got.Stopped)
			}
		})
	}
}
