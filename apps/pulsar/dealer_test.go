package pulsar

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

// A player is a simulated worker.
type player struct {
	planned  int64
	expected float64 // its pace, by the plan
	lag      float64
	pace     float64
	from     float64 // if not 0, its pace is later from then on
	later    float64
}

func (p player) paceAt(t float64) float64 {
	if p.from > 0 && t >= p.from {
		return p.later
	}
	return p.pace
}

// play deals the players their records. It checks that each record is done once, and
// is sent without its overlap only to a worker that has just had the one before.
func play(t *testing.T, d *dealer, players []player) (end float64, stretches int) {
	t.Helper()
	var total int64
	for i, p := range players {
		d.add(hand{rank: i + 1, lag: p.lag, bytesPerSecond: 1, pace: p.expected, stretch: partition.Range{Start: total, End: total + p.planned}})
		total += p.planned
	}
	d.maxWindow = 100
	answers := make([][]float64, len(players)) // when each pending record's is due
	free, previous := make([]float64, len(players)), make([]int64, len(players))
	fill := func(h *hand) {
		i := h.rank - 1
		for record, tag, ok := d.deal(h, end); ok; record, tag, ok = d.deal(h, end) {
			if tag != tagJoined {
				stretches++
			} else if record != previous[i]+1 {
				t.Fatalf("record %d is said to follow %d", record, previous[i])
			}
			start := max(free[i], end+players[i].lag)
			free[i], previous[i] = start+players[i].paceAt(start), record
			answers[i] = append(answers[i], free[i])
		}
	}
	for _, h := range d.hands {
		fill(h)
	}
	done := map[int64]bool{}
	for range total {
		next := -1
		for i, due := range answers {
			if len(due) > 0 && (next < 0 || due[0] < answers[next][0]) {
				next = i
			}
		}
		if next < 0 {
			t.Fatalf("nothing is pending after %d records of %d", len(done), total)
		}
		end, answers[next] = answers[next][0], answers[next][1:]
		record := d.answer(d.hands[next], end, players[next].paceAt(end))
		if done[record] || record < 0 || record >= total {
			t.Fatalf("record %d of %d is a repeat or out of range", record, total)
		}
		done[record] = true
		var err error
		for to := d.hands[next]; to != nil; _, to, err = d.handOver(d.hands[next], end) {
			fill(to)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return end, stretches
}

// hindsight returns the end of the best split into whole records, had the paces been known.
func hindsight(players []player) (end float64) {
	var total int64
	free := make([]float64, len(players))
	for i, p := range players {
		total, free[i] = total+p.planned, p.lag
	}
	for range total {
		best, soonest := 0, math.Inf(1)
		for i, p := range players {
			if at := free[i] + p.paceAt(free[i]); at < soonest {
				best, soonest = i, at
			}
		}
		free[best], end = soonest, soonest
	}
	return end
}

func oneTwoFour() []player {
	return []player{
		{planned: 50, expected: 4, pace: 4},
		{planned: 100, expected: 2, pace: 2, lag: 2},
		{planned: 200, expected: 1, pace: 1, lag: 4},
	}
}

func TestARightPlanStands(t *testing.T) {
	players := oneTwoFour()
	if end, stretches := play(t, &dealer{overlap: 1}, players); stretches > 4 || end > 1.01*hindsight(players) {
		t.Errorf("%d stretches ended at %g; the best is %g", stretches, end, hindsight(players))
	}
}

func TestASiteThatSlowsToAThirdCostsLittle(t *testing.T) {
	for slow := range 3 {
		for _, from := range []float64{1, 50, 100, 150, 190} {
			players := oneTwoFour()
			players[slow].from, players[slow].later = from, 3*players[slow].pace
			if end, _ := play(t, &dealer{overlap: 1}, players); end > 1.08*hindsight(players) {
				t.Errorf("site %d slowing at %g: the search ends at %g, and at best at %g", slow, from, end, hindsight(players))
			}
		}
	}
}

func TestNothingMovesWhenFixedOrTooCostly(t *testing.T) {
	for name, d := range map[string]*dealer{"fixed": {fixed: true}, "too costly": {overlap: 1e4}} {
		players := oneTwoFour()
		players[2].pace = 3
		if end, stretches := play(t, d, players); stretches != 3 || end != 604 {
			t.Errorf("%s: %d stretches ended at %g", name, stretches, end)
		}
	}
}

func TestEveryRecordIsDealtHoweverWrongTheFigures(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	wild := func() float64 { return math.Pow(10, 10*random.Float64()-6) }
	for range 200 {
		players := make([]player, 1+random.IntN(6))
		for i := range players {
			players[i] = player{planned: random.Int64N(12), expected: wild(), lag: float64(random.IntN(2)) * wild(), pace: wild(), from: wild(), later: wild()}
		}
		play(t, &dealer{overlap: float64(random.IntN(2)) * wild()}, players)
	}
}

func TestAnyPlanEndsNearTheBest(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var excess []float64
	for range 100 {
		players := make([]player, 2+random.IntN(20))
		for i := range players {
			pace := math.Exp2(3 * random.Float64())
			players[i] = player{
				planned: random.Int64N(2) * random.Int64N(400), expected: pace * math.Exp2(random.NormFloat64()),
				lag: 5 * random.Float64(), pace: pace, from: 400 * random.Float64(), later: pace * math.Exp2(random.NormFloat64()),
			}
		}
		players[0].planned += 50 * int64(len(players))
		end, stretches := play(t, &dealer{overlap: 0.25}, players)
		if stretches > 10*len(players) {
			t.Errorf("%d workers had %d stretches", len(players), stretches)
		}
		// A worker that slows just before the end still has its window to finish.
		var window float64
		for _, p := range players {
			window = max(window, (math.Ceil(2*p.lag/p.pace)+1)*p.paceAt(end))
		}
		if best := hindsight(players); end > 1.02*best+window {
			t.Errorf("%+v end at %g, and at best at %g", players, end, best)
		}
		excess = append(excess, end/hindsight(players)-1)
	}
	slices.Sort(excess)
	t.Logf("later than the best by: median %.1f%%, most %.1f%%", 100*excess[50], 100*excess[99])
	if excess[50] > 0.03 {
		t.Error("that is too far from the best")
	}
}

func TestAWorkerWhoseWholeStretchIsHandedAwayIsToldToRest(t *testing.T) {
	d := &dealer{maxWindow: 2}
	d.add(hand{pace: 100, stretch: partition.Range{End: 2}})
	d.add(hand{pace: 1})
	slow := d.hands[0]
	if _, _, ok := d.deal(slow, 0); !ok || d.rests(slow) {
		t.Fatal("it rests with a record still to be dealt")
	}
	if from, _, err := d.handOver(nil, 0); from != slow || err != nil || !d.rests(slow) || d.rests(slow) {
		t.Errorf("it was not told once: %+v, %v", slow, err)
	}
}
