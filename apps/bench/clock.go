// Package bench measures a job's communication: the time of each operation, the
// rate of a stream, the round trip of a small message, and messages a second.
// It is written as any user's program would be. Every benchmark checks the data
// that it moves, and returns its result at rank 0 and nil elsewhere.
package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	clockPings = 9
	clockTag   = 1
	// sameClock is the least offset that round trips can tell from an uneven path.
	sameClock = time.Millisecond
)

var errOneRank = errors.New("this benchmark needs at least two ranks")

// A clock reads the same at every site, to within the asymmetry of their links.
// The ranks of one site are taken to share a clock.
type clock struct {
	offset    time.Duration // to add to this site's clock
	roundTrip time.Duration // the longest from the first site to another
	site      *globalcomm.Comm
}

func (c clock) now() time.Duration { return time.Duration(time.Now().UnixNano()) + c.offset }

// synchronise sets every site's clock by the first site's, as NTP does: the
// median of a few round trips is taken to have been as long there as back.
func synchronise(ctx context.Context, world *globalcomm.Comm) (clock, error) {
	sites := world.Sites()
	mine := make([]time.Duration, len(sites)+1) // each site's offset, then the round trip
	site := world.SiteOf(world.Rank())
	var err error
	switch {
	case world.Rank() == sites[0].Ranks[0]:
		err = tellTime(ctx, world, (len(sites)-1)*clockPings)
	case world.Rank() == sites[site].Ranks[0]:
		mine[site], mine[len(sites)], err = askTime(ctx, world, sites[0].Ranks[0])
	}
	if err != nil {
		return clock{}, err
	}
	if err := globalcomm.Allreduce(ctx, world, mine[:len(sites)], mine[:len(sites)], globalcomm.Sum[time.Duration]()); err != nil {
		return clock{}, err
	}
	roundTrip, err := latest(ctx, world, mine[len(sites)])
	if err != nil {
		return clock{}, err
	}
	neighbours, err := world.SplitBySite(ctx)
	return clock{offset: mine[site], roundTrip: roundTrip, site: neighbours}, err
}

// await returns at the time t on all the ranks of a site. Go's timers may be a
// millisecond late, so one rank sleeps the last stretch in the kernel and wakes the rest.
func (c clock) await(ctx context.Context, t time.Duration) error {
	if c.site.Rank() == 0 {
		time.Sleep(t - c.now() - 2*time.Millisecond)
		for c.now() < t {
			left := unix.NsecToTimeval(int64(t - c.now()))
			_, _ = unix.Select(0, nil, nil, nil, &left) // a signal only ends it early
		}
	}
	return c.site.Barrier(ctx)
}

func tellTime(ctx context.Context, world *globalcomm.Comm, questions int) error {
	for range questions {
		status, err := globalcomm.Recv[byte](ctx, world, nil, globalcomm.AnySource, clockTag)
		if err != nil {
			return err
		}
		if err := globalcomm.Send(ctx, world, []time.Duration{clock{}.now()}, status.Source, clockTag); err != nil {
			return err
		}
	}
	return nil
}

func askTime(ctx context.Context, world *globalcomm.Comm, keeper int) (offset, roundTrip time.Duration, err error) {
	theirs := make([]time.Duration, 1)
	offsets := make([]time.Duration, clockPings)
	for i := range offsets {
		asked := clock{}.now()
		if err := globalcomm.Send[byte](ctx, world, nil, keeper, clockTag); err != nil {
			return 0, 0, err
		}
		if _, err := globalcomm.Recv(ctx, world, theirs, keeper, clockTag); err != nil {
			return 0, 0, err
		}
		roundTrip = clock{}.now() - asked
		offsets[i] = theirs[0] - asked - roundTrip/2
	}
	slices.Sort(offsets)
	if offset = offsets[clockPings/2]; offset.Abs() < sameClock {
		offset = 0
	}
	return offset, roundTrip, nil
}

// latest returns the largest of the ranks' times.
func latest(ctx context.Context, world *globalcomm.Comm, mine time.Duration) (time.Duration, error) {
	times := []time.Duration{mine}
	err := globalcomm.Allreduce(ctx, world, times, times, globalcomm.Max[time.Duration]())
	return times[0], err
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e3 }
