package site

import (
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// batch is how many of the oldest and newest requests a poll tests, and how many of the
// others, in turn. A poll then costs the same with 100,000 receives posted.
const batch = 64

// A pending is a native request that a poller watches.
type pending struct {
	request  native.Request
	finished func(status native.Status, err error)
	removed  bool
}

// A poller completes native requests.
type poller struct {
	all     []*pending // oldest first
	removed int        // of all
	turn    int        // where the next batch of the others starts

	tested   []*pending
	requests native.Handles[native.Request]
	indices  native.Ints
	statuses native.Status
}

func newPoller() *poller {
	return &poller{
		requests: native.Handles[native.Request](native.Allocate(2 * batch * native.MPI.HandleSize)),
		indices:  native.NewInts(make([]int, 2*batch)), statuses: native.NewStatus(2 * batch),
	}
}

func (p *poller) add(request native.Request, finished func(native.Status, error)) *pending {
	p.all = append(p.all, &pending{request: request, finished: finished})
	return p.all[len(p.all)-1]
}

func (p *poller) remove(q *pending) {
	q.removed = true
	p.removed++
}

// poll reports whether it has completed a request.
func (p *poller) poll() bool {
	if p.removed > len(p.all)/2 {
		p.all, p.removed = slices.DeleteFunc(p.all, func(q *pending) bool { return q.removed }), 0
	}
	for len(p.all) > 0 && p.all[0].removed {
		p.all, p.removed = p.all[1:], p.removed-1
	}
	p.choose()
	count, err := native.TestSome(len(p.tested), p.requests, p.indices, p.statuses)
	if err != native.MPI.ErrInStatus { //nolint:errorlint // a code is never wrapped here
		native.Sure(err)
	}
	for i := range count {
		q, status := p.tested[p.indices.At(i).Get()], p.statuses.At(i)
		p.remove(q)
		if err != nil {
			q.finished(status, native.Check(int(status.Code())))
		} else {
			q.finished(status, nil)
		}
	}
	return count > 0
}

// choose takes the oldest requests, the newest, and those whose turn it is.
func (p *poller) choose() {
	p.tested = p.tested[:0]
	take := func(some []*pending) {
		for _, q := range some {
			if !q.removed {
				p.requests.At(len(p.tested)).Set(q.request)
				p.tested = append(p.tested, q)
			}
		}
	}
	if len(p.all) <= 2*batch {
		take(p.all)
		return
	}
	middle := p.all[batch/2 : len(p.all)-batch/2]
	if p.turn += batch; p.turn >= len(middle) {
		p.turn = 0
	}
	take(p.all[:batch/2])
	take(middle[p.turn:min(p.turn+batch, len(middle))])
	take(p.all[len(p.all)-batch/2:])
}
