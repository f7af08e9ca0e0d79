package loadbalance

import "math"

// An Explanation sets a plan beside the other ways to run its job. Its slices
// follow the problem's sites. A time is +Inf if that way is impossible, for
// want of memory or of workers.
type Explanation struct {
	Plan

	Without []float64 // the best time with all the other sites
	Alone   []float64 // the time with this site only
	Reasons []Reason  // why a site has no share; empty if it has one
	First   []float64 // when the site would end a single record

	// Clients is the most workers that the site's link can feed without one
	// waiting for another's record, or NoLimit.
	Clients []int64

	EqualByWorker float64 // the time if every worker had the same share
	EqualBySite   float64 // the time if every site with workers had
	Ideal         float64 // the time if only processors counted, and were never idle
}

// A Reason is why a site is left out.
type Reason string

// The reasons for leaving a site out. With the slow ones, even a single record
// would end there after the job does.
const (
	NoWorkers      Reason = "no workers"
	NoMemory       Reason = "no memory" // for one worker and its record
	SlowProcessors Reason = "slow processors"
	SlowLink       Reason = "slow link"
	NotNeeded      Reason = "not needed" // the job ends no later without it
)

// Explain returns the plan that [Balance] does, with its explanation.
func Explain(p Problem) (Explanation, error) {
	plan, err := Balance(p)
	if err != nil {
		return Explanation{}, err
	}
	e, costs := Explanation{Plan: plan}, p.costs()
	without := make(map[Model][]float64)
	for _, m := range []Model{plan.Model, Rounds} {
		if without[m] == nil {
			without[m] = withoutEach(p.Records, len(costs), func(i int, share int64) float64 { return costs[i].finish(m, share) })
		}
	}
	var rate float64
	workers, sites := make([]float64, len(costs)), make([]float64, len(costs))
	for i := range costs {
		c := &costs[i]
		absent, reason := plan.Total, c.whyUnused(plan.Total)
		if plan.Shares[i] > 0 {
			absent, reason = plan.rival(func(m Model) float64 { return without[m][i] }), ""
		}
		e.Without, e.Reasons = append(e.Without, absent), append(e.Reasons, reason)
		e.Alone = append(e.Alone, plan.rival(func(m Model) float64 { return predict([]int64{p.Records}, costs[i:i+1], m).Total }))
		e.First, e.Clients = append(e.First, c.finish(Rounds, 1)), append(e.Clients, c.clients())
		if c.workers > 0 {
			workers[i], sites[i] = float64(c.workers), 1
			rate += workers[i] / c.compute
		}
	}
	splitBy := func(weights []float64) float64 {
		shares := Apportion(p.Records, weights)
		return plan.rival(func(m Model) float64 { return predict(shares, costs, m).Total })
	}
	e.EqualByWorker, e.EqualBySite, e.Ideal = splitBy(workers), splitBy(sites), float64(p.Records)/rate
	return e, nil
}

// rival returns the time of another way to run the job: by the plan's own model,
// so that the two compare, unless that strays too far from the count in rounds.
// No way beats the plan, whatever a change of model may suggest.
func (p Plan) rival(time func(Model) float64) float64 {
	own, rounds := time(p.Model), time(Rounds)
	if max(own, rounds) > linearTolerance*min(own, rounds) {
		own = rounds
	}
	return max(own, p.Total)
}

func (c *cost) whyUnused(jobEnds float64) Reason {
	switch {
	case c.workers == 0:
		return NoWorkers
	case c.room() == 0:
		return NoMemory
	case c.finish(Rounds, 1) <= jobEnds:
		return NotNeeded
	}
	// The link is to blame if the site would be in time without it, or if it takes the longer.
	near := *c
	near.roundTrip, near.carry = 0, 0
	if near.finish(Rounds, 1) < jobEnds || c.roundTrip+c.carry > c.compute {
		return SlowLink
	}
	return SlowProcessors
}

// clients is the paper's condition for no dead time: the link serves the other
// n-1 workers while one computes, so n ≤ 1 + t_proc/t_wait. With prefetching it
// must serve that one too.
func (c *cost) clients() int64 {
	served := math.Floor(c.compute / c.feed() * roundingSlack)
	switch {
	case c.feed() == 0 || served > MaxRecords:
		return NoLimit
	case c.prefetch:
		return int64(served)
	default:
		return int64(served) + 1
	}
}
