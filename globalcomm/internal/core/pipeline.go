package core

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Where a site's ranks are joined by a network, a tree's inner ranks would carry
// large data radix-1 times over their one link. So it moves in pieces along chains.
// For n bytes at β seconds a byte, and p ranks:
//
//	spread    n·β along a chain, or 2n·β down a binary tree where a chain takes too long to fill
//	combine   n·β for each level of the tree: ⌈log₈ p⌉
//
// Chains follow the order of the ranks, so a node that hosts consecutive ones is entered once.
const (
	// minPipelined is the least data that is worth the longer way.
	minPipelined = 32 << 10
	// minChained is the least data, for each rank, that is worth a chain.
	minChained = 16 << 10
	// hopCost is the cost of one more message, in bytes. It errs towards slow networks, which lose most.
	hopCost  = 2 << 10
	minPiece = 8 << 10
	// maxPieces keeps the messages between two ranks within the slots that a tag holds.
	maxPieces = 1024
)

// A pipeline says how a tree moves large data. The zero pipeline moves it whole, along the tree's own edges.
type pipeline struct {
	piece int  // bytes, at most
	elem  int  // bytes that must stay together
	chain bool // for spreading; otherwise a binary tree
}

func (s *schedule) wantsPipeline(t tree, total int) bool {
	return total >= minPipelined && len(t.ranks) > 1 && s.comm.rank.process.near.Networked()
}

// pieceSize balances the time to fill a pipeline of some hops against the cost of its messages.
func pieceSize(total, hops int) int {
	if hops == 1 {
		return total
	}
	return max(int(math.Sqrt(float64(total)*hopCost/float64(hops))), minPiece, ceilDiv(total, maxPieces))
}

// Ranks that disagree on the size may choose differently. So spreading and combining
// send empty messages along the tree's own edges, which lets them find out.

// spreading prepares t to spread total bytes, in any number of calls.
func (s *schedule) spreading(t tree, total int) tree {
	if !s.wantsPipeline(t, total) {
		return t
	}
	s.spread(t, given(nil))
	hops, chain := len(t.ranks)-1, total >= minChained*len(t.ranks)
	if !chain {
		hops = bits.Len(uint(hops))
	}
	t.pipeline = pipeline{piece: pieceSize(total, hops), elem: 1, chain: chain}
	return t
}

// combining prepares t to combine total bytes, in any number of calls.
func (s *schedule) combining(t tree, total int) tree {
	if len(t.ranks) == 2 || !s.wantsPipeline(t, total) { // between two, the tree is the shorter way
		return t
	}
	s.combine(t, given(nil))
	t.pipeline = pipeline{piece: pieceSize(total, radix), elem: s.elem}
	return t
}

// pieces cuts size bytes about equally.
func (p pipeline) pieces(size int) iter.Seq[region] {
	return func(yield func(region) bool) {
		step := ceilDiv(size/p.elem, max(ceilDiv(size, p.piece), 1)) * p.elem
		for from := 0; from < size; from += step {
			if !yield(region{from, min(from+step, size)}) {
				return
			}
		}
	}
}

// pipelineNeighbours returns the positions above and below t's, in a tree where
// each position hands one half of those after it to each of two children.
// In a chain, the first half is all of them.
func (t tree) pipelineNeighbours() (above int, below []int) {
	at, end := 0, len(t.ranks)
	second := func() int { return (at + end + 2) / 2 }
	if t.chain {
		above, at, second = t.position-1, t.position, func() int { return end }
	}
	for at < t.position {
		if above = at; t.position < second() {
			at, end = at+1, second()
		} else {
			at = second()
		}
	}
	return above, slices.DeleteFunc([]int{at + 1, second()}, func(position int) bool { return position >= end })
}

func (s *schedule) spreadInPieces(t tree, v value) value {
	above, below := t.pipelineNeighbours()
	var arrived []stepID
	for r := range t.pieces(len(v.data)) {
		piece := v.part(r)
		if !t.isTop() {
			piece = s.recvRelayed(piece.data, t.rankAt(above))
		}
		for _, position := range below {
			s.send(piece, t.rankAt(position))
		}
		arrived = append(arrived, piece.ready)
	}
	return value{v.data, s.then(nil, arrived...)}
}

// combineInPieces folds the very operands that the tree would, and so gives the same bits.
// But the running result travels: each subtree's last rank has its total, folds
// that onto the total of the siblings before it, and passes it on to the next.
func (s *schedule) combineInPieces(t tree, own value) value {
	last := len(t.ranks) - 1
	var result []byte
	if t.isTop() {
		result = s.space(len(own.data))
	}
	var arrived []stepID
	for r := range t.pieces(len(own.data)) {
		sum, next := own.part(r), 0
		for stride := 1; stride <= last; stride *= radix {
			if start := t.position - t.position%stride; start%(stride*radix) != 0 {
				before := s.recv(s.space(r.size()), t.rankAt(start-1))
				sum = s.fold(before.data, before, sum)
			}
			if t.position < last && (t.position+1)%(stride*radix) != 0 {
				next = min(t.position+stride, last)
				break
			}
		}
		s.send(sum, t.rankAt(next))
		if t.isTop() {
			arrived = append(arrived, s.recv(r.of(result), t.rankAt(last)).ready)
		}
	}
	if !t.isTop() {
		return own
	}
	return value{result, s.then(nil, arrived...)}
}

// allgatherInRing starts a chain at each of the site's ranks, for its own block, and so
// loads every link alike. Other sites' blocks enter at the head. Each site must be one run.
func (s *schedule) allgatherInRing(t tree, blocks layout, own value, into []byte) {
	g, me := s.comm.group, s.comm.me
	home := g.siteOf(me)
	s.collect(layout{}, given(nil), nil) // for ranks that disagree, as above
	var arrived []stepID
	for _, owner := range home.ranks {
		block := given(blocks.block(owner).of(into))
		if owner == me {
			block = s.copy(block.data, own)
		}
		from := treeOf(home, owner, me)
		from.pipeline = t.pipeline
		arrived = append(arrived, s.spread(from, block).ready)
	}
	ours := value{blocks.run(home).of(into), s.then(nil, arrived...)}
	for _, site := range g.sites {
		if site.site == home.site {
			continue
		}
		theirs := given(blocks.run(site).of(into))
		if t.isTop() {
			s.send(ours, site.head())
			theirs = s.recv(theirs.data, site.head())
		}
		s.spread(t, theirs)
	}
}
