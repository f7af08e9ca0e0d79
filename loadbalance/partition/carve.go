package partition

import (
	"math/bits"
	"slices"
)

// A quota is a number of cells to aim for, and the range that will do.
type quota struct{ want, least, most int64 }

// miss returns how far some cells are outside the range.
func (q quota) miss(cells int64) int64 { return max(0, q.least-cells, cells-q.most) }

// off returns how far some cells are from the aim.
func (q quota) off(cells int64) int64 { return max(q.want-cells, cells-q.want) }

// less returns what remains of q after some cells.
func (q quota) less(cells int64) quota { return quota{q.want - cells, q.least - cells, q.most - cells} }

// rest returns the quota for the other part of a total.
func (q quota) rest(total int64) quota { return quota{total - q.want, total - q.most, total - q.least} }

// A carving is a box split in two parts, each of one or more boxes.
type carving struct {
	taken, left []Box
	cutFaces    int64
}

// carvings returns ways to take a quota from a box. They cut off a corner, by a
// single cut if that meets the quota, or else by two or three.
func carvings(b Box, q quota, thinnest int) (ways []carving) {
	takeCorner := 2*q.want <= b.Cells()
	if !takeCorner {
		q = q.rest(b.Cells())
	}
	// A set of axes has a bit for each.
	for _, sets := range [][]uint{{1, 2, 4}, {3, 5, 6}, {7}} {
		met := false
		for _, axes := range sets {
			size, ok := bestCorner(b, axes, q, thinnest)
			if !ok {
				continue
			}
			met = met || q.miss(size.Cells()) == 0
			for farEnds := range axes + 1 {
				if farEnds&^axes != 0 {
					continue
				}
				way := cutCorner(b, size, farEnds)
				if !takeCorner {
					way.taken, way.left = way.left, way.taken
				}
				ways = append(ways, way)
			}
		}
		if met {
			break
		}
	}
	return ways
}

// bestCorner returns the corner that comes nearest a quota, and has the least
// surface, of those made by a cut across each of some axes.
func bestCorner(b Box, axes uint, q quota, thinnest int) (best Box, found bool) {
	const tries = 16 // lengths along each axis but the last, which the quota decides
	var least [3]int64
	consider := func(corner Box) {
		cells := corner.Cells()
		faults := [3]int64{q.miss(cells), 0, q.off(cells)}
		if found && faults[0] > least[0] {
			return
		}
		for axis := range 3 {
			faults[1] += int64(axes>>axis&1) * corner.section(axis)
		}
		if !found || slices.Compare(faults[:], least[:]) < 0 {
			best, least, found = corner, faults, true
		}
	}
	var try func(corner Box, axes uint)
	try = func(corner Box, axes uint) {
		axis := bits.TrailingZeros(axes)
		around, ok := corner.cutsAround(axis, float64(q.want), thinnest)
		if others := axes & (axes - 1); ok && others != 0 {
			longest := corner.Len(axis) - thinnest
			for planes := around[1]; planes <= longest; planes += 1 + min(planes/4, (longest-around[1])/tries) {
				low, _ := corner.cut(axis, planes)
				try(low, others)
			}
		} else if ok {
			for _, planes := range around {
				low, _ := corner.cut(axis, planes)
				consider(low)
			}
		}
	}
	try(b, axes)
	return best, found
}

// cutCorner takes a box of some size from b: at the far end of some axes, and the near end of the others.
func cutCorner(b, size Box, farEnds uint) (c carving) {
	for axis := range 3 {
		if size.Len(axis) == b.Len(axis) {
			continue
		}
		c.cutFaces += b.section(axis)
		var rest Box
		if farEnds>>axis&1 == 0 {
			b, rest = b.cut(axis, size.Len(axis))
		} else {
			rest, b = b.cut(axis, b.Len(axis)-size.Len(axis))
		}
		c.left = append(c.left, rest)
	}
	c.taken = []Box{b}
	return c
}
