package partition

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomPoints are spread finely, or over so few values that they tie and pile up.
func randomPoints(r *rand.Rand, n int) [][3]float64 {
	points := make([][3]float64, n)
	for axis := range r.IntN(4) {
		values := []int{2, 7, 1 << 30}[r.IntN(3)]
		for i := range points {
			points[i][axis] = float64(r.IntN(values))/float64(values) - 0.3
		}
	}
	return points
}

func TestPointsFollowTheWeightsAndLieInTheirRegions(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	for trial := range 120 {
		m := randomMachine(r, 1+r.IntN(4), 6)
		cloud := Cloud{Points: randomPoints(r, r.IntN(1+[]int{5, 600}[r.IntN(2)])), Periodic: [3]bool{r.IntN(2) == 0}}
		weights, heaviest, total := slices.Repeat([]int{1}, len(cloud.Points)), 0, int64(0)
		for i := range weights {
			if trial%2 == 0 {
				weights[i], cloud.Weights, heaviest = r.IntN(10), weights, 9
			}
			total += int64(weights[i])
		}
		load := limitMemory(r, m, total)
		got, shares := must(m.Points(cloud, load)), must(m.Shares(total, load))

		owned, copies := make([]int64, m.Size()), make(map[[3]float64]int)
		for _, p := range cloud.Points {
			copies[p]++
		}
		for i, p := range cloud.Points {
			owner, located := got.Owners[i], got.Locate(p)
			owned[owner] += int64(weights[i])
			if !got.Regions[owner].holds(p) || !got.Regions[located].holds(p) || copies[p] == 1 && located != owner {
				t.Fatalf("trial %d: %v belongs to %v, and is located in %v", trial, p, got.Regions[owner], got.Regions[located])
			}
		}
		if place := [3]float64{r.NormFloat64(), r.NormFloat64(), 1e9}; !got.Regions[got.Locate(place)].holds(place) {
			t.Fatalf("trial %d: %v is located outside its region", trial, place)
		}
		for i, s := range m.Sites {
			var sum, most int64
			for _, rank := range s.Ranks {
				sum, most = sum+owned[rank], max(most, owned[rank])
			}
			// Each cut, and each lowering of a full site's share, may be out by a point.
			if s.overfull(sum) || math.Abs(float64(sum-shares[i])) > float64(heaviest*len(m.Sites)) {
				t.Fatalf("trial %d: %+v has %d for a share of %d", trial, s, sum, shares[i])
			}
			if most > evenPart(sum, len(s.Ranks), 0)+int64(heaviest) {
				t.Fatalf("trial %d: one of %d ranks has %d of %d", trial, len(s.Ranks), most, sum)
			}
		}
	}
}

func (r Region) holds(p [3]float64) bool {
	return !slices.ContainsFunc([]int{0, 1, 2}, func(axis int) bool { return p[axis] < r.Lo[axis] || p[axis] > r.Hi[axis] })
}

func lattice(size [3]int) (points [][3]float64) {
	eachCell(Box{Hi: size}, func(c [3]int) { points = append(points, [3]float64{float64(c[0]), float64(c[1]), float64(c[2])}) })
	return points
}

func TestALatticeHasNearlyTheSurfaceOfBoxes(t *testing.T) {
	r := rand.New(rand.NewPCG(10, 10))
	const width, height = 120, 70
	points := lattice([3]int{width, height, 1})
	for range 10 {
		m := randomMachine(r, 2+r.IntN(4), 3)
		owners, siteOf := must(m.Points(Cloud{Points: points}, Load{})).Owners, m.siteOfRanks()
		faces := Faces(square[int64](len(m.Sites)))
		for i := range points {
			if i%height > 0 {
				faces.add(siteOf[owners[i]], siteOf[owners[i-1]], 1)
			}
			if i >= height {
				faces.add(siteOf[owners[i]], siteOf[owners[i-height]], 1)
			}
		}
		if ratio := m.cost(faces) / m.cost(must(m.Boxes(Grid{Cells: [3]int{width, height}}, Load{})).Faces); ratio > 1.05 {
			t.Errorf("%d sites: %.2f times the surface", len(m.Sites), ratio)
		}
	}
}

func TestTheOrderOfDistinctPointsDoesNotChangeTheirSites(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 11))
	m, points := randomMachine(r, 4, 1), lattice([3]int{19, 11, 7})
	before := must(m.Points(Cloud{Points: points}, Load{}))
	r.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	for i, owner := range must(m.Points(Cloud{Points: points}, Load{})).Owners {
		if before.Locate(points[i]) != owner {
			t.Fatalf("%v went from rank %d to %d", points[i], before.Locate(points[i]), owner)
		}
	}
}
