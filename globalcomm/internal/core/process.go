// Package core is the communicator without types: its buffers are bytes, with
// an element size and, for reductions, a function. Package globalcomm wraps it
// in generics, and documents what the calls promise.
//
// A rank reaches its own site through an [insite.Endpoint], and others through
// a [widearea.Link]. A collective is a schedule of transfers and computations,
// advanced by whichever caller of the rank waits or tests. Nothing else enters
// the endpoint or a user's operation.
//
// Locks are taken in this order: a rank's, its inbox's, a transport's own.
// A transfer may finish under any of them.
package core

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/internal/insite"
	"github.com/farspan-hpc/farspan/globalcomm/internal/widearea"
	"github.com/farspan-hpc/farspan/internal/wire"
)

const (
	// verdictPatience is how long a failed process waits to hear whether another cause came first.
	verdictPatience = 2 * time.Second
	// maxCause bounds the text that an abort carries to other sites.
	maxCause = 16 << 10
)

// A Process hosts some or all of the ranks of one site.
type Process struct {
	job    wire.Job
	site   int
	home   team // the site's global ranks
	ranks  []Rank
	near   insite.Transport
	far    *widearea.Link // nil when the program runs alone
	served chan error     // how far.Serve ended
	splits handouts
	done   atomic.Bool // the gateway has been told that every rank has finished

	recording *recording // nil unless the job is recorded

	failOnce sync.Once
	failure  atomic.Pointer[AbortError] // set once no buffer is touched any more
	failed   chan struct{}              // closed just after
}

// Alone returns a process that is a whole job, at a site named "local".
func Alone(ranks int, near insite.Transport) *Process {
	job := wire.Job{Sites: []wire.Site{{Name: "local", Ranks: ranks, Speed: 1}}}
	return newProcess(job, 0, wire.Join{Count: ranks}, nil, func(int) insite.Transport { return near })
}

// Join enters a job through its gateway, and waits until the job has formed. It
// takes over conn. transport is given the global rank of the site's first rank.
func Join(ctx context.Context, conn *wire.Conn, join wire.Join, transport func(first int) insite.Transport) (*Process, error) {
	far, err := widearea.Join(ctx, conn, join)
	if abort := relayed(err); abort != nil {
		return nil, abort
	} else if err != nil {
		return nil, err
	}
	p := newProcess(far.Welcome.Job, far.Welcome.Site, join, far, transport)
	if p.job.Record {
		p.startRecording()
	}
	p.served = make(chan error, 1)
	go p.serve()
	return p, nil
}

// relayed returns the abort that the gateway announced, if err is one.
func relayed(err error) *AbortError {
	if abort, ok := errors.AsType[*wire.Abort](err); ok {
		return &AbortError{Site: abort.Site, Cause: abort.Cause}
	}
	return nil
}

func newProcess(job wire.Job, site int, join wire.Join, far *widearea.Link, transport func(first int) insite.Transport) *Process {
	p := &Process{job: job, site: site, far: far, failed: make(chan struct{})}
	world := worldGroup(&p.job)
	p.home = world.sites[site]
	p.near = transport(p.home.head())
	p.ranks = make([]Rank, join.Count)
	for i := range p.ranks {
		p.ranks[i].init(p, world, p.home.head()+join.First+i)
	}
	return p
}

func (p *Process) serve() {
	err := p.far.Serve()
	if abort := relayed(err); abort != nil {
		p.fail(abort)
	} else if err != nil {
		_ = p.Abort(err)
	} else if !p.done.Load() {
		_ = p.Abort(errors.New("the gateway ended the job before its ranks were done"))
	}
	p.served <- err
}

// Ranks returns the ranks that p hosts.
func (p *Process) Ranks() []Rank { return p.ranks }

// Job returns the job, which is shared and must not be changed, and the index in it of p's site.
func (p *Process) Job() (job *wire.Job, site int) { return &p.job, p.site }

func (p *Process) atSite(global int32) bool {
	return uint(int(global)-p.home.head()) < uint(len(p.home.ranks))
}

func (p *Process) hostsSite() bool { return len(p.ranks) == len(p.home.ranks) }

// Abort ends the job at every site, unless it has failed already, and returns the first cause.
func (p *Process) Abort(cause error) error {
	text := cause.Error()
	if len(text) > maxCause {
		text = text[:maxCause] + "..."
	}
	p.fail(&AbortError{Site: p.job.Sites[p.site].Name, Cause: strings.ToValidUTF8(text, "?"), original: cause})
	return p.Err()
}

func (p *Process) fail(e *AbortError) {
	p.failOnce.Do(func() {
		// Blocked calls may return only once the transports have let go of their buffers.
		p.near.Stop()
		if p.far != nil {
			p.far.Stop()
			if e.original != nil {
				p.far.Abort(wire.Abort{Cause: e.Cause})
			}
		}
		p.failure.Store(e)
		close(p.failed)
		for i := range p.ranks {
			p.ranks[i].bell.Ring()
		}
	})
}

// Failed is closed when the job fails.
func (p *Process) Failed() <-chan struct{} { return p.failed }

// Err returns the cause of the job's failure, or nil.
func (p *Process) Err() error {
	if e := p.failure.Load(); e != nil {
		return e
	}
	return nil
}

// Finish is called once every rank has finished or the job has failed.
// It waits until all sites are done, and returns the job's outcome.
func (p *Process) Finish() error {
	if p.far == nil {
		return p.Err()
	}
	if p.recording != nil {
		if usage := p.stopRecording(); p.Err() == nil {
			p.far.Report(usage)
		}
	}
	if p.Err() == nil {
		p.done.Store(true)
		p.far.Done()
	}
	verdict := p.awaitVerdict()
	if verdict == nil && p.done.Load() {
		return nil
	}
	// Causes can arise at two sites at once. The gateways know which was first.
	own := p.failure.Load()
	if first := relayed(verdict); first != nil && (first.Site != own.Site || first.Cause != own.Cause) {
		return first
	}
	return p.Err()
}

// awaitVerdict hangs up once the gateway has had its say, and returns how serving ended.
func (p *Process) awaitVerdict() error {
	defer p.far.Close()
	select {
	case err := <-p.served:
		return err
	case <-p.failed:
	}
	defer time.AfterFunc(verdictPatience, p.far.Close).Stop()
	return <-p.served
}

// Traffic returns what this site has sent to each other site.
func (p *Process) Traffic(ctx context.Context) ([]wire.Traffic, error) {
	if p.far == nil {
		return nil, p.Err()
	}
	select {
	case traffic := <-p.far.Traffic():
		return traffic, nil
	case <-p.failed:
	case <-ctx.Done():
	}
	return nil, p.interruption(ctx)
}

// Locate asks where another rank of this site listens. No answer comes if the job ends first.
func (p *Process) Locate(rank int32) <-chan string { return p.far.Locate(rank) }

// interruption returns why a call must stop waiting, or nil. The job's failure
// comes first, since it also cancels the contexts of the ranks.
func (p *Process) interruption(ctx context.Context) error {
	cancelled := ctx.Err() != nil
	if err := p.Err(); err != nil || !cancelled {
		return err
	}
	return context.Cause(ctx)
}
