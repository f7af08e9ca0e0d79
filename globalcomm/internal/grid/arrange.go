package grid

import (
	"cmp"
	"slices"
)

// Arrange returns a cell for each of as many ranks as g has cells, so that few neighbours
// are at different sites. It is given each rank's site, and moves no rank unless that helps.
func (g Grid) Arrange(siteOf []int) []int {
	ranks, cells := sequence(len(siteOf)), make([]cell, len(siteOf))
	slices.SortStableFunc(ranks, func(a, b int) int { return siteOf[a] - siteOf[b] })
	for i := range cells {
		cells[i] = cell{i, g.Coords(i)}
	}
	best := sequence(len(siteOf))
	// Halves are compact, but each has two faces in a periodic dimension, and then slabs may cut less.
	for _, divide := range []func(cells []cell, sites []int){g.bisect, g.slice} {
		divide(cells, slices.Sorted(slices.Values(siteOf)))
		cellOf := make([]int, len(ranks))
		for i, rank := range ranks {
			cellOf[rank] = cells[i].index
		}
		if g.Cuts(cellOf, siteOf) < g.Cuts(best, siteOf) {
			best = cellOf
		}
	}
	return best
}

// Cuts counts the pairs of neighbours that are at different sites, given each rank's cell and site.
func (g Grid) Cuts(cellOf, siteOf []int) (cuts int) {
	siteAt := make([]int, len(cellOf))
	for rank, index := range cellOf {
		siteAt[index] = siteOf[rank]
	}
	for index, site := range siteAt {
		for d := range g.Dims {
			if siteAt[g.Step(index, d, 1, index)] != site {
				cuts++
			}
		}
	}
	return cuts
}

type cell struct {
	index  int
	coords []int
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// slice orders cells with the coordinate of their longest extent varying slowest, and so on.
func (g Grid) slice(cells []cell, _ []int) {
	extents := make([]int, len(g.Dims))
	for d := range extents {
		along := func(a, b cell) int { return a.coords[d] - b.coords[d] }
		extents[d] = along(slices.MaxFunc(cells, along), slices.MinFunc(cells, along)) + 1
		if g.Periodic[d] && extents[d] == g.Dims[d] {
			extents[d] = (extents[d] + 1) / 2 // it takes two cuts to part a ring
		}
	}
	dims := sequence(len(extents))
	slices.SortStableFunc(dims, func(a, b int) int { return extents[b] - extents[a] })
	slices.SortFunc(cells, func(a, b cell) (order int) {
		for _, d := range dims {
			order = cmp.Or(order, a.coords[d]-b.coords[d])
		}
		return order
	})
}

// bisect orders cells by cutting across their longest extent, between the two
// sites nearest the middle, and then each side alike. sites is ascending, with an entry for each cell.
func (g Grid) bisect(cells []cell, sites []int) {
	middle := len(sites) / 2
	before, _ := slices.BinarySearch(sites, sites[middle])
	after, _ := slices.BinarySearch(sites, sites[middle]+1)
	cut := before
	if before == 0 || after < len(sites) && after-middle < middle-before {
		cut = after
	}
	if cut == len(sites) {
		slices.SortFunc(cells, func(a, b cell) int { return a.index - b.index })
		return
	}
	g.slice(cells, sites)
	g.bisect(cells[:cut], sites[:cut])
	g.bisect(cells[cut:], sites[cut:])
}
