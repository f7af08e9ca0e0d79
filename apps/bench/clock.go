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

// A clock reads the same at every rank, to within the asymmetry of their links.
type clock struct {
	offset    time.Duration // to add to this rank's clock
	roundTrip time.Duration // the longest from the first site to another
	site      *globalcomm.Comm
}

func (c clock) now() time.Duration { return time.Duration(time.Now().UnixNano()) + c.offset }

// synchronise sets the clock of each site's first rank by the first site's, and then those of its
// other ranks, which may be on other nodes, by that.
func synchronise(ctx context.Context, world *globalcomm.Comm) (c clock, err error) {
	if c.site, err = world.SplitBySite(ctx); err != nil {
		return c, err
	}
	heads, err := world.Split(ctx, min(c.site.Rank(), 1), 0)
	if err != nil {
		return c, err
	}
	var roundTrip time.Duration
	if c.site.Rank() == 0 {
		if c.offset, roundTrip, err = compare(ctx, heads); err != nil {
			return c, err
		}
	}
	ofSite := []time.Duration{c.offset}
	if err := globalcomm.Bcast(ctx, c.site, ofSite, 0); err != nil {
		return c, err
	}
	if c.offset, _, err = compare(ctx, c.site); err != nil {
		return c, err
	}
	c.offset += ofSite[0]
	c.roundTrip, err = latest(ctx, world, roundTrip)
	return c, err
}

// compare returns how far the machine's clock is behind that of a group's first rank, as NTP
// does: the median of a few round trips is taken to have been as long there as back.
func compare(ctx context.Context, group *globalcomm.Comm) (offset, roundTrip time.Duration, err error) {
	if group.Rank() == 0 {
		return 0, 0, tellTime(ctx, group)
	}
	return askTime(ctx, group)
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

func tellTime(ctx context.Context, world *globalcomm.Comm) error {
	inTurn := len(world.Sites()) == 1 // many ranks nearby would queue, which looks like an offset
	for question := range (world.Size() - 1) * clockPings {
		from := globalcomm.AnySource
		if inTurn {
			from = 1 + question/clockPings
		}
		status, err := globalcomm.Recv[byte](ctx, world, nil, from, clockTag)
		if err != nil {
			return err
		}
		if err := globalcomm.Send(ctx, world, []time.Duration{clock{}.now()}, status.Source, clockTag); err != nil {
			return err
		}
	}
	return nil
}

func askTime(ctx context.Context, world *globalcomm.Comm) (offset, roundTrip time.Duration, err error) {
	theirs := make([]time.Duration, 1)
	offsets := make([]time.Duration, clockPings)
	for i := range offsets {
		asked := clock{}.now()
		if err := globalcomm.Send[byte](ctx, world, nil, 0, clockTag); err != nil {
			return 0, 0, err
		}
		if _, err := globalcomm.Recv(ctx, world, theirs, 0, clockTag); err != nil {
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
