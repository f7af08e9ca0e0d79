package partition

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/farspan-hpc/farspan/loadbalance"
)

func randomGrid(r *rand.Rand, least, most int) Grid {
	g := Grid{Thinnest: r.IntN(3)}
	for axis := range 1 + r.IntN(3) {
		g.Cells[axis], g.Periodic[axis] = least+r.IntN(most-least+1), r.IntN(2) == 0
	}
	return g
}

func TestBoxesCoverTheGridOnceAndFit(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 120 {
		m, grid := randomMachine(r, 1+r.IntN(4), 6), randomGrid(r, 1, 12)
		whole := must(wholeBox(grid.Cells))
		got := must(m.Boxes(grid, limitMemory(r, m, whole.Cells())))

		siteOf, siteAt := m.siteOfRanks(), make(map[[3]int]int)
		var cells int64
		for rank, b := range got.Ranks {
			if b != (Box{}) && (b.Intersect(got.Sites[siteOf[rank]]).Intersect(whole) != b || tooThin(b, whole, grid.Thinnest)) {
				t.Fatalf("%+v: rank %d has %v, and its site %v", grid, rank, b, got.Sites[siteOf[rank]])
			}
			cells += b.Cells()
			eachCell(b, func(cell [3]int) { siteAt[cell] = siteOf[rank] })
		}
		if cells != whole.Cells() || int64(len(siteAt)) != cells {
			t.Fatalf("%+v: the boxes %v have %d cells, of which %d differ", grid, got.Ranks, cells, len(siteAt))
		}
		for i, s := range m.Sites {
			if s.overfull(got.Sites[i].Cells()) {
				t.Fatalf("%+v: %+v gets %v", grid, s, got.Sites[i])
			}
		}

		faces := Faces(square[int64](len(m.Sites)))
		for cell, site := range siteAt {
			for axis, periodic := range grid.Periodic {
				next := cell
				if next[axis] = (cell[axis] + 1) % whole.Len(axis); next[axis] > 0 || periodic {
					faces.add(site, siteAt[next], 1)
				}
			}
		}
		if !reflect.DeepEqual(got.Faces, faces) {
			t.Fatalf("%+v: %v share %v faces, not %v", grid, got.Sites, faces, got.Faces)
		}
	}
}

func TestBoxesOfAFineGridFollowTheWeights(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 12 {
		m, grid := randomMachine(r, 2+r.IntN(5), 20), randomGrid(r, 5000, 20000)
		got := must(m.Boxes(grid, Load{}))
		shares := must(m.Shares(must(wholeBox(grid.Cells)).Cells(), Load{}))
		for rank, site := range m.siteOfRanks() {
			share := float64(shares[site]) / float64(len(m.Sites[site].Ranks))
			if over := float64(got.Ranks[rank].Cells())/share - 1; over > 0.03 {
				t.Fatalf("%+v: rank %d has %.1f%% too much", grid, rank, 100*over)
			}
		}
	}
}

// everyLayout calls try for every way to give each site a box by cuts from side to side.
func everyLayout(b Box, sites []int, boxes []Box, try func()) {
	if len(sites) == 1 {
		boxes[sites[0]] = b
		try()
		return
	}
	for set := 1; set < 1<<len(sites)-1; set++ {
		var sides [2][]int
		for i, site := range sites {
			sides[set>>i&1] = append(sides[set>>i&1], site)
		}
		for axis := range 3 {
			for planes := 1; planes < b.Len(axis); planes++ {
				low, high := b.cut(axis, planes)
				everyLayout(low, sides[0], boxes, func() { everyLayout(high, sides[1], boxes, try) })
			}
		}
	}
}

func TestBoxesAgainstEveryLayout(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	var ratios []float64
	missed := 0
	for len(ratios) < 60 {
		m, grid := randomMachine(r, 2+r.IntN(2), 1), randomGrid(r, 16, 32)
		grid.Thinnest = 1
		c := must(newCutter(grid))
		g := goal{shares: must(m.Shares(c.whole.Cells(), Load{})), room: slices.Repeat([]int64{MaxCells}, len(m.Sites))}
		boxes, best := make([]Box, len(m.Sites)), math.Inf(1)
		everyLayout(c.whole, []int{0, 1, 2}[:len(m.Sites)], boxes, func() {
			if g.weigh(cellsOf(boxes)).stray <= tolerance {
				faces := Faces(square[int64](len(boxes)))
				c.contacts(boxes, faces.add)
				best = min(best, m.cost(faces))
			}
		})
		if math.IsInf(best, 1) {
			continue
		}
		got := must(m.Boxes(grid, Load{}))
		if g.weigh(cellsOf(got.Sites)).stray > tolerance {
			missed++
		}
		ratios = append(ratios, m.cost(got.Faces)/best)
	}
	slices.Sort(ratios)
	t.Logf("surface over the least: median %.3f, 90th percentile %.3f, most %.3f; %d beyond 3%%", ratios[30], ratios[54], ratios[59], missed)
	if ratios[59] > 1+1e-9 || missed > 0 {
		t.Error("that is worse than the manual says")
	}
}

func TestJobsThatNearlyFillEverySiteStillFit(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 13))
	const cells = 100 * 100 * 100
	for range trials(20) {
		m, weights := randomMachine(r, 2+r.IntN(3), 2), []float64{1 + r.Float64(), 1, 2, 3 * r.Float64()}
		for i, part := range loadbalance.Apportion(cells*1.02, weights[:len(m.Sites)]) {
			m.Sites[i].Memory = part
		}
		load := Load{UnitBytes: 1}
		boxes := must(m.Boxes(Grid{Cells: [3]int{100, 100, 100}}, load))
		blocks := must(m.Blocks(Mesh{Blocks: [][3]int{{100, 100, 70}, {100, 100, 30}}, Thinnest: 2}, load))
		for i, s := range m.Sites {
			if s.overfull(boxes.Sites[i].Cells()) || s.overfull(cellsIn(blocks.Sites[i])) {
				t.Fatalf("%+v gets the box %v, or the pieces %v", s, boxes.Sites[i], blocks.Sites[i])
			}
		}
	}
}
