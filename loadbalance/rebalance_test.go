package loadbalance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func holder(units int64, unitTime float64) Holder {
	return Holder{FinishTime{Workers: 1, UnitTime: unitTime, Most: NoLimit}, units}
}

func ExampleRebalance() {
	im := Imbalance{
		Holders:   []Holder{holder(30000, 3e-6), holder(30000, 1e-6)}, // particles, and seconds for each
		UnitBytes: 48,
		Link:      func(_, _ int) (float64, float64) { return 0.02, 1e6 },
	}
	for _, im.Steps = range []float64{10, 1000} {
		d, _ := Rebalance(im)
		fmt.Printf("%4g steps left: %v gains %.1f s and costs %.2f s\n", im.Steps, d.Moves, d.Gain, d.Cost)
	}
	// Output:
	//   10 steps left: [] gains 0.0 s and costs 0.00 s
	// 1000 steps left: [{0 1 15000}] gains 45.0 s and costs 0.74 s
}

func TestWorkMovesOnlyWhereItPays(t *testing.T) {
	farThird := func(from, to int) (float64, float64) {
		if max(from, to) == 2 {
			return 1000, 0
		}
		return 1, 0
	}
	full := holder(0, 1)
	full.Most = 10
	for name, c := range map[string]struct {
		im   Imbalance
		want []Move
	}{
		"balanced":                 {Imbalance{Holders: []Holder{holder(100, 2), holder(200, 1)}}, nil},
		"free moves":               {Imbalance{Holders: []Holder{holder(90, 1), holder(0, 1), holder(0, 1)}}, []Move{{0, 1, 30}, {0, 2, 30}}},
		"the near one takes more":  {Imbalance{Holders: []Holder{holder(90, 1), holder(0, 1), holder(0, 1)}, Link: farThird}, []Move{{0, 1, 45}}},
		"no path":                  {Imbalance{Holders: []Holder{holder(90, 1), holder(0, 1)}, Link: func(_, _ int) (float64, float64) { return math.Inf(1), 0 }}, nil},
		"as much as there is room": {Imbalance{Holders: []Holder{holder(90, 1), full}}, []Move{{0, 1, 10}}},
		"a move's own bytes count": {Imbalance{Holders: []Holder{holder(4, 1), holder(0, 1)}, MoveBytes: 3, Link: func(_, _ int) (float64, float64) { return 0, 1 }}, nil},
	} {
		c.im.Steps = 1
		if d, err := Rebalance(c.im); err != nil || !slices.Equal(d.Moves, c.want) {
			t.Errorf("%s: got %+v, %v; want %v", name, d, err, c.want)
		}
	}
}

func TestRebalanceRefusesNonsense(t *testing.T) {
	for _, im := range []Imbalance{
		{Holders: []Holder{holder(-1, 1)}},
		{Holders: []Holder{{Units: 1}}},
		{Holders: []Holder{holder(1, math.NaN())}},
		{Holders: []Holder{holder(1, 1)}, Steps: math.Inf(1)},
	} {
		if d, err := Rebalance(im); err == nil {
			t.Errorf("%+v gave %+v", im, d)
		}
	}
}

// timeAfter returns how long the rest of the job takes with the moves, or +Inf if they cannot be made.
func (im Imbalance) timeAfter(moves []Move) float64 {
	var shares []int64
	for _, h := range im.Holders {
		shares = append(shares, h.Units)
	}
	var cost float64
	for _, m := range moves {
		if m.Units < 0 {
			m = Move{m.To, m.From, -m.Units}
		}
		if m.Units > 0 {
			shares[m.From], shares[m.To], cost = shares[m.From]-m.Units, shares[m.To]+m.Units, max(cost, im.moveTime(m))
		}
	}
	if slices.Min(shares) < 0 {
		return math.Inf(1)
	}
	var step float64
	for i, h := range im.Holders {
		step = max(step, float64(shares[i])*h.UnitTime)
	}
	return cost + im.Steps*step
}

func TestRebalanceIsNearTheBestDirectMoves(t *testing.T) {
	const most = 12 // units with a holder
	random := rand.New(rand.NewPCG(1, 2))
	spread := func() float64 { return math.Exp(2 * random.NormFloat64()) }
	var excess []float64
	for range 200 {
		links := [3][2]float64{{spread(), spread()}, {spread(), spread()}, {spread(), spread()}}
		im := Imbalance{Steps: 1 + 10*random.Float64(), UnitBytes: 1, Link: func(from, to int) (float64, float64) { return links[from+to-1][0], links[from+to-1][1] }}
		for range 3 {
			im.Holders = append(im.Holders, holder(1+random.Int64N(most), 0.2+random.Float64()))
		}
		d, err := Rebalance(im)
		got, staying := im.timeAfter(d.Moves), im.timeAfter(nil)
		if err != nil || got > staying || math.Abs(staying-got-(d.Gain-d.Cost)) > 1e-9 {
			t.Fatalf("%+v: %+v, %v takes %g, and staying %g", im, d, err, got, staying)
		}
		best := staying
		for a := int64(-most); a <= most; a++ {
			for b := int64(-most); b <= most; b++ {
				for c := int64(-most); c <= most; c++ {
					if a*b >= 0 && a*c <= 0 && b*c >= 0 { // nobody both gives and takes
						best = min(best, im.timeAfter([]Move{{0, 1, a}, {0, 2, b}, {1, 2, c}}))
					}
				}
			}
		}
		excess = append(excess, got/best-1)
	}
	slices.Sort(excess)
	median, p90 := excess[len(excess)/2], excess[len(excess)*9/10]
	t.Logf("longer than the best by: median %.1f%%, 90th percentile %.1f%%, most %.1f%%", 100*median, 100*p90, 100*slices.Max(excess))
	if p90 > 0.01 || slices.Max(excess) > 0.15 {
		t.Error("that is too far from the best")
	}
}

func BenchmarkRebalance256Sites(b *testing.B) {
	im := Imbalance{Steps: 100, UnitBytes: 48, Link: func(from, to int) (float64, float64) { return 0.02, float64(1+(from+to)%7) * 1e5 }}
	for i := range 256 {
		im.Holders = append(im.Holders, holder(1e6, float64(10+i%13)*1e-7))
	}
	for b.Loop() {
		if d, err := Rebalance(im); err != nil || len(d.Moves) == 0 {
			b.Fatal(d, err)
		}
	}
}
