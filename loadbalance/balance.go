// Package loadbalance shares records among sites so that the job ends soonest.
//
// The records lie on a disk at one site, the source. Each site has identical
// workers, which ask for one record at a time, and a link from the source,
// which carries one record at a time. This is the setting of Pickles et al.,
// "Metacomputing across intercontinental networks", section 3.4.
//
// A plan's shares are whole, never negative, and optimal for its [Model]. No
// site is expected to take records faster than its link carries them, nor the
// job faster than the disk reads, and none is given more than fits in its memory.
// [Explain] says what the plan gains, and what each site adds to it.
//
// Every processor computes the same shares. That is why products are written
// float64(x*y): the conversion stops a compiler from fusing them with a sum.
// Times are in seconds throughout.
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
	Memory         int64   // bytes at the whole site; 0 is unlimited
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

	// A site's memory must hold WorkerBytes for each worker that it uses, and
	// HeldBytes for each record of its share. Records that are streamed and
	// then forgotten have no HeldBytes.
	WorkerBytes, HeldBytes int64
}

// A Plan gives each site its share. Its slices follow the problem's sites.
type Plan struct {
	Shares  []int64   // records, to be split evenly among the site's Workers
	Workers []int     // in use: no more than fit in memory, or than have a record
	Finish  []float64 // when the site ends; 0 if it has no share
	Limits  []Limit
	Total   float64 // the latest finish
	Model   Model
}

// A Limit is what keeps a site from doing more.
type Limit string

// The limits of a site.
const (
	Processors Limit = "processors"
	Link       Limit = "link"
	Disk       Limit = "disk"
	Memory     Limit = "memory"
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
// matters. Then, with prefetching, and where records must displace workers from
// memory, it is the [Rounds] plan.
//
// If the job does not fit in the sites' memory, the error matches [ErrNoRoom].
func Balance(p Problem) (Plan, error) {
	if err := p.validate(); err != nil {
		return Plan{}, err
	}
	costs := p.costs()
	if err := p.checkRoom(costs); err != nil {
		return Plan{}, err
	}
	best := plan(p.Records, costs, Rounds)
	if math.IsInf(best.Total, 0) || math.IsNaN(best.Total) {
		return Plan{}, errors.New("the job's time is too large to compute")
	}
	if p.Prefetch || slices.ContainsFunc(costs, func(c cost) bool { return c.mayDisplaceWorkers(p.Records) }) {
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
	n := len(costs)
	p := Plan{Shares: shares, Workers: make([]int, n), Finish: make([]float64, n), Limits: make([]Limit, n), Model: m}
	for i, share := range shares {
		if share > 0 {
			p.Finish[i], p.Workers[i] = costs[i].finish(m, share), int(min(share, costs[i].workersFor(share)))
		}
	}
	p.Total = slices.Max(p.Finish)
	for i, share := range shares {
		switch {
		case share == 0:
			p.Limits[i] = Unused
		case p.Workers[i] == 0 || costs[i].shortOfMemory(m, share, p.Total):
			p.Limits[i] = Memory
		default:
			p.Limits[i] = costs[i].limit(share)
		}
	}
	return p
}

func (p Problem) validate() error {
	if p.Records < 0 || p.Records > MaxRecords {
		return fmt.Errorf("the number of records must be from 0 to %g, not %d", MaxRecords, p.Records)
	}
	if err := errors.Join(
		checkAmount("record size", p.RecordBytes),
		checkAmount("disk rate", p.DiskBytesPerSecond),
		checkAmount("memory for a worker", float64(p.WorkerBytes)),
		checkAmount("memory for a record", float64(p.HeldBytes)),
	); err != nil {
		return err
	}
	for i, s := range p.Sites {
		if err := errors.Join(
			checkAmount("number of workers", float64(s.Workers)),
			checkAmount("record time", s.RecordTime),
			checkAmount("link rate", s.BytesPerSecond),
			checkAmount("latency", s.Latency),
			checkAmount("memory", float64(s.Memory)),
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
