package pulsar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// small is an observation of about a dozen records.
func small() simulate.Observation {
	return simulate.Observation{
		Format:   recording.Format{Centre: 150, Bandwidth: 0.25, Channels: 1, Polarisations: 2},
		Duration: 801 * time.Millisecond,
		Pulsar:   simulate.Pulsar{DM: 12, Period: 0.00731, Duty: 0.05, Brightness: 0.5},
	}
}

func request(t *testing.T, o simulate.Observation) Request {
	t.Helper()
	var data bytes.Buffer
	if err := o.Write(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	return Request{
		Recording: recording.Recording{Format: o.Format, Samples: o.Samples(), Data: bytes.NewReader(data.Bytes())},
		Trials:    dedisperse.Trials{From: 11, Step: 1, Count: 3},
	}
}

type body = func(context.Context, *globalcomm.Comm) error

// searching returns a body in which only rank 0 knows req, and leaves its result in *result.
func searching(req Request, result **Result) body {
	return func(ctx context.Context, world *globalcomm.Comm) (err error) {
		if world.Rank() == root {
			*result, err = Search(ctx, world, req)
		} else {
			_, err = Search(ctx, world, Request{})
		}
		return err
	}
}

func search(t *testing.T, run func(context.Context, body) error, req Request) (result *Result) {
	t.Helper()
	if err := run(t.Context(), searching(req, &result)); err != nil {
		t.Fatal(err)
	}
	return result
}

func alone(ranks int) func(context.Context, body) error { return globalcomm.Config{Ranks: ranks}.Run }

func TestFindsThePulsarInEveryFormat(t *testing.T) {
	for _, f := range []recording.Format{
		{Centre: 150, Bandwidth: 0.25, Channels: 1, Polarisations: 1},
		{Centre: 150, Bandwidth: -0.25, Channels: 1, Polarisations: 2},
		{Centre: 150, Bandwidth: 0.25, Channels: 1, Polarisations: 2, Real: true},
		{Centre: 150, Bandwidth: -0.25, Channels: 1, Polarisations: 1, Real: true},
	} {
		o := small()
		o.Format = f
		got := search(t, alone(2), request(t, o)).Candidates
		if len(got) != 1 {
			t.Fatalf("%+v: %d candidates", f, len(got))
		}
		ideal := idealSNR(o)
		if c := got[0]; c.DM != o.Pulsar.DM || math.Abs(c.Period/o.Pulsar.Period-1) > 2e-4 || c.SNR < 0.8*ideal || c.SNR > 1.1*ideal {
			t.Errorf("%+v: got DM %g, %g s, S/N %.1f; want %+v and S/N %.1f", f, c.DM, c.Period, c.SNR, o.Pulsar, ideal)
		}
	}
}

func TestNoiseGivesNoCandidate(t *testing.T) {
	o := small()
	o.Pulsar.Brightness = 0
	if got := search(t, alone(1), request(t, o)).Candidates; len(got) > 0 {
		t.Errorf("got DM %g, %g s, S/N %.1f", got[0].DM, got[0].Period, got[0].SNR)
	}
}

func TestTheSplitDoesNotChangeTheResult(t *testing.T) {
	req := request(t, small())
	want := search(t, alone(1), req)
	check := func(t *testing.T, got *Result) {
		if got.Series.SHA256() != want.Series.SHA256() || !reflect.DeepEqual(got.Candidates, want.Candidates) {
			t.Error("the result differs from one rank's")
		}
		var records int64
		for _, site := range got.Sites {
			records += site.Records
		}
		if records != want.Sites[0].Records {
			t.Errorf("the sites took %d records of %d", records, want.Sites[0].Records)
		}
	}
	for _, ranks := range []int{2, 5, maxRanksWithWorkingRoot + 1} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) { check(t, search(t, alone(ranks), req)) })
	}
	// In real time, or computing would take none and the first site would keep all the work.
	for _, ranks := range [][]int{{1, 1}, {2, 1, 3}, {1, maxRanksWithWorkingRoot}} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			got := search(t, testbed.New(t, testbed.Layout{Ranks: ranks, Shape: emulate.Shape{Delay: time.Microsecond, BytesPerSecond: 1e9}}).Run, req)
			check(t, got)
			for _, site := range got.Sites[1:] {
				if site.Received.Bytes < site.Records*minRecordBytes/2 || site.Sent.WireBytes == 0 {
					t.Errorf("traffic is missing from %+v", site)
				}
			}
		})
	}
}

func TestOthersTakeOverFromASiteThatSlows(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives a thread's CPU time")
	}
	o := small()
	o.Duration *= 6
	req := request(t, o)
	req.Trials.Count = 1
	run := func(fixed bool, actual ...launch.ActualSpeed) (result *Result, quarter time.Duration) {
		// A speed that never comes sets the scale, so that a record takes longer than a link's jitter.
		actual = append(actual, launch.ActualSpeed{Site: testbed.SiteName(0), Speed: 100, From: 24 * time.Hour})
		synctest.Test(t, func(t *testing.T) {
			bed := testbed.New(t, testbed.Layout{
				Ranks: []int{1, 1, 1}, ActualSpeeds: actual,
				Shape: emulate.Shape{Delay: time.Microsecond, BytesPerSecond: 1e9},
			})
			start := time.Now()
			req.FixedShares, req.Progress = fixed, func(done, total int64) {
				if done == total/4 {
					quarter = time.Since(start)
				}
			}
			result = search(t, bed.Run, req)
		})
		return result, quarter
	}
	fixed, quarter := run(true)
	moved, _ := run(false, launch.ActualSpeed{Site: testbed.SiteName(2), Speed: 0.1, From: quarter})
	if site := fixed.Sites[2]; site.Share != site.PlannedShare || site.Share < 0.25 {
		t.Errorf("with fixed shares: %+v", site)
	}
	if site := moved.Sites[2]; site.Records >= fixed.Sites[2].Records {
		t.Errorf("the slowed site kept its share: %+v", site)
	}
	if moved.Series.SHA256() != fixed.Series.SHA256() {
		t.Error("the series differ")
	}
}

// serverOnly has so many ranks that the first site's one rank only serves, and
// every record crosses a link however little time computing takes.
func serverOnly(shapes map[[2]int]emulate.Shape) testbed.Layout {
	return testbed.Layout{Ranks: []int{1, maxRanksWithWorkingRoot / 2, maxRanksWithWorkingRoot / 2}, Shapes: shapes}
}

func TestSharesFollowTheLinks(t *testing.T) {
	req := request(t, small())
	synctest.Test(t, func(t *testing.T) {
		sites := search(t, testbed.New(t, serverOnly(map[[2]int]emulate.Shape{
			{0, 1}: {Delay: 10 * time.Millisecond, BytesPerSecond: 100e3},
			{0, 2}: {Delay: 10 * time.Millisecond, BytesPerSecond: 300e3},
		})).Run, req).Sites
		if sites[0].Records != 0 || math.Abs(sites[2].PlannedShare-0.75) > 0.1 {
			t.Errorf("got %+v", sites)
		}
	})
}

func TestALinkWithNoFiguresIsMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay, rate = 15 * time.Millisecond, 500e3
		bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1}, NoCompression: true})
		bed.Shape(0, 1, emulate.Shape{Delay: delay, BytesPerSecond: rate})
		var link globalcomm.Link
		err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
			measured, err := (&rank{world: world}).measureLink(ctx, 1)
			if world.Rank() == root {
				link = measured
			}
			return err
		})
		if err != nil || (link.Latency-delay).Abs() > delay/10 || link.BytesPerSecond < rate/2 || link.BytesPerSecond > 1.1*rate {
			t.Errorf("got %+v, %v", link, err)
		}
	})
}

// badSector fails the reads that include one offset.
type badSector struct {
	io.ReaderAt
	offset int64
}

func (b badSector) ReadAt(p []byte, offset int64) (int, error) {
	if offset <= b.offset && b.offset < offset+int64(len(p)) {
		return 0, errors.New("input/output error")
	}
	return b.ReaderAt.ReadAt(p, offset)
}

func TestAFailedReadEndsEverySite(t *testing.T) {
	req := request(t, small())
	req.Recording.Data = badSector{req.Recording.Data, 700_000}
	synctest.Test(t, func(t *testing.T) {
		var result *Result
		layout := serverOnly(nil)
		layout.Shape = emulate.Shape{Delay: time.Millisecond, BytesPerSecond: 1e8} // or it would be probed
		for site, err := range testbed.New(t, layout).RunEach(t.Context(), searching(req, &result)) {
			if err == nil || !strings.Contains(err.Error(), "reading the recording") || !strings.Contains(err.Error(), "input/output error") {
				t.Errorf("site %d ended with %v", site, err)
			}
		}
	})
}

func TestLimits(t *testing.T) {
	for want, req := range map[string]Request{
		"above the limit of 67108864": {Trials: dedisperse.Trials{Count: 1}, Resolution: time.Microsecond},
		"above the limit of 8 GB":     {Trials: dedisperse.Trials{Step: 0.01, Count: 1000}},
	} {
		req.Recording = recording.Recording{Format: small().Format, Samples: 1e9}
		if _, err := newJob(req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRoundingAFilterbanksSeriesKeepsWeakAndStrongBins(t *testing.T) {
	bins := []float32{0.01, -0.3, 2.71828, 1234.567, -3e9}
	coarsen(bins)
	if want := []float32{1. / 64, -19. / 64, 174. / 64, 79012. / 64}; !reflect.DeepEqual(bins[:4], want) || math.Abs(float64(bins[4])/-3e9-1) > 1e-6 {
		t.Errorf("got %v, want %v", bins, want)
	}
}
