package core_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"testing"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/insite"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// polled behaves as a native MPI does: it wakes nobody, and a transfer finishes
// only in its own rank's Poll. The race detector sees any entry from elsewhere.
type polled struct{ insite.Transport }

func (p polled) Attach(rank int32) (insite.Endpoint, insite.Bell) {
	endpoint, bell := p.Transport.Attach(rank)
	return &polledEndpoint{Endpoint: endpoint, finished: make(chan message.Owner, 100)}, sleepless{bell}
}

type sleepless struct{ insite.Bell }

func (sleepless) Sleep(uint64, int, <-chan struct{}) { runtime.Gosched() }

type polledEndpoint struct {
	insite.Endpoint
	finished chan message.Owner
	entries  int
}

type deferredOwner struct {
	owner    message.Owner
	finished chan<- message.Owner
}

func (d deferredOwner) Finished() { d.finished <- d.owner }

func (e *polledEndpoint) Send(t *message.Transfer) error {
	t.Owner = deferredOwner{t.Owner, e.finished}
	return e.Endpoint.Send(t)
}

func (e *polledEndpoint) Recv(t *message.Transfer) {
	t.Owner = deferredOwner{t.Owner, e.finished}
	e.Endpoint.Recv(t)
}

func (e *polledEndpoint) Cancel(t *message.Transfer) bool {
	e.entries++
	cancelled := e.Endpoint.Cancel(t)
	if cancelled {
		t.Owner = t.Owner.(deferredOwner).owner
	}
	return cancelled
}

func (e *polledEndpoint) Poll() {
	e.entries++
	for len(e.finished) > 0 {
		(<-e.finished).Finished()
	}
}

func TestPolledTransport(t *testing.T) {
	bed := testbed.New(t, testbed.Layout{Ranks: []int{2, 2}})
	for _, outcome := range bed.RunProgram(t.Context(), func(ctx context.Context, part *launch.Part) error {
		socket, err := part.Dial(ctx, part.Seat.Ticket.Network, part.Seat.Ticket.Address)
		if err != nil {
			return err
		}
		return runPolled(ctx, socket, part.Seat)
	}) {
		if outcome.Err != nil {
			t.Error(outcome.Err)
		}
	}
}

func runPolled(ctx context.Context, socket net.Conn, seat wire.Seat) error {
	conn, err := wire.Greet(ctx, socket, seat.Ticket)
	if err != nil {
		return err
	}
	process, err := core.Join(ctx, conn, wire.Join{Count: seat.Ranks, SiteRanks: seat.Ranks}, func(first int) insite.Transport { return polled{insite.NewMemory(first, seat.Ranks)} })
	if err != nil {
		return err
	}
	var ranks sync.WaitGroup
	for i := range process.Ranks() {
		ranks.Go(func() {
			rank := &process.Ranks()[i]
			if err := errors.Join(funnel(ctx, rank.World()), rank.Finish()); err != nil {
				_ = process.Abort(err)
			}
		})
	}
	ranks.Wait()
	return process.Finish()
}

// funnel has all ranks count to rank 0, which receives from any of them, and then tells them its totals.
func funnel(ctx context.Context, c *core.Comm) error {
	const each = 200
	number, counts := core.Buffer{Bytes: []byte{0}, Elem: 1}, make([]byte, c.Size())
	for i := range byte(each) {
		number.Bytes[0] = i
		if err := c.Send(ctx, number, 0, 0, message.Standard); err != nil {
			return err
		}
		for j := 0; c.Rank() == 0 && j < c.Size(); j++ {
			status, err := c.Recv(ctx, number, core.AnySource, 0)
			if err != nil {
				return err
			}
			if number.Bytes[0] != counts[status.Source] {
				return fmt.Errorf("got message %d of rank %d after %d", number.Bytes[0], status.Source, counts[status.Source])
			}
			counts[status.Source]++
		}
	}
	if _, err := c.Ibcast(core.Buffer{Bytes: counts, Elem: 1}, 0).Wait(ctx); err != nil {
		return err
	}
	if !bytes.Equal(counts, bytes.Repeat([]byte{each}, c.Size())) {
		return fmt.Errorf("counts are %v", counts)
	}
	return nil
}
