package wire

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestTimelinesStayBoundedAndLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sum Timeline
	var want, got Spent
	for _, length := range []float64{1, 0.01, 3e6, 40} {
		var one Timeline
		for from := 0.0; from < length; {
			to, a := from+random.Float64()*length/500, Activity(random.IntN(len(want)))
			one.Charge(a, from, to)
			want[a], from = want[a]+to-from, to
		}
		if n := len(one.Steps); n > MaxSteps || n <= MaxSteps/2 && one.Doublings > 0 {
			t.Errorf("%v s took %d steps of %v s", length, n, one.Step())
		}
		sum.Add(one)
	}
	for _, step := range sum.Steps {
		got.Add(step)
	}
	for a := range want {
		if math.Abs(got[a]-want[a]) > 1e-3 || len(sum.Steps) > MaxSteps {
			t.Fatalf("%d steps hold %v, want %v", len(sum.Steps), got, want)
		}
	}
}

func TestAUsageTravelsInPiecesThatFitAFrame(t *testing.T) {
	const long = 1.2345678901234567e-6 // as many characters as a number takes
	spent := Spent{long, long, long}
	effort := Effort{spent, long, Work{1, long, long, long, long, long, 1, spent}}
	whole := Usage{
		Ranks: MaxRanks, Effort: effort, Timeline: Timeline{Steps: slices.Repeat([]Spent{spent}, MaxSteps)},
		Listed: slices.Repeat([]Listing{{MaxRanks - 1, effort}}, 2*listedAtOnce), Energy: &Energy{Joules: 1},
	}
	var sum Usage
	for piece := range whole.Pieces() {
		payload, err := json.Marshal(piece)
		if err != nil || len(payload) > MaxControl/2 {
			t.Fatalf("a piece of %d bytes, %v", len(payload), err)
		}
		if err := sum.Add(piece, MaxRanks); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(sum, whole) {
		t.Error("the pieces do not add up to the whole")
	}
}
