package partition

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/loadbalance"
)

// finish returns when a site ends with so many units, or +Inf if they do not fit.
func finish(m Machine, load Load, site int, units int64) float64 {
	s, ranks := m.Sites[site], int64(len(m.Sites[site].Ranks))
	switch {
	case units == 0:
		return 0
	case s.overfull(units*load.UnitBytes + ranks*load.RankBytes):
		return math.Inf(1)
	default:
		return math.Ceil(float64(units)/float64(ranks))*load.UnitTime/s.Speed + load.Fixed[site]
	}
}

func bestFinish(m Machine, load Load, site int, units int64) float64 {
	if site == len(m.Sites)-1 {
		return finish(m, load, site, units)
	}
	best := math.Inf(1)
	for share := range units + 1 {
		best = min(best, max(finish(m, load, site, share), bestFinish(m, load, site+1, units-share)))
	}
	return best
}

func TestRangesCoverTheItemsAndNoSplitEndsSooner(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	refused := 0
	for range 500 {
		m, n := randomMachine(r, 1+r.IntN(4), 4), r.Int64N(25)
		load := Load{UnitBytes: r.Int64N(3), RankBytes: r.Int64N(3), UnitTime: 12}
		for i := range m.Sites {
			m.Sites[i].Memory, load.Fixed = r.Int64N(30), append(load.Fixed, float64(r.IntN(2)*r.IntN(50)))
		}
		ranges, err := m.Ranges(n, load)
		best := bestFinish(m, load, 0, n)
		if math.IsInf(best, 1) && errors.Is(err, loadbalance.ErrNoRoom) {
			refused++
			continue
		} else if err != nil {
			t.Fatalf("%+v, %+v, %d items: %v", m, load, n, err)
		}
		var next int64
		var latest float64
		for i, s := range m.Sites {
			start, longest := next, ranges[s.Ranks[0]].Len()
			for _, rank := range s.Ranks {
				if got := ranges[rank]; got.Start != next || got.Len() < max(0, longest-1) || got.Len() > longest {
					t.Fatalf("%+v: the ranges are %v", m, ranges)
				}
				next = ranges[rank].End
			}
			latest = max(latest, finish(m, load, i, next-start))
		}
		if next != n || latest != best {
			t.Fatalf("%+v, %+v: %v of %d items end at %v, and the best at %v", m, load, ranges, n, latest, best)
		}
	}
	if refused < 20 || refused > 250 {
		t.Errorf("%d jobs did not fit", refused)
	}
}

func TestBadInput(t *testing.T) {
	good := evenMachine(2, 1)
	shares := func(m Machine, load Load) error { _, err := m.Shares(10, load); return err }
	boxes := func(m Machine, cells ...int) error {
		_, err := m.Boxes(Grid{Cells: [3]int(cells)}, Load{UnitBytes: 1})
		return err
	}
	points := func(c Cloud) error { _, err := good.Points(c, Load{}); return err }
	blocks := func(mesh Mesh) error { _, err := good.Blocks(mesh, Load{}); return err }
	joint := func(j Joint) error { return blocks(Mesh{Blocks: [][3]int{{4, 5, 6}}, Joints: []Joint{j}}) }
	site := func(s Site) Machine { return Machine{Sites: []Site{s}} }
	face, full := Piece{0, Box{Hi: [3]int{1, 5, 6}}}, evenMachine(2, 1)
	full.Sites[0].Memory, full.Sites[1].Memory = 13, 12
	for want, err := range map[string]error{
		"has no ranks":                    shares(Machine{}, Load{}),
		`"a" needs a speed above 0`:       shares(site(Site{Name: "a", Ranks: []int{0}}), Load{}),
		"has rank 1, but":                 shares(site(Site{Ranks: []int{1}, Speed: 1}), Load{}),
		"each rank from 0 to 1 once":      shares(site(Site{Ranks: []int{0, 0}, Speed: 1}), Load{}),
		"1 fixed times for 2 sites":       shares(good, Load{Fixed: []float64{1}, UnitTime: 1}),
		"needs the time for a unit":       shares(good, Load{Fixed: []float64{1, 1}}),
		"site 1: the fixed time":          shares(good, Load{Fixed: []float64{1, math.NaN()}, UnitTime: 1}),
		"cannot take -1 bytes":            shares(good, Load{UnitBytes: -1}),
		"room for 5 of its 10 units":      shares(full, Load{UnitBytes: 4, RankBytes: 1}),
		"no cuts were found":              boxes(full, 5, 5, 0),
		"4 by 0 by 4 is not a size":       boxes(good, 4, 0, 4),
		"from 1 to 1e+15 cells":           boxes(good, 1<<30, 1<<30, 1<<30),
		"257 sites, and the limit is 256": boxes(evenMachine(257, 1), 4, 4, 4),
		"cannot have a latency of -1":     boxes(Machine{good.Sites, func(_, _ int) Link { return Link{Latency: -1} }}, 4, 4, 4),
		"point 1 is at [0 NaN 0]":         points(Cloud{Points: [][3]float64{{}, {0, math.NaN()}}}),
		"point 0 is at [-Inf":             points(Cloud{Points: [][3]float64{{math.Inf(-1)}}}),
		"point 0 weighs -1":               points(Cloud{Points: [][3]float64{{}}, Weights: []int{-1}}),
		"1 weights for 0 points":          points(Cloud{Weights: []int{1}}),
		"has no blocks":                   blocks(Mesh{}),
		"block 1: -1 by":                  blocks(Mesh{Blocks: [][3]int{{1}, {-1}}}),
		"more than 1e+15 cells":           blocks(Mesh{Blocks: slices.Repeat([][3]int{{1e5, 1e5, 1e5}}, 2)}),
		"joint 0: there is no block 1":    joint(Joint{A: face, B: Piece{Block: 1}}),
		"are not a layer on a face":       joint(Joint{A: face, B: Piece{0, Box{Hi: [3]int{2, 5, 6}}}}),
		"are not 1, 2 and 3":              joint(Joint{A: face, B: face, Axes: [3]int{1, -1, 3}}),
		"do not match":                    joint(Joint{A: face, B: face, Axes: [3]int{1, 3, 2}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}
