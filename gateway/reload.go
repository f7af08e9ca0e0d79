package gateway

import (
	"context"
	"fmt"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/sites"
)

// followSiteFile adopts each new version of the site file, until ctx ends.
func (g *gateway) followSiteFile(ctx context.Context) {
	for ctx.Err() == nil {
		waiting, leave := context.WithCancel(ctx)
		g.mu.Lock()
		current := g.reach
		g.mu.Unlock()
		g.running.Go(func() { g.waitToBeMet(waiting, current) })
		select {
		case <-ctx.Done():
		case file := <-g.cfg.Reloads:
			g.reload(file)
		}
		leave()
	}
}

func (g *gateway) reload(file *sites.File) {
	g.mu.Lock()
	err := g.adopt(file)
	g.mu.Unlock()
	if err != nil {
		g.log.Error("keeping the old site file", "error", err)
		return
	}
	if g.cfg.Reloaded != nil {
		g.cfg.Reloaded(file)
	}
	g.log.Info("site file reloaded", "sites", len(file.Sites))
}

// adopt has the gateway run on file from now on. Links to sites that keep their keys
// stay up, and any other is cut off. The caller holds mu, if the gateway runs.
func (g *gateway) adopt(file *sites.File) error {
	own, err := file.Site(g.cfg.Site)
	if err != nil {
		return err
	}
	if public := sites.PublicKey(g.cfg.Key); !public.Equal(own.Key) {
		return fmt.Errorf("this machine's key (%s) is not the one that %s lists for site %q",
			sites.Fingerprint(public), file.Path, g.cfg.Site)
	}
	g.reach.Sites, g.reach.Own = file, own
	g.siteOf = map[string]sites.Site{}
	for _, s := range file.Sites {
		if s.Name != own.Name && s.Key != nil {
			g.siteOf[string(s.Key)] = s
		}
	}
	g.forwarder.Admit(reach.Members(file, func(s sites.Site) (wait, dial bool) {
		return own.Address != "" && file.MeetingPoint(s) == own.Address, false
	}), nil)

	for name, p := range g.peers {
		if site := g.siteOf[string(p.site.Key)]; site.Name == name {
			p.link.Dial(g.reach.Ways(site)...)
			continue
		}
		g.log.Warn("cutting off a site", "peer", name)
		cause := fmt.Errorf("the site file at %q no longer lists the key of %q", own.Name, name)
		for _, j := range g.numbered {
			if j.member(p) != nil {
				j.fail(cause)
			}
		}
		delete(g.peers, name)
		p.close(cause)
	}
	return nil
}
