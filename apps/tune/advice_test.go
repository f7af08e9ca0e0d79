package tune

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// throughput is the work a second of an even split, with so many ranks to a core at each site.
func throughput(sites []Site, perCore []int) float64 {
	pace, ranks := math.MaxFloat64, 0
	for i, s := range sites {
		if perCore[i] > 0 {
			pace, ranks = min(pace, s.Speed/float64(perCore[i])), ranks+s.Ranks*perCore[i]
		}
	}
	if slices.Max(perCore) > 1 {
		pace *= 1 - sharingCost
	}
	return pace * float64(ranks)
}

func TestBestLayoutAgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		sites := make([]Site, 3)
		for i := range sites {
			sites[i] = Site{Ranks: 1 + random.IntN(16), Speed: math.Exp(2 * random.Float64())}
		}
		var l Layout // the best so far, as in Advise
		for _, most := range []int{1, maxPerCore} {
			if next := bestLayout(sites, most, 1); next.Gain > l.Gain {
				l = next
			}
			var best float64
			for n, choices := 0, most+1; n < choices*choices*choices; n++ {
				best = max(best, throughput(sites, []int{n % choices, n / choices % choices, n / choices / choices}))
			}
			if !near(l.Gain, best) || !near(throughput(sites, l.PerCore), best) {
				t.Fatalf("%+v got %+v, but the best gives %g", sites, l, best)
			}
		}
	}
}

func TestAdviseOffersOnlyWhatIsWorthDoing(t *testing.T) {
	advise := func(a, b, c float64) Advice {
		return Advise([]Site{{Ranks: 8, Speed: a}, {Ranks: 8, Speed: b}, {Ranks: 8, Speed: c}})
	}
	if a := advise(1, 1.1, 1.2); a.Fewer != nil || a.Shared != nil || !near(a.Ideal, 1.1) {
		t.Errorf("like sites got %+v", a)
	}
	if a := advise(1, 10, 10); !slices.Equal(a.Fewer.Ranks, []int{0, 8, 8}) || a.Shared != nil {
		t.Errorf("one slow site got %+v and %+v", a.Fewer, a.Shared)
	}
	if a := advise(1, 2, 4); !slices.Equal(a.Shared.Ranks, []int{8, 16, 32}) || !near(a.Shared.Gain, 2.1) || !near(a.Fewer.Gain, 4.0/3) {
		t.Errorf("1 : 2 : 4 got %+v and %+v", a.Fewer, a.Shared)
	}
}

func TestSlabsHoldOneSiteEach(t *testing.T) {
	got := Slabs([]Site{{Ranks: 8, Speed: 1}, {Ranks: 12, Speed: 2}})
	if want := []float64{0.125, 0.25, 0.5, 0.75}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Slabs([]Site{{Ranks: 8, Speed: 1}}); len(got) > 0 {
		t.Errorf("one site is cut at %v", got)
	}
}
