// Package probe measures the links between a job's sites, with messages as any program sends them.
//
// One rank sends, and the other answers every message with the time at which it arrived.
// The two clocks are never compared, so they need not agree.
package probe

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// An Effort trades the time of a measurement against its precision.
type Effort struct {
	pings     int           // at the least
	pingTime  time.Duration // for which there are more
	span      time.Duration // the least over which a rate is taken,
	spanTrips int           // and the same in round trips
	growth    float64       // from one span to the next, below which the ramp-up is over
	maxSpans  int
	window    int64   // in multiples of what arrives in windowTrips
	enough    float64 // a goodput that ends the measurement at once, unless it is zero
}

var (
	// Thorough is good to a tenth. It takes 2 s, or 40 to 100 round trips if that is longer.
	Thorough = Effort{pings: 4, pingTime: 100 * time.Millisecond, span: 500 * time.Millisecond, spanTrips: 8, growth: 1.04, maxSpans: 10, window: 3}
	// Quick takes one to two seconds, or 20 to 30 round trips. It sees what a short transfer gets,
	// which is too little of a path that is both long and fast.
	Quick = Effort{pings: 2, pingTime: 100 * time.Millisecond, span: 150 * time.Millisecond, spanTrips: 3, growth: 1.25, maxSpans: 4, window: 2}
)

// A Path is one direction of a link, as measured.
type Path struct {
	// Link has the figures that a site file would give, whose rate includes the packets' headers.
	globalcomm.Link
	// Goodput is the bytes a second of incompressible messages.
	Goodput float64
}

// Pair measures the path from one rank to another. Both call it, and both get the
// result; no other rank takes part. Meanwhile the two must not use tag for anything else.
func Pair(ctx context.Context, comm *globalcomm.Comm, from, to, tag int, effort Effort) (Path, error) {
	var path [1]Path
	// An emulation slows only a rank's own goroutine, where making noise could be slower than the link.
	var aside errgroup.Group
	aside.Go(func() (err error) {
		if comm.Rank() == to {
			if err := answer(ctx, comm, from, tag); err != nil {
				return err
			}
			_, err = globalcomm.Recv(ctx, comm, path[:], from, tag)
			return err
		}
		if path[0], err = (&sender{comm: comm, peer: to, tag: tag, Effort: effort}).measure(ctx); err != nil {
			return err
		}
		return globalcomm.Send(ctx, comm, path[:], to, tag)
	})
	if err := aside.Wait(); err != nil {
		sites := comm.Sites()
		return Path{}, fmt.Errorf("measuring the link from %q to %q: %w", sites[comm.SiteOf(from)].Name, sites[comm.SiteOf(to)].Name, err)
	}
	return path[0], nil
}

// answer tells peer when each of its messages arrived, until an empty one.
func answer(ctx context.Context, comm *globalcomm.Comm, peer, tag int) error {
	chunk, start := make([]byte, maxChunk), time.Now()
	for {
		status, err := globalcomm.Recv(ctx, comm, chunk, peer, tag)
		if err != nil || status.Count == 0 {
			return err
		}
		if err := globalcomm.Send(ctx, comm, []time.Duration{time.Since(start)}, peer, tag); err != nil {
			return err
		}
	}
}
