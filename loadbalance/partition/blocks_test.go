package partition

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// A diced grid is a mesh made by cutting up a grid and turning the blocks, so
// that the tests know which cells are neighbours without using the joints.
type diced struct {
	Mesh
	places []Box   // of each block in the grid
	turns  []Joint // from the grid to each block
}

// dice cuts a grid into rows of blocks of the given lengths along each axis.
func dice(r *rand.Rand, lengths [3][]int) (d diced) {
	eachCell(Box{Hi: [3]int{len(lengths[0]), len(lengths[1]), len(lengths[2])}}, func(index [3]int) {
		var b Box
		for axis, n := range index {
			for _, length := range lengths[axis][:n+1] {
				b.Lo[axis], b.Hi[axis] = b.Hi[axis], b.Hi[axis]+length
			}
		}
		d.places = append(d.places, b)
	})
	r.Shuffle(len(d.places), func(i, j int) { d.places[i], d.places[j] = d.places[j], d.places[i] })
	for _, place := range d.places {
		turn := Joint{A: Piece{Box: place}}
		for axis, other := range r.Perm(3) {
			turn.Axes[axis], turn.B.Hi[other] = (other+1)*(1-2*r.IntN(2)), place.Len(axis)
		}
		d.Blocks, d.turns = append(d.Blocks, turn.B.Hi), append(d.turns, turn)
	}
	for a, low := range d.places {
		for b, high := range d.places {
			for axis := range 3 {
				if low.Hi[axis] == high.Lo[axis] && low.faces(&high, [3]int{}) > 0 {
					d.join(a, b, axis)
				}
			}
		}
	}
	return d
}

func (d *diced) join(a, b, axis int) {
	_, last := d.places[a].cut(axis, d.places[a].Len(axis)-1)
	first, _ := d.places[b].cut(axis, 1)
	j := Joint{A: Piece{a, d.turns[a].opposite(last)}, B: Piece{b, d.turns[b].opposite(first)}}
	for i := range 3 {
		own, backwards := d.turns[a].along(i)
		if j.Axes[own] = d.turns[b].Axes[i]; backwards {
			j.Axes[own] *= -1
		}
	}
	d.Joints = append(d.Joints, j)
}

// inGrid returns where a block's cell lies in the grid.
func (d diced) inGrid(block int, cell [3]int) (at [3]int) {
	for axis, to := range d.turns[block].Axes {
		if to > 0 {
			at[axis] = d.places[block].Lo[axis] + cell[to-1]
		} else {
			at[axis] = d.places[block].Hi[axis] - 1 - cell[-to-1]
		}
	}
	return at
}

func randomDice(r *rand.Rand, rows [3]int, least, most int) diced {
	var lengths [3][]int
	for axis := range lengths {
		for range rows[axis] {
			lengths[axis] = append(lengths[axis], least+r.IntN(most-least+1))
		}
	}
	return dice(r, lengths)
}

func (d diced) cells() (cells int64) {
	for _, b := range d.places {
		cells += b.Cells()
	}
	return cells
}

func countPieces(sets [][]Piece) int { return len(slices.Concat(sets...)) }

func TestPiecesCoverTheBlocksOnceAndFit(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range trials(100) {
		m, d := randomMachine(r, 1+r.IntN(4), 5), randomDice(r, [3]int{1 + r.IntN(3), 1 + r.IntN(2), 1}, 1, 8)
		d.Thinnest = r.IntN(4)
		got := must(m.Blocks(d.Mesh, limitMemory(r, m, d.cells())))

		siteOf, siteAt, cells := m.siteOfRanks(), make(map[[3]int]int), make([]int64, len(m.Sites))
		for rank, pieces := range got.Ranks {
			for _, p := range pieces {
				if whole := (Box{Hi: d.Blocks[p.Block]}); p.Intersect(whole) != p.Box || tooThin(p.Box, whole, max(1, d.Thinnest)) {
					t.Fatalf("%+v: rank %d has %v of block %d", d.Mesh, rank, p, p.Block)
				}
				cells[siteOf[rank]] += p.Cells()
				eachCell(p.Box, func(cell [3]int) { siteAt[d.inGrid(p.Block, cell)] = siteOf[rank] })
			}
		}
		if cellsIn(slices.Concat(got.Ranks...)) != d.cells() || int64(len(siteAt)) != d.cells() || !slices.Equal(cells, cellsInEach(got.Sites)) {
			t.Fatalf("%+v: the pieces are %v", d.Mesh, got.Ranks)
		}
		for i, s := range m.Sites {
			if s.overfull(cells[i]) {
				t.Fatalf("%+v: %+v gets %d cells", d.Mesh, s, cells[i])
			}
		}

		faces := Faces(square[int64](len(m.Sites)))
		for cell, site := range siteAt {
			for axis := range 3 {
				next := cell
				next[axis]++
				if other, ok := siteAt[next]; ok {
					faces.add(site, other, 1)
				}
			}
		}
		if !reflect.DeepEqual(got.Faces, faces) {
			t.Fatalf("%+v: %v share %v faces, not %v", d.Mesh, got.Sites, faces, got.Faces)
		}
	}
}

func TestBlocksFollowTheWeightsWithFewSplits(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	var splits, cuts int
	for trial := range trials(60) {
		m, d := randomMachine(r, 2+r.IntN(5), 4), randomDice(r, [3]int{1 + r.IntN(4), 1 + r.IntN(3), 1}, 20, 60)
		d.Thinnest = 2
		var load Load
		if trial%2 == 0 {
			load = limitMemory(r, m, d.cells())
		}
		got, shares := must(m.Blocks(d.Mesh, load)), must(m.Shares(d.cells(), load))
		for i, s := range m.Sites {
			cells := float64(cellsIn(got.Sites[i]))
			if off := math.Abs(cells - float64(shares[i])); off > 0.03*float64(shares[i]) {
				t.Fatalf("blocks %v: site %d has %v cells for a share of %d", d.Blocks, i, cells, shares[i])
			}
			for _, rank := range s.Ranks {
				if own := cellsIn(got.Ranks[rank]); float64(own) > 1+1.03*cells/float64(len(s.Ranks)) {
					t.Fatalf("blocks %v: one of %d ranks has %d of %v cells", d.Blocks, len(s.Ranks), own, cells)
				}
			}
		}
		splits, cuts = splits+countPieces(got.Sites)-len(d.Blocks), cuts+len(m.Sites)-1
	}
	t.Logf("%d splits for %d sites after the first", splits, cuts)
	if splits > cuts*5/4 {
		t.Error("that is too many")
	}
}

// bestOfWholeBlocks returns the least surface of any assignment with no split that is within 3%.
func bestOfWholeBlocks(m Machine, d diced) float64 {
	shares, siteOf, best := must(m.Shares(d.cells(), Load{})), make([]int, len(d.Blocks)), math.Inf(1)
	cells := make([]int64, len(shares))
	var assign func(block int)
	assign = func(block int) {
		if block < len(siteOf) {
			for site := range shares {
				siteOf[block], cells[site] = site, cells[site]+d.places[block].Cells()
				assign(block + 1)
				cells[site] -= d.places[block].Cells()
			}
			return
		}
		for site, share := range shares {
			if math.Abs(float64(cells[site]-share)) > 0.03*float64(share) {
				return
			}
		}
		faces := Faces(square[int64](len(shares)))
		for _, j := range d.Joints {
			faces.add(siteOf[j.A.Block], siteOf[j.B.Block], j.A.Cells())
		}
		best = min(best, m.cost(faces))
	}
	assign(0)
	return best
}

func TestBlocksAgainstEveryAssignmentOfWholeOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	var ratios []float64
	for len(ratios) < 60 {
		m, d := randomMachine(r, 2+r.IntN(2), 1), randomDice(r, [][3]int{{4, 2, 1}, {2, 2, 2}, {7, 1, 1}}[r.IntN(3)], 20, 40)
		if best := bestOfWholeBlocks(m, d); !math.IsInf(best, 1) {
			ratios = append(ratios, m.cost(must(m.Blocks(d.Mesh, Load{})).Faces)/best)
		}
	}
	slices.Sort(ratios)
	t.Logf("surface over the least with no split: least %.3f, median %.3f, most %.3f", ratios[0], ratios[30], ratios[59])
	if ratios[59] > 1+1e-9 {
		t.Error("that is worse than the manual says")
	}
}

func TestManyBlocksHaveNearlyTheSurfaceOfBoxes(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	d := randomDice(r, [3]int{8, 6, 6}, 10, 10)
	for sites := 2; sites <= max(2, trials(6)); sites++ {
		m := randomMachine(r, sites, 1)
		blocks, boxes := must(m.Blocks(d.Mesh, Load{})), must(m.Boxes(Grid{Cells: [3]int{80, 60, 60}}, Load{}))
		ratio := m.cost(blocks.Faces) / m.cost(boxes.Faces)
		if t.Logf("%d sites: %.2f times the surface", sites, ratio); ratio > 1.3 {
			t.Error("that is too much")
		}
	}
}
