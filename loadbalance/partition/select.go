package partition

import "math"

type point struct {
	at            [3]float64
	index, weight int32
}

// comparePlaces orders places along an axis, and those in one plane along the next axes.
func comparePlaces(a, b *[3]float64, axis int) int {
	for range 3 {
		switch {
		case a[axis] < b[axis]:
			return -1
		case a[axis] > b[axis]:
			return 1
		}
		axis = (axis + 1) % 3
	}
	return 0
}

// before is a strict order, even of duplicates.
func (p *point) before(other *point, axis int) bool {
	if p.at[axis] != other.at[axis] {
		return p.at[axis] < other.at[axis]
	}
	order := comparePlaces(&p.at, &other.at, axis)
	return order < 0 || order == 0 && p.index < other.index
}

// selectLowest brings to the front the n lowest points along an axis that
// together come nearest to a weight, and returns n and what they weigh. The two
// points beside the cut are those that sorting would put there. It is Hoare's
// selection, and takes linear time on average.
func selectLowest(points []point, axis int, want int64) (n int, weight int64) {
	// Each end of the range lies next to a point that is in its sorted place.
	lo, hi := 0, len(points)
	for lo < hi {
		at, below := splitAtPivot(points[lo:hi], axis)
		at += lo
		if own := int64(points[at].weight); 2*(weight+below)+own < 2*want {
			lo, weight = at+1, weight+below+own
		} else {
			hi = at
		}
	}
	return lo, weight
}

// splitAtPivot moves one point to its sorted place, with all lower ones before
// it. It returns that place and their weight.
func splitAtPivot(points []point, axis int) (at int, below int64) {
	last := len(points) - 1
	a, b, c := scatter(1, len(points)), scatter(2, len(points)), scatter(3, len(points))
	if points[b].before(&points[a], axis) {
		a, b = b, a
	}
	if points[c].before(&points[a], axis) {
		b = a
	} else if points[c].before(&points[b], axis) {
		b = c
	}
	points[b], points[last] = points[last], points[b]
	pivot := &points[last]

	for end := last; ; {
		for ; at < end && points[at].before(pivot, axis); at++ {
			below += int64(points[at].weight)
		}
		for at < end && !points[end-1].before(pivot, axis) {
			end--
		}
		if at == end {
			break
		}
		end--
		points[at], points[end] = points[end], points[at]
		below += int64(points[at].weight)
		at++
	}
	points[at], points[last] = points[last], points[at]
	return at, below
}

// scatter returns the kth of a sequence of indices below n that follow the
// golden ratio, and so keep in step with no lattice.
func scatter(k, n int) int { return int(uint64(uint32(k)*0x9e3779b9) * uint64(n) >> 32) }

// spreads returns the points' mean distance from their centre along each axis,
// which one stray point hardly moves. It looks at no more than a sample of them.
func spreads(points []point, sample int) (widths [3]float64) {
	pick := func(k int) *[3]float64 { return &points[scatter(k, len(points))].at }
	if len(points) <= sample {
		sample, pick = len(points), func(k int) *[3]float64 { return &points[k].at }
	}
	// Offsets from one of the points are exactly 0 along an axis on which they all agree.
	var centre [3]float64
	for k := range sample {
		for axis, x := range pick(k) {
			centre[axis] += x - points[0].at[axis]
		}
	}
	for k := range sample {
		for axis, x := range pick(k) {
			widths[axis] += math.Abs(x - points[0].at[axis] - centre[axis]/float64(sample))
		}
	}
	return widths
}
