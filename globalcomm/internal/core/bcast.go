package core

import "github.com/farspan-hpc/farspan/globalcomm/internal/route"

// Ibcast starts a broadcast. The root sends each segment to the head of every
// other site, where it spreads. Wide-area cost: α + n·β, for latency α and β
// seconds a byte; less where package route finds a detour that pays.
func (c *Comm) Ibcast(buf Buffer, root int) *Request {
	if err := c.checkRank("root", root); err != nil {
		return c.Refused("bcast", err)
	}
	s := c.newSchedule("bcast", buf.Elem, root, len(buf.Bytes))
	s.bcast(buf, root)
	return s.launch()
}

func (s *schedule) bcast(buf Buffer, root int) {
	g, me := s.comm.group, s.comm.me
	home, rootSite := g.siteOf(me), g.siteOf(root).site
	s.relaysFar = home.site != rootSite
	leader := func(site int) int {
		if site == rootSite {
			return root
		}
		return g.sites[site].head()
	}
	within := s.spreading(treeOf(home, leader(home.site), me), len(buf.Bytes))
	// Ranks may see the same bytes as different elements, and must still cut alike.
	segments := segmentsOf(Buffer{buf.Bytes, 1})
	var trees []route.Tree
	if within.isTop() && segments.worthRouting() {
		trees = g.network().Bcast(rootSite, segments.count, segments.meanSize())
	}
	source := func(segment, site int) int {
		if trees == nil {
			return rootSite
		}
		return trees[segment][site]
	}
	// hop has this site's leader get v from its source, and pass it to those whose source it is.
	hop := func(v value, source func(site int) int) value {
		if me != root {
			v = s.recv(v.data, leader(source(home.site)))
		}
		for site := range g.sites {
			if site != home.site && source(site) == home.site {
				s.send(v, leader(site))
			}
		}
		return v
	}
	if trees != nil {
		// Sites that disagree on the size may plan differently. An empty message
		// where the direct route has its first lets them find out.
		hop(given(nil), func(int) int { return rootSite })
	}
	for i := range segments.count {
		v := given(segments.region(i).of(buf.Bytes))
		if within.isTop() {
			v = hop(v, func(site int) int { return source(i, site) })
		}
		s.spread(within, v)
	}
}
