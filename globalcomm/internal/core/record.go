package core

import (
	"context"
	"os"

	"github.com/farspan-hpc/farspan/globalcomm/internal/energy"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A recording measures a process's part in a job that is recorded.
type recording struct {
	panel  *meter.Panel
	energy *energy.Meter
}

func (p *Process) startRecording() {
	p.recording = &recording{meter.NewPanel(len(p.ranks)), energy.Start(os.DirFS("/"))}
	for i := range p.ranks {
		p.ranks[i].Meter = p.recording.panel.Meter(i)
	}
}

func (p *Process) stopRecording() wire.Usage {
	first, stride := int(p.ranks[0].global), wire.ListingStride(p.ranks[0].world.Size())
	usage := p.recording.panel.Close(first, func(i int) bool { return (first+i-p.home.head())%stride == 0 })
	usage.Energy = p.recording.energy.Stop()
	return usage
}

type backgroundKey struct{}

// Background returns a context under which waiting is not the rank's.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

func inBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }

// Awaits returns what q waits for or, once it has finished, what it waited for.
func (q *Request) Awaits() meter.Cause {
	p, t := q.Rank().process, &q.transfer
	switch {
	case q.kind == sending:
		return meter.Of(!p.atSite(t.To))
	case q.kind != receiving:
		return meter.Of(q.waitsFar.Load())
	case !t.Contested:
		return meter.Of(q.far)
	case q.Done() && !q.withdrawn.Load():
		return meter.Of(!p.atSite(t.Source))
	}
	return meter.Either
}

// Awaits returns what a probe for a message from src, a rank of c or AnySource, waits for.
func (c *Comm) Awaits(src int) meter.Cause {
	if src == AnySource && len(c.group.sites) > 1 {
		return meter.Either
	}
	return meter.Of(src >= 0 && src < c.Size() && c.SiteOf(src) != c.SiteOf(c.me))
}

// A collective waits on the site while it has a transfer under way that depends on the site
// alone. Otherwise it waits on the wide area, if only by way of a rank that relays to it.

// recvRelayed is recv from a rank of this site that passes on what may have come from others.
func (s *schedule) recvRelayed(into []byte, from int) value {
	v := s.recv(into, from)
	s.step(v.ready).relayed = s.relaysFar
	return v
}

// announce lets the site's other ranks know when its head has got past a step, and so has
// stopped waiting for the site. Only a record needs that, and it goes on during the crossing.
func (s *schedule) announce(past stepID) {
	c := s.comm
	if home := c.group.siteOf(c.me); s.relaysFar && c.rank.Meter != nil {
		s.relaysFar = false
		s.spread(treeOf(home, home.head(), c.me), value{ready: past})
		s.relaysFar = true
	}
}

// countUnderWay notes that a transfer has started, with +1, or finished.
func (s *schedule) countUnderWay(st *step, change int) {
	if c := s.comm; c.rank.Meter != nil {
		if !st.relayed && c.rank.process.atSite(c.group.globals[st.peer]) {
			s.nearUnderWay += change
		}
		s.request.waitsFar.Store(s.nearUnderWay == 0 && len(c.group.sites) > 1)
	}
}
