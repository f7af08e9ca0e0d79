package partition

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

const (
	// MaxPoints is the most points in a cloud, and the most that one may weigh.
	MaxPoints = math.MaxInt32

	maxCoordinate = 1e100 // so that sums of them stay finite
)

// A Cloud is a set of points, such as mesh nodes, element centres or particles.
// One that is too large to gather may be stood in for by a sample, or by the
// centres of bins weighted by their contents.
type Cloud struct {
	Points   [][3]float64 // axes not in use are left 0
	Weights  []int        // each point's units of work, 0 or more; nil is 1 each
	Periodic [3]bool
}

// Domains is space divided among ranks.
type Domains struct {
	Owners []int // the rank of each point

	// Regions has each rank's part of space, which holds its points. The outer
	// ones reach to infinity. A rank that gets nothing has the zero Region.
	Regions []Region

	root *fork
}

// A Region is a box in space, with its surface.
type Region struct{ Lo, Hi [3]float64 }

// A fork sends the places before its pivot one way, and the rest the other.
type fork struct {
	low, high *fork // nil at a rank
	rank      int
	axis      int
	pivot     [3]float64
}

// Locate returns the rank whose region holds a place. For a point of the cloud
// that is its owner, unless a cut fell among several at the very same place.
func (d Domains) Locate(place [3]float64) int {
	f := d.root
	for f.low != nil {
		if comparePlaces(&place, &f.pivot, f.axis) < 0 {
			f = f.low
		} else {
			f = f.high
		}
	}
	return f.rank
}

// Points divides a cloud by recursive coordinate bisection (Berger and Bokhari's
// method). A cut may pass through a plane of points, or a pile of duplicates, so
// points of weight 1 meet the sites' shares exactly.
//
// The sites are arranged as [Machine.Boxes] would arrange them in a box of the
// cloud's proportions. Which points are neighbours is not known, so a cloud of
// a very different shape may get more surface than it need have.
func (m Machine) Points(cloud Cloud, load Load) (Domains, error) {
	points, weight, err := cloud.gather()
	if err != nil {
		return Domains{}, err
	}
	standIn, err := newCutter(Grid{Cells: proportions(points), Periodic: cloud.Periodic})
	if err != nil {
		return Domains{}, err
	}
	d := Domains{Owners: make([]int, len(points))}
	everywhere := Region{[3]float64(slices.Repeat([]float64{math.Inf(-1)}, 3)), [3]float64(slices.Repeat([]float64{math.Inf(1)}, 3))}
	var parts []part
	err = m.fit(max(1, weight), load, func(g goal) []int64 {
		d.root, parts = new(fork), make([]part, len(m.Sites))
		part{points, weight, everywhere, d.root}.amongSites(standIn, g, parts)
		weights := make([]int64, len(parts))
		for site, p := range parts {
			weights[site] = p.weight
		}
		return weights
	})
	if err != nil {
		return Domains{}, err
	}
	d.Regions = make([]Region, m.Size())
	for site, p := range parts {
		p.amongRanks(m.Sites[site].Ranks, &d)
	}
	return d, nil
}

func (c Cloud) gather() (points []point, weight int64, err error) {
	if len(c.Points) > MaxPoints {
		return nil, 0, fmt.Errorf("the cloud has %d points, and the limit is %d", len(c.Points), MaxPoints)
	}
	if c.Weights != nil && len(c.Weights) != len(c.Points) {
		return nil, 0, fmt.Errorf("the cloud has %d weights for %d points", len(c.Weights), len(c.Points))
	}
	points = make([]point, len(c.Points))
	for i, at := range c.Points {
		w := 1
		if c.Weights != nil {
			w = c.Weights[i]
		}
		if w < 0 || w > MaxPoints {
			return nil, 0, fmt.Errorf("point %d weighs %d, which is not from 0 to %d", i, w, MaxPoints)
		}
		if size := math.Abs(at[0]) + math.Abs(at[1]) + math.Abs(at[2]); math.IsNaN(size) || size > maxCoordinate {
			return nil, 0, fmt.Errorf("point %d is at %g, which is not within %g of the origin", i, at, maxCoordinate)
		}
		points[i] = point{at, int32(i), int32(w)}
		weight += int64(w)
	}
	return points, weight, nil
}

// proportions returns the size of a fine grid that has the points' shape.
func proportions(points []point) (cells [3]int) {
	const fine = 1 << 16
	widths := spreads(points, len(points))
	for axis, width := range widths {
		cells[axis] = fine
		if widest := slices.Max(widths[:]); widest > 0 {
			cells[axis] = max(1, int(width/widest*fine))
		}
	}
	return cells
}

// A part is some of a cloud, with its region and its place among the forks.
// The zero part is nothing at all.
type part struct {
	points []point
	weight int64
	region Region
	fork   *fork
}

// amongSites divides p, into parts, as the sites would divide a grid that stands in for it.
func (p part) amongSites(standIn cutter, g goal, parts []part) {
	scaled := goal{slowness: g.slowness, room: slices.Repeat([]int64{standIn.whole.Cells()}, len(g.shares))}
	for _, share := range g.shares {
		scaled.shares = append(scaled.shares, max(min(1, share), portion(standIn.whole.Cells(), share, max(1, p.weight))))
	}
	root := standIn.plan(scaled)
	_, axes := standIn.layOut(root, scaled)

	var place func(t *tree, p part)
	place = func(t *tree, p part) {
		if t.isLeaf() {
			parts[t.sites[0]] = p
			return
		}
		low, high := p.cut(axes[0], portion(p.weight, t.low.sum(g.shares), t.sum(g.shares)))
		axes = axes[1:]
		place(t.low, low)
		place(t.high, high)
	}
	place(root, p)
}

// amongRanks divides p evenly, always across its widest axis.
func (p part) amongRanks(ranks []int, d *Domains) {
	const sample = 256
	switch {
	case p.fork == nil:
	case len(ranks) == 1 || len(p.points) <= 1:
		p.fork.rank, d.Regions[ranks[0]] = ranks[0], p.region
		for i := range p.points {
			d.Owners[p.points[i].index] = ranks[0]
		}
	default:
		widths, half := spreads(p.points, sample), len(ranks)/2
		low, high := p.cut(slices.Index(widths[:], slices.Max(widths[:])), portion(p.weight, int64(half), int64(len(ranks))))
		low.amongRanks(ranks[:half], d)
		high.amongRanks(ranks[half:], d)
	}
}

// cut divides p across an axis, with as near as may be to a weight below the cut.
func (p part) cut(axis int, weight int64) (low, high part) {
	n, weight := selectLowest(p.points, axis, weight)
	switch n {
	case 0:
		return part{}, p
	case len(p.points):
		return p, part{}
	}
	low, high = part{p.points[:n], weight, p.region, new(fork)}, part{p.points[n:], p.weight - weight, p.region, new(fork)}
	last, pivot := p.points[n-1].at[axis], p.points[n].at
	// Midway, points have the most room to move before they change hands.
	if midway := last + float64((pivot[axis]-last)/2); midway > last {
		pivot = [3]float64{math.Inf(-1), math.Inf(-1), math.Inf(-1)}
		pivot[axis] = midway
	}
	low.region.Hi[axis], high.region.Lo[axis] = pivot[axis], pivot[axis]
	*p.fork = fork{low: low.fork, high: high.fork, axis: axis, pivot: pivot}
	return low, high
}

// portion returns total·part/whole, rounded down, for a part no more than the whole.
func portion(total, part, whole int64) int64 {
	hi, lo := bits.Mul64(uint64(total), uint64(part))
	quotient, _ := bits.Div64(hi, lo, uint64(whole))
	return int64(quotient)
}
