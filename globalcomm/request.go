package globalcomm

import (
	"cmp"
	"context"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
)

// A Request is a send, a receive or a collective that has been started. An error
// in starting it is reported when it is waited for or tested.
//
// A nil Request counts as finished. The functions that take several need them all to be one rank's.
type Request core.Request

func (r *Request) core() *core.Request { return (*core.Request)(r) }

// Wait blocks until r has finished and returns its outcome, as often as it is called.
// If ctx ends first, r goes on and keeps its buffers.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	if r == nil {
		return core.NoMessage(), nil
	}
	return r.core().Wait(ctx)
}

// Test is like Wait, but returns at once and reports whether r has finished.
func (r *Request) Test() (status Status, done bool, err error) {
	if r == nil {
		return core.NoMessage(), true, nil
	}
	if done, err := r.core().Rank().Test(r.core().Done, r.core().Awaits); !done {
		return core.NoMessage(), false, err
	}
	status, err = r.core().Result()
	return status, true, err
}

// Cancel withdraws a receive that no message has matched, and reports whether it
// did. If so, r has finished and its buffer is untouched. If not, r goes on as
// before. Sends and collectives cannot be withdrawn.
func (r *Request) Cancel() bool { return r != nil && r.core().Cancel() }

// WaitAll waits for all the requests, and returns the first one's error that there is.
// Each one's Wait then gives its own outcome at once.
func WaitAll(ctx context.Context, requests ...*Request) error {
	var first error
	for _, r := range requests {
		_, err := r.Wait(ctx)
		if err != nil && !r.core().Done() {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// TestAll is like [WaitAll], but returns at once and reports whether all have finished.
func TestAll(requests ...*Request) (done bool, err error) {
	rank, err := rankOf(requests)
	if rank == nil {
		return err == nil, err
	}
	unfinished := func(r *Request) bool { return r != nil && !r.core().Done() }
	var first int
	ready := func() bool {
		first = slices.IndexFunc(requests, unfinished)
		return first < 0
	}
	if done, err := rank.Test(ready, func() meter.Cause { return requests[first].core().Awaits() }); !done {
		return false, err
	}
	return true, WaitAll(context.Background(), requests...)
}

// WaitAny waits for one of the requests, and returns its index and outcome.
// It passes over those whose outcome has been returned before, so a loop gets each
// one once. The index is -1 if none is left, or if the waiting itself failed.
func WaitAny(ctx context.Context, requests ...*Request) (int, Status, error) {
	s := selection{requests: requests, index: -1}
	rank, err := rankOf(requests)
	if rank != nil {
		err = rank.Await(ctx, s.choose, s.awaits)
	}
	return s.outcome(err)
}

// TestAny is like [WaitAny], but returns at once. done is false if WaitAny would have blocked.
func TestAny(requests ...*Request) (index int, status Status, done bool, err error) {
	s := selection{requests: requests, index: -1}
	rank, err := rankOf(requests)
	if done = err == nil; rank != nil {
		done, err = rank.Test(s.choose, s.awaits)
	}
	index, status, err = s.outcome(err)
	return index, status, done, err
}

// rankOf returns the rank that started the requests, or nil if they are all nil.
func rankOf(requests []*Request) (rank *core.Rank, err error) {
	for _, r := range requests {
		if r == nil {
			continue
		}
		if rank != nil && rank != r.core().Rank() {
			return nil, core.Invalid("the requests belong to different ranks")
		}
		rank = r.core().Rank()
	}
	return rank, nil
}

type selection struct {
	requests []*Request
	index    int
}

// choose claims a finished request. It reports whether it has, or none is left to wait for.
func (s *selection) choose() bool {
	noneLeft := true
	for i, r := range s.requests {
		if r == nil || r.core().Reported() {
			continue
		}
		if r.core().Claim() {
			s.index = i
			return true
		}
		noneLeft = false
	}
	return noneLeft
}

func (s *selection) awaits() meter.Cause {
	if s.index >= 0 {
		return s.requests[s.index].core().Awaits()
	}
	var cause meter.Cause
	for _, r := range s.requests {
		if r != nil && !r.core().Reported() {
			cause |= r.core().Awaits()
		}
	}
	return max(cause, meter.Site) // another goroutine may have taken the last
}

func (s *selection) outcome(waitErr error) (int, Status, error) {
	if s.index < 0 {
		return -1, core.NoMessage(), waitErr
	}
	status, err := s.requests[s.index].core().Result()
	return s.index, status, err
}
