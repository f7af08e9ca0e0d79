package pulsar

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// blank is a recording of any length.
type blank struct{}

func (blank) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}

func TestMemoryDoesNotGrowWithTheRecording(t *testing.T) {
	held := func(samples int64) (most uint64) {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		search(t, alone(2), Request{
			Recording: recording.Recording{Format: recording.Format{Centre: 1400, Bandwidth: 16, Channels: 1, Polarisations: 2}, Samples: samples, Data: blank{}},
			Trials:    dedisperse.Trials{From: 1, Count: 1},
			Progress: func(done, total int64) {
				if done == total/2 || done == total {
					runtime.GC()
					metrics.Read(heap)
					most = max(most, heap[0].Value.Uint64())
				}
			},
		})
		return most
	}
	if short, long := held(1<<19), held(1<<22); long > short+2<<20 {
		t.Errorf("2 MiB of voltages take %d bytes, and 16 MiB take %d", short, long)
	}
}

// BenchmarkThreeSites compares three emulated sites of speeds 1 : 2 : 4 with the sum of what each does alone,
// with a recording of its own. The time is the whole de-dispersion's, and the job is told that the sites are alike.
func BenchmarkThreeSites(b *testing.B) {
	const (
		samples = 1 << 21 // for each unit of speed
		total   = 12      // the summed speed that the emulation is scaled for
	)
	speeds := []float64{1, 2, 4}
	for _, dm := range []float64{10, 1000} { // many short records, and a few long ones
		req := noise(recording.Format{Centre: 1400, Bandwidth: 4, Channels: 1, Polarisations: 2}, 7*samples, dedisperse.Trials{From: dm, Step: 0.1, Count: 128})
		req.Resolution = 256 * time.Microsecond
		run := func(speeds ...float64) (perSecond float64, sites []SiteReport) {
			// A speed that never comes makes up the total, so that the scale is the same in every run.
			layout := testbed.Layout{
				ActualSpeeds: []launch.ActualSpeed{{Site: testbed.SiteName(0), Speed: total - floats.Sum(speeds[1:]), From: 24 * time.Hour}},
				Shape:        emulate.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 200e6 / 8},
			}
			req.Recording.Samples = 0
			for i, speed := range speeds {
				layout.Ranks = append(layout.Ranks, 1)
				layout.ActualSpeeds = append(layout.ActualSpeeds, launch.ActualSpeed{Site: testbed.SiteName(i), Speed: speed})
				req.Recording.Samples += int64(speed * samples)
			}
			var result *Result
			if err := testbed.New(b, layout).Run(context.Background(), searching(req, &result)); err != nil {
				b.Fatal(err)
			}
			return float64(result.Plan.Blocks()) / result.Dedispersion.Seconds(), result.Sites
		}
		b.Run(fmt.Sprint("DM", dm), func(b *testing.B) {
			for b.Loop() {
				var sum float64
				for _, speed := range speeds {
					alone, _ := run(speed)
					sum += alone
				}
				together, sites := run(speeds...)
				b.ReportMetric(100*together/sum, "%of-summed-speed")
				b.ReportMetric(100*float64(sites[0].Received.Bytes)/float64(sites[0].Sent.Bytes), "%returned")
				b.Logf("%+v", sites)
			}
		})
	}
}
