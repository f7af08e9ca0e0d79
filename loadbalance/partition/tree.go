package partition

import (
	"iter"
	"slices"
)

// A tree says how to divide something among sites: cut it in two across an
// axis, and divide the parts as the subtrees say. It is never changed once made.
type tree struct {
	low, high *tree // nil at a leaf
	axis      int
	sites     []int // from low to high
}

// anyAxis leaves the choice to whoever cuts.
const anyAxis = -1

func leaf(site int) *tree { return &tree{sites: []int{site}} }

func join(low, high *tree, axis int) *tree {
	return &tree{low, high, axis, slices.Concat(low.sites, high.sites)}
}

func (t *tree) isLeaf() bool { return t.low == nil }

// sum adds up the values of t's sites.
func (t *tree) sum(bySite []int64) (sum int64) {
	for _, site := range t.sites {
		sum += bySite[site]
	}
	return sum
}

// nodes lists t and its subtrees, the upper ones first.
func (t *tree) nodes() []*tree {
	nodes := []*tree{t}
	for i := 0; i < len(nodes); i++ {
		if !nodes[i].isLeaf() {
			nodes = append(nodes, nodes[i].low, nodes[i].high)
		}
	}
	return nodes
}

// appendKey appends bytes that no other tree has. A site fits in one, given MaxSites.
func (t *tree) appendKey(key []byte) []byte {
	if t.isLeaf() {
		return append(key, 's', byte(t.sites[0]))
	}
	return t.high.appendKey(t.low.appendKey(append(key, byte(t.axis))))
}

// replace returns t with some subtrees replaced by others, or taken out by nil.
func (t *tree) replace(with map[*tree]*tree) *tree {
	if other, ok := with[t]; ok {
		return other
	}
	if t.isLeaf() {
		return t
	}
	switch low, high := t.low.replace(with), t.high.replace(with); {
	case low == nil:
		return high
	case high == nil:
		return low
	case low == t.low && high == t.high:
		return t
	default:
		return join(low, high, t.axis)
	}
}

// across returns t with every cut across one axis.
func (t *tree) across(axis int) *tree {
	if t.isLeaf() {
		return t
	}
	return join(t.low.across(axis), t.high.across(axis), axis)
}

// variations yields the trees that differ from t at its ith node: by the axis
// and order of that cut or, if far is set, by where the node is in the tree.
func (t *tree) variations(i int, axes []int, far bool) iter.Seq[*tree] {
	return func(yield func(*tree) bool) {
		node := t.nodes()[i]
		// joins offers base, with a and b joined in every way in place of one of its nodes.
		joins := func(base, place, a, b *tree) bool {
			for _, axis := range axes {
				if !yield(base.replace(map[*tree]*tree{place: join(a, b, axis)})) ||
					!yield(base.replace(map[*tree]*tree{place: join(b, a, axis)})) {
					return false
				}
			}
			return true
		}
		switch {
		case !far && !node.isLeaf():
			joins(t, node, node.low, node.high)
		case far && node != t:
			rest := t.replace(map[*tree]*tree{node: nil})
			for _, other := range rest.nodes() {
				if other.isLeaf() && node.isLeaf() && !yield(t.replace(map[*tree]*tree{node: other, other: node})) ||
					!joins(rest, other, node, other) {
					return
				}
			}
		}
	}
}
