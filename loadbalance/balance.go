// Package loadbalance shares records among sites so that the job ends soonest.
//
// The records lie on a disk at one site, the source. Each site has identical
// workers, which ask for one record at a time, and a link from the source,
// which carries one record at a time. This is the setting of Pickles et al.,
// "Metacomputing across intercontinental networks", section 3.4.
//
// A plan's shares are whole, never negative, and optimal for its [Model]. No
// site is expected to take records faster than its link carries them, nor the
// job faster than the disk reads. Times are in seconds throughout.
package loadbalance

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// MaxRecords is the most records in a problem. A float64 counts that far exactly.
const MaxRecords = 1e15

// A Site is a set of identical workers behind one link.
type Site struct {
	Workers        int     // a site with none gets no records
	RecordTime     float64 // for one worker to process one record
	BytesPerSecond float64 // from the source; 0 is unlimited
	Latency        float64 // from the source, one way
}

// A Problem is a job to share out.
type Problem struct {
	Records            int64
	RecordBytes        float64
	DiskBytesPerSecond float64 // shared by all sites; 0 is unlimited
	Sites              []Site

	// Prefetch says that a worker asks for its next record as it starts on
	// one, rather than when it has finished.
	Prefetch bool
	// Ahead, with Prefetch, is how many records a worker may ask for early, if more than one.
	Ahead int
}

// A Plan gives each site its share. Its slices follow the problem's sites.
type Plan struct {
	Shares []int64   // records, to be split evenly among the site's workers
	Finish []float64 // when the site ends; 0 if it has no share
	Limits []Limit
	Total  float64 // the latest finish
	Model  Model
}

// A Limit is what a site spends most of its time on.
type Limit string

// The limits of a site.
const (
	Processors Limit = "processors"
	Link       Limit = "link"
	Disk       Limit = "disk"
	Unused     Limit = "unused" // the job ends no later without the site
)

// A Model is a way to predict when a site ends.
type Model string

const (
	// Linear is the paper's system, which lets workers share a record.
	Linear Model = "linear"
	// Rounds follows the workers record by record. It is exact unless sites
	// queue for the disk.
	Rounds Model = "rounds"
)

// linearTolerance is how far the linear model may stray before it is set aside.
const linearTolerance = 1.05

// Balance returns the plan that ends soonest.
//
// Without prefetching that is the [Linear] plan, provided that its predicted
// time and its time counted in rounds are both within 5% of the best possible.
// They are not when workers get only a few records each, or when latency
// matters. Then, and with prefetching, it is the [Rounds] plan.
func Balance(p Problem) (Plan, error) {
	if err := p.validate(); err != nil {
		return Plan{}, err
	}
	costs := p.costs()
	best := plan(p.Records, costs, Rounds)
	if math.IsInf(best.Total, 0) || math.IsNaN(best.Total) {
		return Plan{}, errors.New("the job's time is too large to compute")
	}
	if p.Prefetch {
		return best, nil
	}
	linear := plan(p.Records, costs, Linear)
	actual := predict(linear.Shares, costs, Rounds)
	if max(linear.Total, actual.Total) <= linearTolerance*min(linear.Total, best.Total) {
		return linear, nil
	}
	return best, nil
}

// plan returns the best plan under one model.
func plan(records int64, costs []cost, m Model) Plan {
	first := predict(minimax(records, len(costs), func(i int, share int64) float64 {
		return costs[i].finish(m, share)
	}), costs, m)

	// While the disk sets the time, many splits tie. Take the one that would
	// end soonest with a disk for each site: it leaves every site some slack.
	return predict(minimax(records, len(costs), func(i int, share int64) float64 {
		if costs[i].afterDisk() > first.Total {
			return math.Inf(1)
		}
		return costs[i].alone(m, share)
	}), costs, m)
}

// predict returns the plan that has the given shares.
func predict(shares []int64, costs []cost, m Model) Plan {
	p := Plan{Shares: shares, Finish: make([]float64, len(costs)), Limits: make([]Limit, len(costs)), Model: m}
	for i, share := range shares {
		p.Limits[i] = Unused
		if share > 0 {
			p.Finish[i], p.Limits[i] = costs[i].finish(m, share), costs[i].limit(share)
		}
	}
	p.Total = slices.Max(p.Finish)
	return p
}

func (p Problem) validate() error {
	if p.Records < 0 || p.Records > MaxRecords {
		return fmt.Errorf("the number of records must be from 0 to %g, not %d", MaxRecords, p.Records)
	}
	if err := errors.Join(checkAmount("record size", p.RecordBytes), checkAmount("disk rate", p.DiskBytesPerSecond)); err != nil {
		return err
	}
	for i, s := range p.Sites {
		if err := errors.Join(
			checkAmount("number of workers", float64(s.Workers)),
			checkAmount("record time", s.RecordTime),
			checkAmount("link rate", s.BytesPerSecond),
			checkAmount("latency", s.Latency),
		); err != nil {
			return fmt.Errorf("site %d: %w", i, err)
		}
	}
	if !slices.ContainsFunc(p.Sites, func(s Site) bool { return s.Workers > 0 }) {
		return errors.New("no site has a worker")
	}
	return nil
}

func checkAmount(what string, x float64) error {
	if x < 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Errorf("the %s must be finite and not negative, not %g", what, x)
	}
	return nil
}
