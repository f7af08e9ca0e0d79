package partition

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// splitCost is what a face made by a split costs, besides what it costs between
// two owners. It keeps blocks whole unless a split saves surface to speak of.
const splitCost = 0.25

// A bisection divides pieces into a low side and a high one. It is greedy graph
// growing (as in Karypis and Kumar's METIS), but may split the last piece.
type bisection struct {
	*topology
	pieces   []Piece // first those to divide, then any that lie outside
	contacts [][]contact

	// pull is, for each piece outside, how much more a face with it costs on the
	// low side than on the high one, if a face between the sides costs 1.
	pull []float64

	best   growth
	carved map[carveKey][]carving // many seeds lead to the same piece with the same need
}

type carveKey struct {
	piece int
	need  quota
}

// A growth is one side of a bisection.
type growth struct {
	low   bool
	whole []int // the pieces taken whole
	split int   // the piece that is carved, if one is
	carving
	miss, off int64
	cost      float64
}

func (g growth) beats(other growth) bool {
	return cmp.Or(cmp.Compare(g.miss, other.miss), cmp.Compare(g.cost, other.cost), cmp.Compare(g.off, other.off)) < 0
}

// bisect returns pieces that meet a quota, and the rest, with little surface between them.
func (t *topology) bisect(pieces, outside []Piece, pull []float64, q quota) (low, high []Piece) {
	const seeds = 8
	b := bisection{topology: t, pieces: slices.Concat(pieces, outside), pull: pull, carved: make(map[carveKey][]carving), best: growth{miss: math.MaxInt64}}
	b.contacts = t.contacts(b.pieces, len(pieces))
	largestFirst := make([]int, len(pieces))
	for i := range largestFirst {
		largestFirst[i] = i
	}
	slices.SortStableFunc(largestFirst, func(i, j int) int { return cmp.Compare(pieces[j].Cells(), pieces[i].Cells()) })

	for _, low := range []bool{true, false} {
		// The pieces that are cheapest to take lie at the corners, or are pulled this way.
		side, cheapest := b.newSide(low, q), slices.Clone(largestFirst)
		slices.SortStableFunc(cheapest, func(i, j int) int { return cmp.Compare(side.price[i], side.price[j]) })
		for _, seed := range cheapest[:min(seeds, len(cheapest))] {
			b.newSide(low, q).grow(seed, largestFirst)
		}
		if len(b.pieces) == 1 {
			break // the other side would be its mirror image
		}
		q = q.rest(cellsIn(pieces))
	}
	if low, high = b.best.divide(pieces); b.best.low {
		return low, high
	}
	return high, low
}

func (g growth) divide(pieces []Piece) (taken, left []Piece) {
	isTaken := make([]bool, len(pieces))
	for _, i := range g.whole {
		isTaken[i] = true
	}
	for i, p := range pieces {
		switch {
		case isTaken[i]:
			taken = append(taken, p)
		case i == g.split && g.left != nil:
			taken, left = appendBoxes(taken, p.Block, g.taken), appendBoxes(left, p.Block, g.left)
		default:
			left = append(left, p)
		}
	}
	return taken, left
}

func appendBoxes(pieces []Piece, block int, boxes []Box) []Piece {
	for _, b := range boxes {
		pieces = append(pieces, Piece{block, b})
	}
	return pieces
}

// A side is a growth under way.
type side struct {
	*bisection
	growth
	need    quota     // what is still to take
	price   []float64 // what taking each piece would add to the cost
	isTaken []bool
}

func (b *bisection) newSide(low bool, q quota) *side {
	n := len(b.contacts)
	s := &side{bisection: b, growth: growth{low: low}, need: q, price: make([]float64, n), isTaken: make([]bool, n)}
	for i, contacts := range b.contacts {
		for _, c := range contacts {
			s.price[i] += s.facePrice(c.other, c.faces)
			// Costs count from all being on the high side, so that those of both sides compare.
			if !low && c.other >= n {
				s.cost -= s.facePrice(c.other, c.faces)
			}
		}
	}
	return s
}

// facePrice returns what is added to the cost by taking cells that share faces with another piece.
func (s *side) facePrice(other int, faces int64) float64 {
	switch outside := other - len(s.contacts); {
	case outside >= 0 && s.low:
		return float64(float64(faces) * s.pull[outside])
	case outside >= 0:
		return -float64(float64(faces) * s.pull[outside])
	case s.isTaken[other]:
		return -float64(faces)
	default:
		return float64(faces)
	}
}

// grow takes the cheapest neighbour that fits, or else the largest piece that
// does, until none is left. Every stage, and carving a piece that is too large, may be the best.
func (s *side) grow(seed int, largestFirst []int) {
	const carves = 3
	var tooLarge []int
	seen, next := make([]bool, len(s.price)), &frontier{{piece: seed}}
	s.offer(s.growth, 0)
	for order := 0; s.need.want > 0 && next.Len()+len(largestFirst) > 0; {
		var i int
		if next.Len() > 0 {
			i = heap.Pop(next).(neighbour).piece
		} else {
			i, largestFirst = largestFirst[0], largestFirst[1:]
		}
		if seen[i] {
			continue
		}
		seen[i] = true
		if cells := s.pieces[i].Cells(); cells > s.need.most {
			if len(tooLarge) < carves {
				s.carve(i)
				tooLarge = append(tooLarge, i)
			}
			continue
		}
		s.take(i)
		for _, c := range s.contacts[i] {
			if c.other < len(seen) && !seen[c.other] {
				order++
				heap.Push(next, neighbour{c.other, s.price[c.other], order})
			}
		}
	}
	if len(s.whole) > 0 {
		for _, i := range tooLarge {
			s.carve(i)
		}
	}
}

func (s *side) take(i int) {
	s.whole, s.isTaken[i] = append(s.whole, i), true
	s.cost, s.need = s.cost+s.price[i], s.need.less(s.pieces[i].Cells())
	for _, c := range s.contacts[i] {
		if c.other < len(s.price) {
			s.price[c.other] -= float64(2 * c.faces)
		}
	}
	s.offer(s.growth, 0)
}

// carve offers the ways to complete the side with part of a piece.
func (s *side) carve(i int) {
	if s.need.want <= 0 {
		return
	}
	block, key := s.pieces[i].Block, carveKey{i, s.need}
	if s.carved[key] == nil {
		s.carved[key] = carvings(s.pieces[i].Box, s.need, s.thinnest)
	}
	for _, way := range s.carved[key] {
		var cells int64
		for _, box := range way.taken {
			cells += box.Cells()
		}
		if s.need.miss(cells) > s.best.miss {
			continue
		}
		g := s.growth
		g.split, g.carving = i, way
		g.cost += float64(splitCost * float64(way.cutFaces))
		for _, box := range way.taken {
			for _, c := range s.contacts[i] {
				g.cost += s.facePrice(c.other, s.faces(Piece{block, box}, s.pieces[c.other]))
			}
			for _, left := range way.left {
				g.cost += float64(s.faces(Piece{block, box}, Piece{block, left}))
			}
		}
		s.offer(g, cells)
	}
}

// offer keeps g if it is the best so far. It has some cells more than the side.
func (s *side) offer(g growth, cells int64) {
	if g.miss, g.off = s.need.miss(cells), s.need.off(cells); g.beats(s.best) {
		s.best = g
	}
}
