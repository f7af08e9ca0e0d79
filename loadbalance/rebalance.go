package loadbalance

import (
	"errors"
	"fmt"
	"math"
)

// A Holder is a site or a rank in mid-run: the work that it holds, and its times as measured.
type Holder struct {
	FinishTime
	Units int64
}

// An Imbalance is a running job whose work could be moved.
type Imbalance struct {
	Holders []Holder

	// Steps is how many more times each holder will do its work: the time steps
	// that a new split would serve, or 1 for work that is done once.
	Steps float64

	UnitBytes float64 // what travels for each unit moved
	MoveBytes float64 // and for each move, whatever its size

	// Link returns the figures of a move's path; a rate of 0 is unlimited, and
	// an infinite latency forbids the move. If it is nil, moves are free.
	Link func(from, to int) (latency, bytesPerSecond float64)
}

// A Move hands work from one holder to another.
type Move struct {
	From, To int
	Units    int64
}

// A Decision is what to move. It is zero if nothing is worth moving.
type Decision struct {
	Moves []Move
	Gain  float64 // over all the steps
	Cost  float64 // of the slowest move; they run at once, and the job waits for them
}

// budgetStep is the ratio between one time allowed for moving and the next that is tried.
const budgetStep = math.Sqrt2

// Rebalance returns the moves that gain most over their cost, if any gain more than they cost.
//
// Making all the finishes equal may take too long over a slow link, when a part of
// that move, or a move to a nearer holder, would pay. So it tries ever shorter
// times for moving, each with the best split that the links can reach in that time.
// Work goes straight to its taker, and never by way of a third holder.
func Rebalance(im Imbalance) (Decision, error) {
	if err := im.validate(); err != nil {
		return Decision{}, err
	}
	var best Decision
	for budget := math.MaxFloat64; budget > 0; { // finite, so that it shrinks
		d := im.within(budget)
		if d.Gain <= best.Gain-best.Cost { // less time cannot gain more
			break
		}
		if d.Gain-d.Cost > best.Gain-best.Cost {
			best = d
		}
		budget = min(budget, d.Cost) / budgetStep
	}
	return best, nil
}

// within returns the moves, none longer than the budget, that shorten a step most.
func (im Imbalance) within(budget float64) Decision {
	before := im.stepTime(nil)
	// Positive floats sort as their bits do.
	deadline := func(bits int64) float64 { return math.Float64frombits(uint64(bits)) }
	tooSoon := lastWhere(-1, int64(math.Float64bits(before)), func(bits int64) bool {
		_, ok := im.meet(deadline(bits), budget)
		return !ok
	})
	var d Decision
	d.Moves, _ = im.meet(deadline(tooSoon+1), budget)
	d.Gain = im.Steps * (before - im.stepTime(d.Moves))
	for _, m := range d.Moves {
		d.Cost = max(d.Cost, im.moveTime(m))
	}
	return d
}

// meet looks for moves, none longer than the budget, after which every holder ends a step by the deadline.
func (im Imbalance) meet(deadline, budget float64) (moves []Move, ok bool) {
	room := make([]int64, len(im.Holders)) // negative for a holder that must give
	for i, h := range im.Holders {
		most := min(max(h.Most, h.Units), MaxRecords)
		room[i] = lastWhere(0, most, func(units int64) bool { return h.finish(units) <= deadline }) - h.Units
	}
	for from := range room {
		for to := 0; room[from] < 0; to++ {
			if to == len(room) {
				return nil, false
			}
			units := lastWhere(0, min(-room[from], room[to]), func(units int64) bool { return im.moveTime(Move{from, to, units}) <= budget })
			if units > 0 {
				moves = append(moves, Move{from, to, units})
				room[from], room[to] = room[from]+units, room[to]-units
			}
		}
	}
	return moves, true
}

func (im Imbalance) moveTime(m Move) float64 {
	if im.Link == nil {
		return 0
	}
	latency, bytesPerSecond := im.Link(m.From, m.To)
	if bytesPerSecond == 0 {
		return latency
	}
	// The conversion rounds the product, so that every processor decides alike.
	return latency + (im.MoveBytes+float64(float64(m.Units)*im.UnitBytes))/bytesPerSecond
}

// stepTime returns how long a step takes after the moves.
func (im Imbalance) stepTime(moves []Move) (latest float64) {
	gained := make([]int64, len(im.Holders))
	for _, m := range moves {
		gained[m.From] -= m.Units
		gained[m.To] += m.Units
	}
	for i, h := range im.Holders {
		latest = max(latest, h.finish(h.Units+gained[i]))
	}
	return latest
}

func (im Imbalance) validate() error {
	for i, h := range im.Holders {
		if h.Units < 0 || h.Units > MaxRecords || h.Workers < 1 {
			return fmt.Errorf("holder %d cannot have %d units on %d workers", i, h.Units, h.Workers)
		}
		if err := h.check(h.Units); err != nil {
			return fmt.Errorf("holder %d: %w", i, err)
		}
	}
	return errors.Join(checkAmount("number of steps", im.Steps), checkAmount("size of a unit", im.UnitBytes), checkAmount("size of a move", im.MoveBytes))
}
