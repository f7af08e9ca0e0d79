// Package testbed gives a test several sites: real gateways and real QUIC over an
// emulated network, all in memory. A Bed made under testing/synctest runs on
// virtual time.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

// A Layout describes the sites, which are named by [SiteName] and referred to by index.
type Layout struct {
	Ranks  []int     // by site
	Speeds []float64 // by site, as programs are told; default 1
	Memory []int64   // by site, in bytes; default unknown

	// ActualSpeeds, if there are any, slow the ranks of every site. On virtual time only that makes work take time.
	ActualSpeeds []launch.ActualSpeed

	// Shape is that of every link not in Shapes, whose keys may be in either
	// order. Programs are told each link's delay and rate.
	Shape  emulate.Shape
	Shapes map[[2]int]emulate.Shape
	Seed   uint64

	// With Nodes, each rank acts as a process on a node of its own, as if srun had started it.
	Nodes              bool
	NodeBytesPerSecond float64 // of each node's link; default no limit
	NodesOverTCP       bool    // on loopback, with no limit, and so not on virtual time

	Wait time.Duration // for a job to form; default one minute

	// These go to every gateway's Config.
	CreditPool    int64
	MaxRate       float64
	NoCompression bool
	Log           *slog.Logger
	Tune          func(*gateway.Config) // if set, may then change more
}

// RaceDetectorIsOn tells the largest tests to shrink.
func RaceDetectorIsOn() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// SiteName returns the name of the site with the given index.
func SiteName(site int) string { return fmt.Sprintf("site%d", site) }

// links returns the shape of each pair of sites, the lower index first.
func (l Layout) links() (pairs [][2]int, shapes []emulate.Shape) {
	for b := range l.Ranks {
		for a := range b {
			shape := l.Shape
			for _, key := range [][2]int{{a, b}, {b, a}} {
				if own, ok := l.Shapes[key]; ok {
					shape = own
				}
			}
			pairs, shapes = append(pairs, [2]int{a, b}), append(shapes, shape)
		}
	}
	return pairs, shapes
}

// A Bed is a set of running gateways. Its Emulation can cut or reshape a link and stop a gateway.
type Bed struct {
	*launch.Emulation
	tb     testing.TB
	layout Layout
	jobs   atomic.Int64
}

// New starts the gateways of l, and stops them when the test ends.
func New(tb testing.TB, l Layout) *Bed {
	tb.Helper()
	file := &sites.File{Path: "testbed"}
	for i, ranks := range l.Ranks {
		file.Sites = append(file.Sites, sites.Site{Name: SiteName(i), Ranks: ranks, Speed: 1})
	}
	for i, memory := range l.Memory {
		file.Sites[i].Memory = sites.Size(memory)
	}
	for i, speed := range l.Speeds {
		file.Sites[i].Speed = speed
	}
	pairs, shapes := l.links()
	for i, pair := range pairs {
		file.Links = append(file.Links, sites.Link{
			Between: [2]string{SiteName(pair[0]), SiteName(pair[1])},
			Latency: shapes[i].Delay, Bandwidth: sites.Rate(shapes[i].BytesPerSecond), Loss: shapes[i].Loss,
		})
	}
	emulation, err := launch.Emulate(launch.EmulationConfig{
		Sites: file, Slow: len(l.ActualSpeeds) > 0, ActualSpeeds: l.ActualSpeeds, Seed: l.Seed, InMemory: true,
		Tune: func(c *gateway.Config) {
			c.CreditPool, c.MaxRate, c.NoCompression, c.Log = l.CreditPool, l.MaxRate, l.NoCompression, l.Log
			if l.Tune != nil {
				l.Tune(c)
			}
		},
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := emulation.Close(); err != nil {
			tb.Errorf("stopping the gateways: %v", err)
		}
	})
	for i, pair := range pairs {
		emulation.Shape(pair[0], pair[1], shapes[i]) // a site file cannot give Queue or Reorder
	}
	return &Bed{Emulation: emulation, tb: tb, layout: l}
}

// Run runs body on every rank of every site, as one job, and returns the first
// site's error that there is. It may be called again, and concurrently.
func (b *Bed) Run(ctx context.Context, body func(ctx context.Context, world *globalcomm.Comm) error) error {
	return launch.FirstError(b.RunProgram(ctx, b.ranks(body)))
}

// Record is Run, and returns the run's record.
func (b *Bed) Record(ctx context.Context, body func(ctx context.Context, world *globalcomm.Comm) error) (r *record.Record, err error) {
	job := b.newJob()
	job.Record = func(made *record.Record) error {
		r = made
		return nil
	}
	err = launch.FirstError(b.Emulation.Run(ctx, job, b.ranks(body)))
	return r, err
}

// RunEach is Run with each site's own outcome.
func (b *Bed) RunEach(ctx context.Context, body func(ctx context.Context, world *globalcomm.Comm) error) []error {
	var errs []error
	for _, outcome := range b.RunProgram(ctx, b.ranks(body)) {
		errs = append(errs, outcome.Err)
	}
	return errs
}

// RunProgram runs program once for each site, as one job. With the part's Seat and
// Dial, a test can speak to the gateway itself.
func (b *Bed) RunProgram(ctx context.Context, program launch.Program) []launch.Outcome {
	return b.Emulation.Run(ctx, b.newJob(), program)
}

func (b *Bed) newJob() launch.Job {
	return launch.Job{Name: fmt.Sprint("job", b.jobs.Add(1)), Wait: cmp.Or(b.layout.Wait, time.Minute)}
}
