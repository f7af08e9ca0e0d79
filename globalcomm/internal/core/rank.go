package core

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/globalcomm/internal/insite"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/globalcomm/internal/slowdown"
	"github.com/farspan-hpc/farspan/globalcomm/internal/widearea"
)

// A Rank is one participant in a job. Any number of goroutines may act for it.
type Rank struct {
	// Brake, if set before the rank's first call, slows it down.
	Brake *slowdown.Brake
	// Meter is nil unless the job is recorded.
	Meter *meter.Meter

	process *Process
	global  int32
	world   Comm
	inbox   *widearea.Inbox // nil when the program runs alone
	bell    insite.Bell

	contexts    atomic.Uint64 // how many this rank has issued
	sending     atomic.Int64  // unfinished sends of the user's
	collectives atomic.Int64  // unfinished collectives

	mu   sync.Mutex // held to enter near, to advance a schedule, and so to call a user's operation
	near insite.Endpoint

	finishedMu sync.Mutex
	finished   []*Request // of schedules, which have yet to act on them
	advancing  []*Request // the previous batch of those; guarded by mu
}

func (r *Rank) init(p *Process, world *group, global int) {
	r.process, r.global = p, int32(global)
	r.world = Comm{rank: r, group: world, me: global}
	r.near, r.bell = p.near.Attach(r.global)
	if p.far != nil {
		r.inbox = p.far.Attach(r.global, r.bell.Ring)
	}
}

// World returns the rank's communicator over the whole job.
func (r *Rank) World() *Comm { return &r.world }

// Process returns the process that hosts r.
func (r *Rank) Process() *Process { return r.process }

// newContext returns an even number that no communicator of the job has used,
// without asking any other rank. The world's is 0.
func (r *Rank) newContext() uint64 {
	issued := r.contexts.Add(1) - 1
	return 2 * (1 + issued*uint64(r.world.Size()) + uint64(r.global))
}

// startSend hands q to its transport, and reports whether it is still unfinished. r.mu is held.
func (r *Rank) startSend(q *Request) bool {
	t := &q.transfer
	t.Owner, t.Source, t.Size = q, r.global, len(t.Data)
	if !r.process.atSite(t.To) {
		r.process.far.Send(t)
	} else if err := r.near.Send(t); err != nil {
		_ = r.process.Abort(err)
	}
	return q.watch()
}

// startRecv is the same for a receive.
func (r *Rank) startRecv(q *Request) bool {
	t := &q.transfer
	near, far := q.comm.sides(t.Source)
	t.Owner, t.Contested, q.far = q, near && far, far
	if matched := far && r.inbox.Recv(t); near && !matched {
		r.near.Recv(t)
	}
	return q.watch()
}

// sides says whether a message from source, which may be message.Any, can come from this site and from others.
func (c *Comm) sides(source int32) (near, far bool) {
	if source == message.Any {
		return true, len(c.group.sites) > 1
	}
	near = c.rank.process.atSite(source)
	return near, !near
}

// Test advances the rank's work, and then asks ready, which must not block.
// The error is the job's failure, if that keeps ready from coming true.
// For the record, awaits says what ready depends on.
func (r *Rank) Test(ready func() bool, awaits func() meter.Cause) (bool, error) {
	r.Brake.Enter()
	defer r.Brake.Leave()
	ok, err := r.test(ready)
	if ok {
		r.Meter.Found()
	} else {
		// A caller that polls must not starve the goroutines that it waits for.
		r.Meter.Missed(awaits, runtime.Gosched)
	}
	return ok, err
}

// Await is Test repeated until ready comes true, the job fails or ctx ends.
// awaits may be asked once more at the end, what it was that came.
func (r *Rank) Await(ctx context.Context, ready func() bool, awaits func() meter.Cause) error {
	r.Brake.Enter()
	defer r.Brake.Leave()
	var wait meter.Wait
	for naps := 0; ; naps++ {
		heard := r.bell.Rings()
		cancelled := ctx.Err() != nil
		if ok, err := r.test(ready); ok || err != nil || cancelled {
			if wait.Counts() && !inBackground(ctx) {
				wait.End(awaits)
			}
			if ok || err != nil {
				return err
			}
			return context.Cause(ctx)
		}
		if r.Meter != nil && !wait.Skip(r.Meter) && !inBackground(ctx) {
			wait.For(awaits())
		}
		if r.bell.Sleep(heard, naps, ctx.Done()); r.bell.Rings() != heard {
			naps = -1
		}
	}
}

func (r *Rank) test(ready func() bool) (bool, error) {
	err := r.Advance()
	if ready() {
		return true, nil
	}
	return false, err
}

// Advance does the work that only the rank's own callers may do, unless the job has failed.
func (r *Rank) Advance() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.process.Err()
	if err == nil {
		r.near.Poll()
		if r.inbox != nil {
			r.inbox.Settle(r.near)
		}
		r.advanceSchedules()
	}
	return err
}

func (r *Rank) advanceSchedules() {
	for r.collectives.Load() > 0 {
		r.finishedMu.Lock()
		r.advancing, r.finished = r.finished, r.advancing[:0]
		r.finishedMu.Unlock()
		if len(r.advancing) == 0 {
			return
		}
		for _, q := range r.advancing {
			q.schedule.transferred(q)
		}
		clear(r.advancing)
	}
}

// PayBrake has a slowed rank sleep now for the work that it has done.
func (r *Rank) PayBrake() {
	r.Brake.Enter()
	r.Brake.Leave()
}

// Finish is called after the rank's program. It completes the collectives and
// sends that the program left unfinished.
func (r *Rank) Finish() error {
	r.PayBrake()
	r.Meter.Stop()
	ctx, anyone := context.Background(), func() meter.Cause { return meter.Either }
	if err := r.Await(ctx, func() bool { return r.collectives.Load() == 0 }, anyone); err != nil {
		return err
	}
	if err := r.retire(); err != nil {
		return err
	}
	return r.Await(ctx, func() bool { return r.sending.Load() == 0 }, anyone)
}

func (r *Rank) retire() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.near.Retire(); err != nil || r.inbox == nil {
		return err
	}
	return r.inbox.Retire()
}
