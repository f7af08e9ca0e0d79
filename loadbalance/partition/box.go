package partition

import "fmt"

// MaxCells is the most cells in a grid, or in all blocks together.
const MaxCells = 1e15

// A Box is the cells from Lo up to, but not including, Hi.
type Box struct{ Lo, Hi [3]int }

// Cells returns the number of cells in b.
func (b Box) Cells() int64 { return int64(b.Len(0)) * int64(b.Len(1)) * int64(b.Len(2)) }

// Len returns the number of cells along an axis.
func (b Box) Len(axis int) int { return b.Hi[axis] - b.Lo[axis] }

// Intersect returns the cells that are in both boxes, or the zero Box.
func (b Box) Intersect(other Box) Box {
	for axis := range 3 {
		b.Lo[axis], b.Hi[axis] = max(b.Lo[axis], other.Lo[axis]), min(b.Hi[axis], other.Hi[axis])
		if b.Len(axis) <= 0 {
			return Box{}
		}
	}
	return b
}

// String gives the range along each axis, as in "0:8,0:4,2:3".
func (b Box) String() string {
	return fmt.Sprintf("%d:%d,%d:%d,%d:%d", b.Lo[0], b.Hi[0], b.Lo[1], b.Hi[1], b.Lo[2], b.Hi[2])
}

// wholeBox returns the box of so many cells along each axis. Axes after the
// last one in use may be given as 0.
func wholeBox(cells [3]int) (Box, error) {
	b := Box{Hi: cells}
	for axis := 2; axis > 0 && b.Hi[axis] == 0; axis-- {
		b.Hi[axis] = 1
	}
	if min(b.Hi[0], b.Hi[1], b.Hi[2]) < 1 || float64(b.Hi[0])*float64(b.Hi[1])*float64(b.Hi[2]) > MaxCells {
		return Box{}, fmt.Errorf("%d by %d by %d is not a size from 1 to %g cells", cells[0], cells[1], cells[2], MaxCells)
	}
	return b, nil
}

// section returns the number of cells in a plane across an axis.
func (b Box) section(axis int) int64 { return int64(b.Len((axis+1)%3)) * int64(b.Len((axis+2)%3)) }

// cut returns the first planes along an axis, and the rest.
func (b Box) cut(axis, planes int) (low, high Box) {
	low, high = b, b
	low.Hi[axis] = b.Lo[axis] + planes
	high.Lo[axis] = low.Hi[axis]
	return low, high
}

// cutsAround returns the two numbers of planes on either side of a number of
// cells that leave both parts thick enough. There are none if the box is too thin to cut.
func (b Box) cutsAround(axis int, cells float64, thinnest int) (planes [2]int, ok bool) {
	below := int(cells / float64(b.section(axis)))
	for i := range planes {
		planes[i] = min(max(below+i, thinnest), b.Len(axis)-thinnest)
	}
	return planes, b.Len(axis)/2 >= thinnest
}

// faces returns how many cell faces two disjoint boxes share. Along an axis
// with a period, that plane is also plane 0.
func (b *Box) faces(other *Box, period [3]int) int64 {
	area, walls := int64(1), int64(0)
	for axis := range 3 {
		lo, hi := max(b.Lo[axis], other.Lo[axis]), min(b.Hi[axis], other.Hi[axis])
		if lo < hi {
			area *= int64(hi - lo)
			continue
		}
		if walls > 0 {
			return 0 // they meet at an edge, if at all
		}
		if lo == hi {
			walls++
		}
		if max(b.Hi[axis], other.Hi[axis])-min(b.Lo[axis], other.Lo[axis]) == period[axis] {
			walls++
		}
		if walls == 0 {
			return 0
		}
	}
	return area * walls
}
