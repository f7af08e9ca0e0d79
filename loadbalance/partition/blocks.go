package partition

import (
	"cmp"
	"math/bits"
	"slices"
)

// An Assignment is a mesh divided among ranks.
type Assignment struct {
	Ranks [][]Piece
	Sites [][]Piece // before they are split again for the site's ranks
	Faces Faces
}

// Blocks gives each rank whole blocks or pieces of them. The load's unit is a cell.
//
// Each site comes within 3% of its share, unless the mesh is too coarse for
// cuts that leave pieces thick enough. Within that, blocks stay whole, and those
// that touch stay together. A block is split where the shares call for it, or
// where that saves much surface.
func (m Machine) Blocks(mesh Mesh, load Load) (Assignment, error) {
	t, err := newTopology(mesh)
	if err != nil {
		return Assignment{}, err
	}
	var a Assignment
	err = m.fit(cellsIn(t.blocks), load, func(g goal) []int64 {
		a.Sites = t.amongSites(t.plan(g), g)
		return cellsInEach(a.Sites)
	})
	if err != nil {
		return Assignment{}, err
	}
	a.Ranks, a.Faces = make([][]Piece, m.Size()), t.facesBetween(a.Sites)
	for site, pieces := range a.Sites {
		ranks := m.Sites[site].Ranks
		t.amongRanks(pieces, ranks, float64(cellsIn(pieces))/float64(len(ranks)), a.Ranks)
	}
	return a, nil
}

func cellsInEach(sets [][]Piece) []int64 {
	cells := make([]int64, len(sets))
	for i, pieces := range sets {
		cells[i] = cellsIn(pieces)
	}
	return cells
}

// flatten returns the pieces of all sets, and the set of each.
func flatten(sets [][]Piece) (pieces []Piece, setOf []int) {
	for i, set := range sets {
		for _, p := range set {
			pieces, setOf = append(pieces, p), append(setOf, i)
		}
	}
	return pieces, setOf
}

func (t *topology) facesBetween(sites [][]Piece) Faces {
	faces := Faces(square[int64](len(sites)))
	pieces, siteOf := flatten(sites)
	for i, contacts := range t.contacts(pieces, len(pieces)) {
		for _, c := range contacts {
			if c.other < i {
				faces.add(siteOf[i], siteOf[c.other], c.faces)
			}
		}
	}
	return faces
}

// plan returns a good tree for the mesh.
func (t *topology) plan(g goal) *tree {
	const work = 5000 // bounds the search, in pieces dealt with at each cut
	first := g.firstTree()
	sites := len(first.sites)
	trials := work / (sites * (sites + len(t.blocks)))
	if trials == 0 {
		return first
	}
	return search([]*tree{first}, []int{anyAxis}, trials, func(root *tree) score {
		sets := t.amongSites(root, g)
		cells := cellsInEach(sets)
		s, splits := g.weigh(cells), -len(t.blocks)
		for site, faces := range t.facesBetween(sets) {
			for other := range site {
				s.surface += float64(float64(faces[other]) * g.slowness[site][other])
			}
			if share := g.shares[site]; share > 0 {
				s.stray = max(s.stray, float64(share-cells[site])/float64(share))
			}
			splits += len(sets[site])
		}
		s.surface *= 1 + splitCost*float64(splits)/float64(sites)
		return s
	})
}

// slack returns the part of the tolerance that a group of sites or ranks may
// use up, so that some is left for the cuts within it.
func slack(members int) float64 { return tolerance / float64(bits.Len(uint(members))) }

// amongSites returns each site's pieces.
func (t *topology) amongSites(root *tree, g goal) [][]Piece {
	// Until a group of sites is divided, its first site stands for it.
	sets, groups := make([][]Piece, len(g.shares)), make([]*tree, len(g.shares))
	sets[root.sites[0]] = t.blocks
	for _, node := range root.nodes() {
		if node.isLeaf() {
			continue
		}
		low, high := node.low.sites[0], node.high.sites[0]
		pieces := sets[low]
		sets[low], groups[low], groups[high] = nil, node.low, node.high

		outside, groupOf := flatten(sets)
		across, pull := g.between(node.low.sites, node.high.sites), make([]float64, len(outside))
		for i, group := range groupOf {
			if i > 0 && group == groupOf[i-1] {
				pull[i] = pull[i-1]
			} else {
				pull[i] = (g.between(node.low.sites, groups[group].sites) - g.between(node.high.sites, groups[group].sites)) / across
			}
		}
		sets[low], sets[high] = t.bisect(pieces, outside, pull, g.quota(node, cellsIn(pieces)))
	}
	return sets
}

// quota returns how many of some cells should go to the low side of a node.
func (g goal) quota(node *tree, cells int64) quota {
	allowed := func(group *tree) (q quota) {
		for _, site := range group.sites {
			share := g.shares[site]
			margin := int64(float64(share) * slack(len(group.sites)))
			q = quota{q.want + share, q.least + share - margin, q.most + min(share+margin, g.room[site])}
		}
		return q
	}
	low, high := allowed(node.low), allowed(node.high)
	return newQuota(portion(cells, low.want, low.want+high.want), max(low.least, cells-high.most), min(low.most, cells-high.least))
}

// newQuota returns the quota for a range, or for the aim alone if the range is empty.
func newQuota(want, least, most int64) quota {
	if least > most {
		return quota{want, want, want}
	}
	return quota{min(max(want, least), most), least, most}
}

// amongRanks divides pieces among ranks that should have so many cells each, and writes what they get.
func (t *topology) amongRanks(pieces []Piece, ranks []int, each float64, got [][]Piece) {
	if len(pieces) == 0 {
		return
	}
	alone := cutter{thinnest: t.thinnest}
	if len(ranks) == 1 || len(pieces) == 1 && alone.mostBoxes(pieces[0].Box) == 1 {
		got[ranks[0]] = pieces
		return
	}
	cells := cellsIn(pieces)
	quotaFor := func(low int) quota {
		// A cell more for each rank keeps whole numbers from forcing splits that gain nothing.
		most := func(ranks int) int64 { return int64(ranks) * (1 + int64(each*(1+slack(ranks)))) }
		return newQuota(portion(cells, int64(low), int64(len(ranks))), cells-most(len(ranks)-low), most(low))
	}
	n := len(ranks) / 2
	if len(pieces) == 1 {
		_, _, n = alone.evenCut(pieces[0].Box, len(ranks))
	} else if whole, ok := ranksForWholePieces(pieces, len(ranks), quotaFor); ok {
		n = whole
	}
	low, high := t.bisect(pieces, nil, nil, quotaFor(n))
	if quotaFor(n).miss(cellsIn(low)) > 0 { // the pieces are too coarse, so the ranks follow the cells
		n = min(max(1, ranksFor(cellsIn(low), cells, len(ranks))), len(ranks)-1)
	}
	t.amongRanks(low, ranks[:n], each, got)
	t.amongRanks(high, ranks[n:], each, got)
}

// ranksFor returns the nearest number of ranks to a part of some cells.
func ranksFor(part, cells int64, ranks int) int {
	return int(portion(2*int64(ranks), part, cells)+1) / 2
}

// ranksForWholePieces looks for a number of ranks, as near half as may be, that the largest pieces would fill with no split.
func ranksForWholePieces(pieces []Piece, ranks int, quotaFor func(low int) quota) (best int, found bool) {
	largestFirst := slices.SortedFunc(slices.Values(pieces), func(p, q Piece) int { return cmp.Compare(q.Cells(), p.Cells()) })
	var cells int64
	total := cellsIn(pieces)
	for _, p := range largestFirst {
		cells += p.Cells()
		n := ranksFor(cells, total, ranks)
		if min(n, ranks-n) > min(best, ranks-best) && quotaFor(n).miss(cells) == 0 {
			best, found = n, true
		}
	}
	return best, found
}
