package pulsar

import (
	"context"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// maxBinsInHand bounds the series that are searched at once, each of which takes some 30 bytes a bin.
const maxBinsInHand = 1 << 27

// A crew is the root, and the ranks that search series for it.
type crew struct {
	*analyst
	series  Series
	world   *globalcomm.Comm
	helpers []int
}

// helpers returns the ranks that join the root's crew. A series takes less time
// to search than to send across the wide area, so they are of the root's site.
func (r *rank) helpers() []int {
	site := r.world.Sites()[r.world.SiteOf(root)].Ranks
	return site[1:min(len(site), r.Plan.Trials.Count, int(max(1, maxBinsInHand/max(1, r.Plan.Bins))))]
}

// An order opens an errand. The question follows it, and then the series.
type order struct {
	Errand int // 0 dismisses the helper
	Trial  int
}

// An errand answers a question about one series. Neither question nor answer holds pointers.
type errand[Q, A any] struct {
	id int
	do func(a *analyst, trial int, question []Q, series []float32) A
}

// run has the crew take the trials in turn, and gives their answers to take in order.
func (e errand[Q, A]) run(ctx context.Context, c *crew, trials []int, question func(i int) []Q, take func(A)) error {
	answer := make([]A, 1)
	for first := 0; first < len(trials); first += 1 + len(c.helpers) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		helpers := c.helpers[:min(len(c.helpers), len(trials)-first-1)]
		var sends []*globalcomm.Request
		for h, helper := range helpers {
			i := first + 1 + h
			sends = append(sends,
				globalcomm.Isend(c.world, []order{{e.id, trials[i]}}, helper, tagSeries),
				globalcomm.Isend(c.world, question(i), helper, tagSeries),
				globalcomm.Isend(c.world, c.series[trials[i]][:c.grid.Bins], helper, tagSeries))
		}
		if err := globalcomm.WaitAll(ctx, sends...); err != nil {
			return err
		}
		take(e.do(c.analyst, trials[first], question(first), c.series[trials[first]][:c.grid.Bins]))
		for _, helper := range helpers {
			if _, err := globalcomm.Recv(ctx, c.world, answer, helper, tagPeaks); err != nil {
				return err
			}
			take(answer[0])
		}
	}
	return nil
}

// answer is a helper's side of run, for one trial.
func (e errand[Q, A]) answer(ctx context.Context, world *globalcomm.Comm, a *analyst, trial int, series []float32) error {
	status, err := globalcomm.Probe[Q](ctx, world, root, tagSeries)
	if err != nil {
		return err
	}
	question := make([]Q, status.Count)
	if _, err := globalcomm.Recv(ctx, world, question, root, tagSeries); err != nil {
		return err
	}
	if _, err := globalcomm.Recv(ctx, world, series, root, tagSeries); err != nil {
		return err
	}
	return globalcomm.Send(ctx, world, []A{e.do(a, trial, question, series)}, root, tagPeaks)
}

func (c *crew) dismiss(ctx context.Context) error {
	for _, helper := range c.helpers {
		if err := globalcomm.Send(ctx, c.world, []order{{}}, helper, tagSeries); err != nil {
			return err
		}
	}
	return nil
}

// joinCrew runs the root's errands until it is dismissed, if this rank is one of its helpers.
func (r *rank) joinCrew(ctx context.Context) error {
	if !slices.Contains(r.helpers(), r.world.Rank()) {
		return nil
	}
	a, series := newAnalyst(r.Plan, r.Birdies), make([]float32, r.Plan.Bins)
	for {
		var o [1]order
		_, err := globalcomm.Recv(ctx, r.world, o[:], root, tagSeries)
		if err != nil || o[0].Errand == 0 {
			return err
		}
		switch trial := o[0].Trial; o[0].Errand {
		case scan.id:
			err = scan.answer(ctx, r.world, a, trial, series)
		case follow.id:
			err = follow.answer(ctx, r.world, a, trial, series)
		case weigh.id:
			err = weigh.answer(ctx, r.world, a, trial, series)
		}
		if err != nil {
			return err
		}
	}
}
