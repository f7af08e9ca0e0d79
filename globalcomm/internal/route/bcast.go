package route

import (
	"slices"
	"time"
)

// A Tree gives the site from which each site gets one segment. The root's own entry is the root.
type Tree []int

// Bcast returns a tree for each segment, or nil if the root should send them all itself.
//
// It tries scattering none, a quarter, and so on up to all of the segments: each
// of those goes to one site only, which passes it to the rest. They go first, to
// hide their second latency. Each other segment takes the earliest way to every
// site, which leads through a third site where a direct link is slow.
func (n Network) Bcast(root, segments, segmentSize int) []Tree {
	if len(n) < 3 {
		return nil
	}
	var best []Tree
	var bestFinish time.Duration
	for quarters := range 5 {
		s, trees := n.simulate(segmentSize), make([]Tree, segments)
		for i := range trees {
			if i < segments*quarters/4 {
				trees[i] = s.scatter(root, (root+1+i%(len(n)-1))%len(n))
			} else {
				trees[i] = s.earliest(root)
			}
		}
		if best == nil || s.finish < bestFinish {
			best, bestFinish = trees, s.finish
		}
	}
	if !clearlyWins(bestFinish, n.directFinish(root, segments, segmentSize)) {
		return nil
	}
	return best
}

// scatter carries a segment from root to via, and from there to every other site.
func (s *simulation) scatter(root, via int) Tree {
	tree := slices.Repeat(Tree{root}, len(s.links))
	ready := s.carry(root, via, 0)
	for site := range tree {
		if site != root && site != via {
			tree[site] = via
			s.carry(via, site, ready)
		}
	}
	return tree
}

// earliest carries a segment along the tree of earliest arrivals (Dijkstra's algorithm).
func (s *simulation) earliest(root int) Tree {
	tree := slices.Repeat(Tree{root}, len(s.links))
	ready := make([]time.Duration, len(tree)) // of the sites reached
	reached := make([]bool, len(tree))
	reached[root] = true
	due := func(site int) time.Duration { return s.arrival(tree[site], site, ready[tree[site]]) }
	for last := root; ; {
		next := -1
		for site := range tree {
			if reached[site] {
				continue
			}
			if s.arrival(last, site, ready[last]) < due(site) {
				tree[site] = last
			}
			if next < 0 || due(site) < due(next) {
				next = site
			}
		}
		if next < 0 {
			return tree
		}
		ready[next] = s.carry(tree[next], next, ready[tree[next]])
		reached[next], last = true, next
	}
}
