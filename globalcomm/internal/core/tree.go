package core

import (
	"iter"
	"slices"
)

// radix is the fan-out of the trees within a site. Up to this many ranks are a
// single hand-off apart; 512 are three.
const radix = 8

// A tree is one rank's place in a k-nomial tree over a team. Below a position
// lie the positions that directly follow it, so folding upwards keeps their order.
type tree struct {
	ranks    []int
	top      int // index in ranks of position 0
	position int
	pipeline
}

// treeOf places me in a tree over t that starts at the rank top.
func treeOf(t team, top, me int) tree {
	topIndex, _ := slices.BinarySearch(t.ranks, top)
	myIndex, _ := slices.BinarySearch(t.ranks, me)
	return tree{ranks: t.ranks, top: topIndex, position: (myIndex - topIndex + len(t.ranks)) % len(t.ranks)}
}

func (t tree) isTop() bool { return t.position == 0 }

func (t tree) rankAt(position int) int { return t.ranks[(t.top+position)%len(t.ranks)] }

// parent is for every rank but the top.
func (t tree) parent() int {
	span := radix
	for t.position%span == 0 {
		span *= radix
	}
	return t.rankAt(t.position - t.position%span)
}

// children yields the ranks directly below, in the order of their positions.
func (t tree) children() iter.Seq[int] {
	return func(yield func(int) bool) {
		for stride := 1; stride < len(t.ranks) && t.position%(stride*radix) == 0; stride *= radix {
			end := min(t.position+stride*radix, len(t.ranks))
			for child := t.position + stride; child < end; child += stride {
				if !yield(t.rankAt(child)) {
					return
				}
			}
		}
	}
}

// spread passes v from the top of t to all its ranks. Below the top, v only says where the data goes.
func (s *schedule) spread(t tree, v value) value {
	if t.piece > 0 {
		return s.spreadInPieces(t, v)
	}
	if !t.isTop() {
		v = s.recvRelayed(v.data, t.parent())
	}
	for child := range t.children() {
		s.send(v, child)
	}
	return v
}

// combine folds the values of t's ranks in order. The result is meaningful at the top.
func (s *schedule) combine(t tree, own value) value {
	if t.piece > 0 {
		return s.combineInPieces(t, own)
	}
	var sum, operand []byte
	for child := range t.children() {
		if sum == nil {
			sum = s.space(len(own.data))
			own = s.fold(sum, own, s.recv(sum, child))
			continue
		}
		// The other children take turns in one buffer.
		if operand == nil {
			operand = s.space(len(own.data))
		}
		own = s.fold(sum, own, s.recv(operand, child, own.ready))
	}
	if !t.isTop() {
		s.send(own, t.parent())
	}
	return own
}
