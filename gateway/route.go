package gateway

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
)

const (
	// maxBacklog is what may queue for one process before the sites that send to it are paused.
	maxBacklog = 32 << 20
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
	received         atomic.Int64
	unsent           atomic.Int64 // frames in the link's queue that take no room
	paused, pausing  atomic.Bool  // by the other site, and by us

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
		if err := r.deliver(e.Flow, e.Header, e.Data); err != nil {
			return r.blame(err)
		}
	}
	r.early, r.earlyBytes = nil, 0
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

// sendFree is send for a frame that takes no room.
func (r *route) sendFree(f *wire.Frame, kind flowKind, scratch []byte) {
	r.unsent.Add(1)
	r.send(f, kind, r, scratch)
}

// Sent meters the frames of sendFree.
func (r *route) Sent(records, dataBytes, wireBytes int) {
	r.unsent.Add(-int64(records))
	r.count(dataBytes, wireBytes)
}

// held returns the bytes that wait in the route, or in the link without taking room.
func (r *route) held() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.earlyBytes + r.unsent.Load()*wire.Cost(0)
}

func (r *route) count(dataBytes, wireBytes int) {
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
	return r.blame(r.deliver(flow, header, data))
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

func (r *route) deliver(flow uint64, header, data []byte) error {
	var f wire.Frame
	if err := f.Parse(header, data); err != nil {
		return err
	}
	l, site := r.layout, r.member.index
	pair := int(flow & (1<<pairBits - 1))
	src, dst := pair/len(l.hosts), pair%len(l.hosts)
	if src >= l.ranksAt(site) {
		return fmt.Errorf("%w: %v from a rank that the site does not have", wire.ErrMalformed, f.Kind)
	}
	f.Src, f.Dst = l.first[site]+src, l.first[l.site]+dst

	switch f.Kind {
	case wire.KindMessage, wire.KindEager, wire.KindDeferred, wire.KindPull, wire.KindBody, wire.KindLateBody,
		wire.KindRecall, wire.KindRecalled:
		r.received.Add(int64(len(data)))
		if conn := l.hosts[dst].conn; conn.Send(&f) > maxBacklog {
			r.pauseFor(conn)
		}
	case wire.KindCredit:
		return r.credit.repay(f.Src, f.Size)
	case wire.KindPause:
		r.paused.Store(true)
	case wire.KindResume:
		r.paused.Store(false)
		for _, p := range l.processes {
			p.windows[site].body.free(0)
		}
	default:
		return outOfTurn(&f)
	}
	return nil
}

// pauseFor stops the other site's bodies until a process has caught up. Credit does not
// bound pulled bodies, and to wait here for a stopped process would stall the link's other jobs.
func (r *route) pauseFor(conn *wire.Conn) {
	if r.pausing.Swap(true) {
		return
	}
	tell := func(kind wire.Kind) {
		r.sendFree(&wire.Frame{Kind: kind, Src: r.layout.first[r.layout.site], Dst: r.layout.first[r.member.index]}, answers, nil)
	}
	tell(wire.KindPause)
	r.job.g.running.Go(func() {
		conn.WaitBelow(maxBacklog / 2)
		tell(wire.KindResume)
		r.pausing.Store(false)
	})
}
