package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/sites"
)

// callerPatience is how long we dial, with no job, a site whose call never became a lane.
const callerPatience = time.Minute

// A peer is another gateway, for as long as one link to it lives.
type peer struct {
	g       *gateway
	site    sites.Site
	link    *relay.Link
	control *relay.Channel
	close   context.CancelCauseFunc
	ended   <-chan struct{} // closed when the link is, or is about to be

	incoming []byte // the notice so far; touched by the link's handler alone

	// Guarded by the gateway's mu.
	connected bool                     // the link has had a lane
	trouble   string                   // why it has none, if we know
	failures  map[relay.Carrier]string // the parts of trouble
	parts     map[uint32]*part         // by the peer's number, until they end
}

// peer returns the peer for a site, and starts a link if there is none. The caller holds mu.
func (g *gateway) peer(site sites.Site) *peer {
	if p := g.peers[site.Name]; p != nil {
		return p
	}
	p := &peer{g: g, site: site, parts: map[uint32]*part{}, failures: map[relay.Carrier]string{}}
	cfg := relay.Config{
		Connected: p.connect, Moved: p.moved, DialFailed: p.dialFailed,
		Patience: g.cfg.Patience, MaxRate: g.cfg.MaxRate, NoCompression: g.cfg.NoCompression,
	}
	p.link = relay.New(cfg)
	p.control = p.link.Channel(controlChannel)
	p.link.Handle(controlChannel, p.receive)
	var ctx context.Context
	ctx, p.close = context.WithCancelCause(g.links)
	p.ended, g.peers[site.Name] = ctx.Done(), p
	p.link.Dial(g.reach.Ways(g.siteOf[string(site.Key)])...) // a reload may have changed its addresses
	g.running.Go(func() {
		defer time.AfterFunc(callerPatience, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			p.closeIfUnwanted()
		}).Stop()
		err := p.link.Run(ctx)
		p.close(nil)
		g.log.Info("link ended", "peer", site.Name, "reason", err.Error())
		g.mu.Lock()
		defer g.mu.Unlock()
		p.lost(err)
	})
	return p
}

// connect tells the site of the jobs as they stand now. Had notices queued while
// it was away, it would act on runs that ended hours ago.
func (p *peer) connect() {
	p.g.mu.Lock()
	defer p.g.mu.Unlock()
	p.connected = true
	for _, j := range p.g.jobs {
		if m := j.member(p); m != nil && !j.ended() {
			j.announce(m)
		}
	}
}

func (p *peer) moved(to relay.Carrier) {
	if to == relay.None {
		select {
		case <-p.ended:
		default:
			p.g.log.Warn("link down", "peer", p.site.Name)
		}
		return
	}
	p.g.log.Info("link up", "peer", p.site.Name, "carrier", to.String())
	p.g.mu.Lock()
	defer p.g.mu.Unlock()
	clear(p.failures)
	p.trouble = ""
}

func (p *peer) dialFailed(by relay.Carrier, err error) {
	p.g.mu.Lock()
	defer p.g.mu.Unlock()
	if p.failures[by] == err.Error() || p.link.Carrier() != relay.None {
		return
	}
	p.g.log.Warn("cannot reach a site", "peer", p.site.Name, "carrier", by.String(), "error", err)
	p.failures[by] = err.Error()
	p.trouble = strings.Join(slices.Compact(slices.Sorted(maps.Values(p.failures))), "; ")
	for _, j := range p.g.jobs {
		j.advance()
	}
}

// lost ends the jobs that cannot do without p's link. The caller holds mu.
func (p *peer) lost(err error) {
	if p.g.peers[p.site.Name] == p {
		delete(p.g.peers, p.site.Name)
	}
	_, refused := errors.AsType[*relay.RefusalError](err)
	for _, j := range p.g.jobs {
		m := j.member(p)
		switch {
		case m == nil || j.ended():
		case refused || errors.Is(err, relay.ErrMalformed):
			j.fail(fmt.Errorf("cannot talk to site %q: %w", p.site.Name, err))
		case !m.part.met() && j.layout == nil:
			j.invite(m) // nothing is lost: wait for its next gateway
			j.advance()
		case !m.part.done || !j.done:
			j.fail(fmt.Errorf("lost site %q: %w", p.site.Name, err))
		default: // at most the record is lost, which the launcher will say
			m.reported = true
			j.advance()
		}
	}
}

// closeIfUnwanted stops dialling a site that no job waits for. The caller holds mu.
func (p *peer) closeIfUnwanted() {
	for _, j := range p.g.numbered {
		if j.member(p) != nil {
			return
		}
	}
	if !p.connected && p.g.peers[p.site.Name] == p && p.g.cfg.Means.Tunnels[p.site.Name] == "" {
		delete(p.g.peers, p.site.Name)
		p.close(errors.New("no job needs it"))
	}
}
