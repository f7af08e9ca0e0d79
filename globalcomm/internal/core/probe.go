package core

import (
	"context"
	"fmt"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/globalcomm/internal/widearea"
)

// Probe waits for a message that a receive would match, and describes it in elements of elem bytes.
func (c *Comm) Probe(ctx context.Context, src, tag, elem int) (Status, error) {
	p := c.newProbe(src, tag, elem)
	if err := c.rank.Await(ctx, p.look, p.awaits); err != nil {
		return NoMessage(), err
	}
	return p.result()
}

// Iprobe is Probe without the waiting.
func (c *Comm) Iprobe(src, tag, elem int) (Status, bool, error) {
	p := c.newProbe(src, tag, elem)
	if found, err := c.rank.Test(p.look, p.awaits); !found {
		return NoMessage(), false, err
	}
	status, err := p.result()
	return status, p.err == nil, err
}

type probe struct {
	comm    *Comm
	pattern message.Key
	elem    int
	src     int
	err     error // in the arguments
	found   message.Envelope
	matched bool
}

func (c *Comm) newProbe(src, tag, elem int) probe {
	pattern, err := c.pattern(src, tag)
	return probe{comm: c, pattern: pattern, elem: elem, src: src, err: err}
}

// look reports whether there is a result. It looks in the same order as a receive does.
func (p *probe) look() (ok bool) {
	if p.src == ProcNull || p.err != nil {
		return true
	}
	p.comm.rank.mu.Lock()
	defer p.comm.rank.mu.Unlock()
	near, far := p.comm.sides(p.pattern.Source)
	if far {
		p.found, ok = p.comm.rank.inbox.Probe(p.pattern)
	}
	if near && !ok {
		p.found, ok = p.comm.rank.near.Probe(p.pattern)
	}
	p.matched = ok
	return ok
}

func (p *probe) awaits() meter.Cause {
	if p.matched {
		return meter.Of(!p.comm.rank.process.atSite(p.found.Source))
	}
	return p.comm.Awaits(p.src)
}

func (p *probe) result() (Status, error) {
	status, err := NoMessage(), p.err
	if err == nil && p.src != ProcNull {
		status, err = p.comm.status(p.found, p.elem)
	}
	if err != nil {
		err = fmt.Errorf("probe: %w", err)
	}
	return status, err
}

// Peek is Iprobe for a caller that advances the rank itself. It counts in bytes.
func (c *Comm) Peek(src, tag int) (Status, bool) {
	p := c.newProbe(src, tag, 1)
	if !p.look() {
		return NoMessage(), false
	}
	status, err := p.result()
	return status, err == nil
}

// HasFarMessages reports whether a user's message from another site may be waiting for a receive.
func (r *Rank) HasFarMessages() bool { return r.inbox != nil && r.inbox.HasMessages() }

// A Claim is a message from another site that has been taken out of matching.
type Claim struct {
	Status // in bytes

	comm    *Comm
	message widearea.Claim
}

// Claim takes the oldest message from another site that a receive would match.
func (c *Comm) Claim(src, tag int) (*Claim, bool) {
	pattern, err := c.pattern(src, tag)
	if err != nil || src == ProcNull || c.rank.inbox == nil {
		return nil, false
	}
	m, ok := c.rank.inbox.Claim(pattern)
	if !ok {
		return nil, false
	}
	status, _ := c.status(m.Envelope, 1) // any size is a whole number of bytes
	return &Claim{status, c, m}, true
}

// Irecv starts the one receive of a claimed message.
func (m *Claim) Irecv(buf Buffer) *Request {
	q := &Request{comm: m.comm, call: "recv", kind: receiving, elem: buf.Elem, far: true}
	q.transfer.Data, q.transfer.Owner = buf.Bytes, q
	m.comm.rank.inbox.RecvClaimed(m.message, &q.transfer)
	q.watch()
	return q
}
