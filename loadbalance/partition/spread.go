package partition

import "math"

// faceCost is the time that a face between two ranks of a site takes, in cells.
const faceCost = 0.25

// spread divides a box evenly among a site's ranks, and writes their boxes.
func (c cutter) spread(b Box, ranks []int, boxes []Box) {
	ranks = ranks[:min(int64(len(ranks)), c.mostBoxes(b))]
	if len(ranks) == 1 {
		boxes[ranks[0]] = b
		return
	}
	low, high, lowRanks := c.evenCut(b, len(ranks))
	c.spread(low, ranks[:lowRanks], boxes)
	c.spread(high, ranks[lowRanks:], boxes)
}

// mostBoxes returns how many boxes can be cut from b.
func (c cutter) mostBoxes(b Box) int64 {
	most := int64(1)
	for axis := range 3 {
		most *= int64(max(1, b.Len(axis)/c.thinnest))
	}
	return most
}

// evenCut cuts a box for two or more ranks in two, and says how many get the
// low part. It looks beyond halves, so that 25 ranks divide a square as 10 and
// 15, which leaves each the same. The box must be thick enough to cut.
func (c cutter) evenCut(b Box, ranks int) (low, high Box, lowRanks int) {
	const tries = 8 // numbers of ranks, from a half down to a quarter
	least := math.Inf(1)
	for axis := range 3 {
		for n := ranks / 2; n >= max(1, ranks/4, ranks/2-tries); n-- {
			around, ok := b.cutsAround(axis, float64(b.Cells())*float64(n)/float64(ranks), c.thinnest)
			if !ok {
				break
			}
			for _, planes := range around {
				l, h := b.cut(axis, planes)
				each := max(c.cellsEach(l, n), c.cellsEach(h, ranks-n))
				if time := each + faceCost*float64(c.newFaces(b, axis))/float64(ranks); time < least {
					low, high, lowRanks, least = l, h, n, time
				}
			}
		}
	}
	return low, high, lowRanks
}

func (c cutter) cellsEach(b Box, ranks int) float64 {
	return float64(b.Cells()) / float64(min(int64(ranks), c.mostBoxes(b)))
}
