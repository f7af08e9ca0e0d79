package core

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// A Status describes a received message.
type Status struct {
	Source int // the sender's rank in the communicator
	Tag    int
	Count  int // elements
}

// NoMessage returns the Status of whatever has received nothing.
func NoMessage() Status { return Status{Source: ProcNull, Tag: AnyTag} }

type requestKind uint8

const (
	inert requestKind = iota // nothing to report but an error
	sending
	receiving
)

// A transfer that finishes while it is still starting has no waiter to wake.
const (
	starting uint32 = iota
	watched
	finished
)

// A Request is a send, a receive or a collective that has been started.
type Request struct {
	transfer message.Transfer
	comm     *Comm
	call     string // names it in errors
	kind     requestKind
	elem     int
	far      bool  // a receive posted for other sites
	refusal  error // why it never began

	state     atomic.Uint32
	withdrawn atomic.Bool
	reported  atomic.Bool
	waitsFar  atomic.Bool // of a collective, if the job is recorded

	// Set if the request is a step of a collective.
	schedule *schedule
	step     stepID
}

// requests recycles those that no user has seen.
var requests message.Pool[Request]

// Refused returns a request that has failed with err before it began.
func (c *Comm) Refused(call string, err error) *Request {
	q := &Request{comm: c, call: call}
	q.settle(err)
	return q
}

// settle finishes a request that needs no transport.
func (q *Request) settle(err error) {
	q.kind, q.refusal = inert, err
	q.state.Store(finished)
}

// watch ends the start of q, and reports whether it is still unfinished.
func (q *Request) watch() bool { return q.state.CompareAndSwap(starting, watched) }

// Finished implements message.Owner.
func (q *Request) Finished() {
	// Once the state is set, q may be recycled under our feet.
	r, kind, isStep := q.comm.rank, q.kind, q.schedule != nil
	if q.state.Swap(finished) != watched {
		return
	}
	if isStep {
		r.finishedMu.Lock()
		r.finished = append(r.finished, q)
		r.finishedMu.Unlock()
	} else if kind == sending {
		r.sending.Add(-1)
	}
	r.bell.Ring()
}

// Rank returns the rank that started q.
func (q *Request) Rank() *Rank { return q.comm.rank }

// Done reports whether q has finished, without advancing anything.
func (q *Request) Done() bool { return q.state.Load() == finished }

// Reported tells whether Result has been called.
func (q *Request) Reported() bool { return q.reported.Load() }

// Claim marks a finished request as reported, and tells whether it was the first to.
func (q *Request) Claim() bool { return q.Done() && !q.reported.Swap(true) }

// Wait blocks until q has finished. If ctx ends first, q goes on.
func (q *Request) Wait(ctx context.Context) (Status, error) {
	if err := q.Rank().Await(ctx, q.Done, q.Awaits); err != nil {
		return NoMessage(), err
	}
	return q.Result()
}

// Result returns the outcome of a finished request.
func (q *Request) Result() (Status, error) {
	q.reported.Store(true)
	t := &q.transfer
	status, err := NoMessage(), q.refusal
	if q.kind == receiving && !q.withdrawn.Load() {
		if t.Contested {
			q.Rank().inbox.Cancel(t) // still posted there if the site won
		}
		status, err = q.comm.status(t.Envelope, q.elem)
		if t.Size > len(t.Data) {
			status.Count = len(t.Data) / q.elem
			err = fmt.Errorf("%w: rank %d sent %d bytes with tag %d, and the buffer holds %d",
				ErrTruncated, status.Source, t.Size, status.Tag, len(t.Data))
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", q.call, err)
	}
	return status, err
}

func (c *Comm) status(e message.Envelope, elem int) (Status, error) {
	s := Status{Source: c.group.rankOf(e.Source), Tag: int(e.Tag), Count: e.Size / elem}
	if e.Size%elem != 0 {
		return s, fmt.Errorf("%w: rank %d sent %d bytes with tag %d, which is no whole number of %d-byte elements",
			ErrMismatch, s.Source, e.Size, s.Tag, elem)
	}
	return s, nil
}

// Cancel withdraws a receive that no message has matched, and reports whether it did.
func (q *Request) Cancel() bool {
	if q.kind != receiving {
		return false
	}
	r, t := q.Rank(), &q.transfer
	r.mu.Lock()
	defer r.mu.Unlock()
	// The site comes first: while we hold the lock, a contested receive cannot be matched from afar.
	if near := t.Contested || !q.far; near && !r.near.Cancel(t) {
		return false
	}
	if q.far && !r.inbox.Cancel(t) {
		return false
	}
	q.withdrawn.Store(true)
	q.Finished()
	return true
}

// Recall asks for a send to another site back. Unless a receive has matched it, it then finishes without one.
func (q *Request) Recall() {
	if p := q.Rank().process; q.kind == sending && !p.atSite(q.transfer.To) {
		p.far.Recall(&q.transfer)
	}
}

// Withdrawn reports whether a finished request was cancelled or recalled.
func (q *Request) Withdrawn() bool { return q.withdrawn.Load() || q.transfer.Recalled }

// Complete is Wait for a blocking call, which must leave its buffers alone once
// it returns. If ctx ends, a receive is withdrawn or, if already matched, goes
// on to its end. Other ranks count on a send or a collective, so the job ends.
func (q *Request) Complete(ctx context.Context) (Status, error) {
	r := q.Rank()
	err := r.Await(ctx, q.Done, q.Awaits)
	switch {
	case err == nil:
		return q.Result()
	case r.process.Err() != nil:
	case q.Cancel():
		return NoMessage(), err
	case q.kind != receiving:
		_ = r.process.Abort(fmt.Errorf("rank %d: %s interrupted: %w", r.global, q.call, err))
	}
	return q.Wait(context.Background())
}

// recycle gives up a request that no user has seen. After a failure, a transport may still list it.
func (q *Request) recycle() {
	if q.Done() {
		requests.Put(q)
	}
}
