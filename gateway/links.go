package gateway

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/relay/forward"
	"github.com/farspan-hpc/farspan/sites"
)

// tunnelPause is how long a tunnel stays down after its link has ended, unless a job needs it.
const tunnelPause = time.Minute

// openWideArea prepares the gateway to dial other sites and to be dialled.
func (g *gateway) openWideArea() (err error) {
	g.reach = reach.Map{Means: g.cfg.Means}
	if g.reach.Identity, err = carrier.NewIdentity(g.cfg.Key, reach.LogRefusals(g.log, g.trusts)); err != nil {
		return err
	}
	g.forwarder = forward.New(forward.Config{Log: g.log, Busy: func(change int) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.countJob(change) // other sites' jobs depend on us as ours do
	}})
	if err := g.adopt(g.cfg.Sites); err != nil || g.cfg.Packets == nil {
		return err
	}
	g.reach.QUIC, err = carrier.ListenQUIC(g.cfg.Packets, g.reach.Identity)
	return err
}

// serveWideArea starts to answer other sites, until ctx ends. It calls fail if a socket does.
func (g *gateway) serveWideArea(ctx context.Context, fail func(error)) {
	answer := func(call carrier.Call) { g.answer(ctx, call) }
	if quic := g.reach.QUIC; quic != nil {
		g.running.Go(func() {
			if err := quic.Serve(ctx, answer); ctx.Err() == nil {
				fail(fmt.Errorf("the wide-area socket failed: %w", err))
			}
		})
	}
	if g.cfg.Streams != nil {
		id := g.reach.Identity
		g.running.Go(func() { id.Serve(ctx, g.cfg.Streams, answer) })
	}
	for name := range g.cfg.Means.Tunnels {
		g.running.Go(func() { g.keepTunnel(ctx, name) })
	}
	g.running.Go(func() { g.followSiteFile(ctx) })
}

func (g *gateway) trusts(key ed25519.PublicKey) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, ok := g.siteOf[string(key)]
	return ok
}

// answer takes over a connection from another site.
func (g *gateway) answer(ctx context.Context, call carrier.Call) {
	g.mu.Lock()
	site, listed := g.siteOf[string(call.Key)] // it may have been removed since the handshake
	file, welcome := g.reach.Sites, listed && !g.stopping
	var p *peer
	if welcome && call.Purpose == carrier.ForLane {
		p = g.peer(site)
	}
	g.mu.Unlock()
	switch {
	case !welcome:
		_ = call.Close()
	case p != nil:
		p.link.Accept(call.Lane)
	case call.Purpose == carrier.ForCheck:
		reach.AnswerCheck(ctx, call.Lane, file)
	default:
		g.forwarder.Serve(ctx, call)
	}
}

// waitToBeMet answers the sites that call at this site's forwarder, if it has one, until ctx ends.
func (g *gateway) waitToBeMet(ctx context.Context, m reach.Map) {
	meeting, ok := m.MeetingPoint(m.Own)
	if !ok {
		return
	}
	var last atomic.Value // the text of what was last logged
	meeting.Wait(ctx, func(conn net.Conn) {
		if call, err := m.Identity.Admit(ctx, conn); err == nil {
			g.answer(ctx, call)
		}
	}, func(err error) {
		switch news := fmt.Sprint(err); {
		case last.Swap(news) == news:
		case err == nil:
			g.log.Info("waiting at the forwarder", "address", meeting.Address)
		default:
			g.log.Warn("cannot reach the forwarder", "error", err)
		}
	})
}

// keepTunnel keeps a link to a site open, jobs or none. Its command may ask for
// a password, and nobody will be there to give one when a queue starts a job.
func (g *gateway) keepTunnel(ctx context.Context, name string) {
	for {
		g.mu.Lock()
		var ended <-chan struct{}
		if site, err := g.reach.Sites.Site(name); err == nil && site.Key != nil && !g.stopping {
			ended = g.peer(site).ended
		}
		g.mu.Unlock()
		if ended != nil {
			<-ended // as every link does when the gateway stops
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(tunnelPause):
		}
	}
}

// checkWay returns an error unless this gateway or a site's can dial the other. The caller holds mu.
func (g *gateway) checkWay(site sites.Site) error {
	switch {
	case g.reach.Own.Reachable(), site.Address != "", site.Via != "", g.reach.Tunnels[site.Name] != "":
		return nil
	case site.Tunnel:
		return fmt.Errorf(`only a tunnel leads to %q, and this site's gateway has none: start "farspan gateway" with --tunnel '%s=COMMAND'`, site.Name, site.Name)
	}
	return fmt.Errorf(`neither %q nor %q has an "address", a "via" or a "tunnel", so neither can dial the other`, g.cfg.Site, site.Name)
}

func (g *gateway) closeWideArea() error {
	if g.reach.QUIC == nil {
		return nil
	}
	return g.reach.QUIC.Close()
}

// ports says for the log where other sites can come.
func ports(cfg Config) (attrs []slog.Attr) {
	if cfg.Packets != nil {
		attrs = append(attrs, slog.String("udp", cfg.Packets.LocalAddr().String()))
	}
	if cfg.Streams != nil {
		attrs = append(attrs, slog.String("tcp", cfg.Streams.Addr().String()))
	}
	return attrs
}
