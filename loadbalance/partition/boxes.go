package partition

import (
	"cmp"
	"fmt"
	"math"
)

// A Grid is a structured grid of one to three dimensions.
type Grid struct {
	Cells    [3]int // along each axis; those not in use may be left 0
	Periodic [3]bool
	Thinnest int // no cut leaves a box thinner, such as the halo's depth; default 1
}

// A Tiling is a grid divided among ranks.
type Tiling struct {
	Ranks []Box // the zero Box for a rank that gets nothing
	Sites []Box // each is the union of its ranks' boxes
	Faces Faces
}

// Boxes gives each site a box of a grid, and each rank a box within its site's.
// The load's unit is a cell.
//
// Cuts follow whole planes, so a coarse grid can only come near the sites'
// shares. Of the layouts that it finds with no site more than 3% over, or else
// 6% and so on, Boxes takes the one with the least surface.
func (m Machine) Boxes(grid Grid, load Load) (Tiling, error) {
	c, err := newCutter(grid)
	if err != nil {
		return Tiling{}, err
	}
	var sites []Box
	err = m.fit(c.whole.Cells(), load, func(g goal) []int64 {
		sites, _ = c.layOut(c.plan(g), g)
		return cellsOf(sites)
	})
	if err != nil {
		return Tiling{}, err
	}
	t := Tiling{Ranks: make([]Box, m.Size()), Sites: sites, Faces: square[int64](len(sites))}
	c.contacts(sites, t.Faces.add)
	for i, s := range m.Sites {
		if sites[i].Cells() > 0 {
			c.spread(sites[i], s.Ranks, t.Ranks)
		}
	}
	return t, nil
}

func cellsOf(boxes []Box) []int64 {
	cells := make([]int64, len(boxes))
	for i, b := range boxes {
		cells[i] = b.Cells()
	}
	return cells
}

// A cutter cuts up one grid.
type cutter struct {
	whole    Box
	period   [3]int // 0 along an axis that has ends
	thinnest int
}

func newCutter(grid Grid) (cutter, error) {
	whole, err := wholeBox(grid.Cells)
	if err != nil {
		return cutter{}, fmt.Errorf("the grid: %w", err)
	}
	c := cutter{whole: whole, thinnest: max(1, grid.Thinnest)}
	for axis, periodic := range grid.Periodic {
		if periodic {
			c.period[axis] = whole.Len(axis)
		}
	}
	return c, nil
}

// searchWork bounds the search for a layout of boxes, in pairs of sites looked at.
const searchWork = 4e6

// plan returns a good tree for the grid.
func (c cutter) plan(g goal) *tree {
	first := g.firstTree()
	starts, axes := []*tree{first}, []int{anyAxis}
	for axis := range 3 {
		// Slabs touch the fewest other sites, and may be best where links differ or the grid wraps round.
		if c.whole.Len(axis) > 1 {
			starts, axes = append(starts, first.across(axis)), append(axes, axis)
		}
	}
	n := len(g.shares)
	return search(starts, axes, searchWork/(n*(n+50)), func(t *tree) score {
		boxes, _ := c.layOut(t, g)
		s := g.weigh(cellsOf(boxes))
		c.contacts(boxes, func(a, b int, faces int64) { s.surface += float64(float64(faces) * g.slowness[a][b]) })
		return s
	})
}

// contacts calls touch for each two boxes that share faces.
func (c cutter) contacts(boxes []Box, touch func(a, b int, faces int64)) {
	for b := range boxes {
		for a := range b {
			if faces := boxes[a].faces(&boxes[b], c.period); faces > 0 {
				touch(a, b, faces)
			}
		}
	}
}

// newFaces returns the surface that a cut makes. It takes two cuts to part a ring.
func (c cutter) newFaces(b Box, axis int) int64 {
	if b.Len(axis) == c.period[axis] {
		return 2 * b.section(axis)
	}
	return b.section(axis)
}

// layOut cuts the grid as a tree says. It returns the sites' boxes, and the
// axis of each cut, in the order of a walk that visits low before high.
func (c cutter) layOut(root *tree, g goal) (boxes []Box, axes []int) {
	boxes, axes = make([]Box, len(g.shares)), make([]int, 0, len(root.sites))
	var place func(t *tree, b Box)
	place = func(t *tree, b Box) {
		if t.isLeaf() {
			if b.Cells() > 0 {
				boxes[t.sites[0]] = b
			}
			return
		}
		axis := t.axis
		if axis == anyAxis {
			axis = c.narrowest(b)
		}
		axes = append(axes, axis)
		low, high := b.cut(axis, c.planesFor(t, b, axis, g))
		place(t.low, low)
		place(t.high, high)
	}
	place(root, c.whole)
	return boxes, axes
}

// narrowest returns the axis, of those that can be cut, whose cut makes the least surface.
func (c cutter) narrowest(b Box) (best int) {
	least := int64(math.MaxInt64)
	for axis := range 3 {
		if faces := c.newFaces(b, axis); b.Len(axis)/2 >= c.thinnest && faces < least {
			best, least = axis, faces
		}
	}
	return best
}

// planesFor returns how many planes go to the low side of t: the number that
// fits and lets the fuller side end soonest, which may be none or all.
func (c cutter) planesFor(t *tree, b Box, axis int, g goal) (best int) {
	if b.Cells() == 0 {
		return 0
	}
	lowShare, highShare := float64(t.low.sum(g.shares)), float64(t.high.sum(g.shares))
	lowRoom, highRoom := t.low.sum(g.room), t.high.sum(g.room)
	choices := []int{0, b.Len(axis), 0, 0}
	if around, ok := b.cutsAround(axis, float64(b.Cells())*lowShare/(lowShare+highShare), c.thinnest); ok {
		copy(choices[2:], around[:])
	}
	least := score{overflow: math.MaxInt64}
	for _, planes := range choices {
		low := int64(planes) * b.section(axis)
		high := b.Cells() - low
		s := score{overflow: max(0, low-lowRoom) + max(0, high-highRoom), stray: max(float64(low)/lowShare, float64(high)/highShare)}
		if cmp.Or(cmp.Compare(s.overflow, least.overflow), cmp.Compare(s.stray, least.stray)) < 0 {
			best, least = planes, s
		}
	}
	return best
}
