package pulsar

import (
	"math"
	"slices"
	"testing"
)

// play deals out the shares to workers that take recordTimes over a record. It
// checks that every record is done once, by the worker whose stretch ends up
// holding it, and returns how many each did and when it finished.
func play(t *testing.T, planned []int64, recordTimes []float64) (records []int64, finish []float64) {
	t.Helper()
	var shares []share
	for worker, n := range planned {
		shares = append(shares, share{worker, n, 5})
	}
	stretches, doneBy := layOut(shares), map[int64][]int{}
	records, finish = make([]int64, len(planned)), make([]float64, len(planned))
	for {
		var next *stretch
		soonest := math.Inf(1)
		for _, s := range stretches {
			for ok := true; ok; {
				_, _, ok = s.deal()
			}
			if at := finish[s.worker] + recordTimes[s.worker]; len(s.pending) > 0 && at < soonest {
				next, soonest = s, at
			}
		}
		if next == nil {
			break
		}
		record := next.answer()
		doneBy[record], finish[next.worker] = append(doneBy[record], next.worker), soonest
	}
	var record, total int64
	for _, s := range stretches {
		records[s.worker], total = s.records(), total+planned[s.worker]
		for ; record < s.end; record++ {
			if !slices.Equal(doneBy[record], []int{s.worker}) {
				t.Fatalf("record %d of worker %d was done by %v", record, s.worker, doneBy[record])
			}
		}
	}
	if record != total || int64(len(doneBy)) != total {
		t.Fatalf("%d records were done, up to %d, of %d", len(doneBy), record, total)
	}
	return records, finish
}

func TestARightPlanStands(t *testing.T) {
	for _, planned := range [][]int64{{200, 0, 150, 100}, {4, 0, 3, 2}, {1, 0, 0, 0}} {
		if records, _ := play(t, planned, []float64{3, 1, 4, 6}); !slices.Equal(records, planned) {
			t.Errorf("the plan was %v, and became %v", planned, records)
		}
	}
}

func TestAWrongPlanStillEndsTogether(t *testing.T) {
	for _, recordTimes := range [][]float64{{4.5, 4, 6}, {2, 4, 6}, {3, 6, 6}, {3, 2.5, 6}, {3, 4, 9}, {3.3, 5, 3.6}} {
		if _, finish := play(t, []int64{200, 150, 100}, recordTimes); slices.Max(finish) > 1.04*slices.Min(finish) {
			t.Errorf("at %v a record, the workers finish at %v", recordTimes, finish)
		}
	}
}
