package globalcomm

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
)

// A Plan is one rank's share of some work that the program has balanced.
type Plan struct {
	Unit   string        // what Amount counts, such as "rows"; the same on every rank
	Amount float64       // this rank's share
	Time   time.Duration // how long that should take; 0 if there is no prediction
}

// Work is a stretch of a rank's run that [Comm.StartWork] has begun.
type Work struct{ rank *atomic.Pointer[core.Rank] } // nil once it has finished

// StartWork marks the start of this rank's share of the balanced work. The run's
// record then sets the plan against what happened, and "farspan tune" finds each
// site's speed from it. It is local, and does nothing unless the run is recorded.
//
// A rank may mark any number of stretches, such as one for each time step. Their
// amounts and times add up, and time in which several are open counts once.
func (c *Comm) StartWork(plan Plan) Work {
	rank := c.core().Owner()
	if rank.Meter == nil {
		return Work{}
	}
	rank.PayBrake()
	rank.Meter.StartWork(plan.Unit, plan.Amount, plan.Time)
	w := Work{new(atomic.Pointer[core.Rank])}
	w.rank.Store(rank)
	return w
}

// Finish ends the stretch, in which the rank did done units. Only the first call counts.
// A stretch that is never finished lasts as long as the rank, with nothing done.
func (w Work) Finish(done float64) {
	if w.rank == nil {
		return
	}
	if rank := w.rank.Swap(nil); rank != nil {
		rank.PayBrake()
		rank.Meter.FinishWork(done)
	}
}

// Background returns a context for a goroutine that listens or sends while its rank gets on with
// other things. In the run's record a rank waits whenever any of its calls does, except under this.
func Background(ctx context.Context) context.Context { return core.Background(ctx) }
