package gateway

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
)

const (
	// maxBacklog is what may queue for one process before its links must wait for it,
	// and backlogPatience is how long they do before the job is given up.
	maxBacklog      = 64 << 20
	backlogPatience = 30 * time.Second
	// maxEarly is what a site may send before the job has formed here. Credit keeps it far lower.
	maxEarly = 4 * defaultCreditPool
)

// Each pair of ranks has three flows, so that neither a pulled body nor a
// backlog of messages holds up what might unblock a rank.
const (
	ordered flowKind = iota // envelopes, and the bodies that follow them unasked
	late                    // pulled bodies
	answers                 // pulls and credit

	// A flow is kind<<pairBits | source × ranks at the destination's site + destination,
	// with ranks counted within their sites.
	pairBits = 40
)

type flowKind uint64

// A route carries one job's messages between this site and another.
type route struct {
	job    *job
	member *member
	link   *relay.Link

	// Set when the job forms.
	layout  *layout
	channel *relay.Channel
	credit  *credit

	bytes, wireBytes atomic.Int64 // sent

	opened     atomic.Bool
	mu         sync.Mutex // for what arrives earlier: the other site may hear from everyone first
	early      []relay.Record
	earlyBytes int64
}

func (r *route) connect(l *layout) {
	site := r.member.index
	r.layout, r.channel = l, r.link.Channel(r.member.part.number)
	r.credit = newCredit(l.first[site], l.ranksAt(site), r.job.g.cfg.CreditPool, r.link.Stats)
}

// open delivers what came early, and from then on lets frames straight through.
func (r *route) open() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.early {
		if _, err := r.deliver(e.Flow, e.Header, e.Data); err != nil {
			return r.blame(err)
		}
	}
	r.early = nil
	r.opened.Store(true)
	return nil
}

func (r *route) close() {
	if r.channel != nil {
		r.channel.Close()
	}
}

// send queues f on the link, with scratch for its header.
func (r *route) send(f *wire.Frame, kind flowKind, meter relay.Meter, scratch []byte) {
	l, site := r.layout, r.member.index
	pair := (f.Src-l.first[l.site])*l.ranksAt(site) + f.Dst - l.first[site]
	r.channel.Send(relay.Record{
		Flow: uint64(kind)<<pairBits | uint64(pair), Header: f.AppendHeader(scratch[:0]), Data: f.Payload,
		Elem: int(f.Elem), Hint: f.Hint, Meter: meter,
	})
}

// Sent counts the job's traffic.
func (r *route) Sent(dataBytes, wireBytes int) {
	r.bytes.Add(int64(dataBytes))
	r.wireBytes.Add(int64(wireBytes))
}

// receive handles the job's channel on the link.
func (r *route) receive(flow uint64, header, data []byte) {
	if err := r.pass(flow, header, data); err != nil {
		r.job.g.mu.Lock()
		defer r.job.g.mu.Unlock()
		r.job.fail(err)
	}
}

func (r *route) pass(flow uint64, header, data []byte) error {
	if !r.opened.Load() {
		if kept, err := r.keep(flow, header, data); kept {
			return r.blame(err)
		}
	}
	p, err := r.deliver(flow, header, data)
	if p != nil && !p.conn.WaitBelow(maxBacklog, backlogPatience) {
		return fmt.Errorf("the process of %s has read nothing for %v", p.ranks(), backlogPatience)
	}
	return r.blame(err)
}

func (r *route) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("from site %q: %w", r.member.site.Name, err)
}

// keep holds a record back, unless the route has opened meanwhile.
func (r *route) keep(flow uint64, header, data []byte) (kept bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opened.Load() {
		return false, nil
	}
	if r.earlyBytes += wire.Cost(int64(len(data))); r.earlyBytes > maxEarly {
		return true, fmt.Errorf("over %d MiB before the job formed", maxEarly>>20)
	}
	r.early = append(r.early, relay.Record{Flow: flow, Header: bytes.Clone(header), Data: bytes.Clone(data)})
	return true, nil
}

// deliver acts on a record, and returns the process that it went to, if any.
func (r *route) deliver(flow uint64, header, data []byte) (*process, error) {
	var f wire.Frame
	if err := f.Parse(header, data); err != nil {
		return nil, err
	}
	l, site := r.layout, r.member.index
	pair := int(flow & (1<<pairBits - 1))
	src, dst := pair/len(l.hosts), pair%len(l.hosts)
	if src >= l.ranksAt(site) {
		return nil, fmt.Errorf("%w: %v from a rank that the site does not have", wire.ErrMalformed, f.Kind)
	}
	f.Src, f.Dst = l.first[site]+src, l.first[l.site]+dst

	switch f.Kind {
	case wire.KindCredit:
		return nil, r.credit.repay(f.Src, f.Size)
	case wire.KindMessage, wire.KindEager, wire.KindDeferred, wire.KindPull, wire.KindBody, wire.KindLateBody:
		l.hosts[dst].conn.Send(&f)
		return l.hosts[dst], nil
	}
	return nil, outOfTurn(&f)
}
