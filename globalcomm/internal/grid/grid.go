// Package grid is the arithmetic of Cartesian topologies.
package grid

import "slices"

// A Grid numbers its cells in row-major order: the last coordinate varies fastest.
type Grid struct {
	Dims     []int
	Periodic []bool
}

// Cells returns the size of a grid, and whether its extents are positive and it has at most limit cells.
func Cells(dims []int, limit int) (int, bool) {
	cells := 1
	for _, extent := range dims {
		if extent < 1 || extent > limit/cells {
			return 0, false
		}
		cells *= extent
	}
	return cells, true
}

// Coords returns the coordinates of a rank.
func (g Grid) Coords(rank int) []int {
	coords := make([]int, len(g.Dims))
	for d, extent := range slices.Backward(g.Dims) {
		coords[d], rank = rank%extent, rank/extent
	}
	return coords
}

// RankAt returns the rank at some coordinates, unless they lie beyond an edge that does not wrap.
func (g Grid) RankAt(coords []int) (rank int, inside bool) {
	for d, extent := range g.Dims {
		wrapped := (coords[d]%extent + extent) % extent
		if wrapped != coords[d] && !g.Periodic[d] {
			return 0, false
		}
		rank = rank*extent + wrapped
	}
	return rank, true
}

// Step returns the rank that lies some steps along a dimension from another, or outside if there is none.
func (g Grid) Step(rank, dim, steps, outside int) int {
	coords := g.Coords(rank)
	coords[dim] += steps
	if rank, inside := g.RankAt(coords); inside {
		return rank
	}
	return outside
}

// Sub returns the slice of g that holds rank and extends along the dimensions to keep, and its first rank in g.
func (g Grid) Sub(rank int, keep []bool) (sub Grid, corner int) {
	coords := g.Coords(rank)
	for d, kept := range keep {
		if kept {
			sub.Dims, sub.Periodic, coords[d] = append(sub.Dims, g.Dims[d]), append(sub.Periodic, g.Periodic[d]), 0
		}
	}
	corner, _ = g.RankAt(coords)
	return sub, corner
}
