package pulsar

import (
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/loadbalance"
	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

const (
	// A worker's window is at least two records, one to work on and one to
	// prefetch, and otherwise within maxWindowBytes.
	maxWindowBytes = 16 << 20

	linkJitter = 0.01  // seconds that a busy link and its gateways may add to a round trip
	localLag   = 0.001 // and that the root may take to answer a worker at its own site
)

func (j job) maxWindow() int { return max(2, maxWindowBytes/j.busierBytes()) }

// A share is what a worker is told of the plan.
type share struct {
	Records   int64
	Predicted time.Duration
}

// A deal is how the search begins.
type deal struct {
	dealer *dealer
	shares []share      // by rank
	sites  []SiteReport // as far as they are planned
}

// shareOut gives each worker its first stretch. Of a stream there is nothing to give yet.
func (r *rank) shareOut(ctx context.Context, input recording.Recording) (deal, error) {
	sites := r.world.Sites()
	problem, err := r.measure(ctx, input)
	if err != nil {
		return deal{}, err
	}
	plan := loadbalance.Plan{Shares: make([]int64, len(sites)), Finish: make([]float64, len(sites))}
	if !r.Live {
		if plan, err = loadbalance.Balance(problem); err != nil {
			return deal{}, err
		}
	}
	if !r.calibrates() {
		clear(plan.Finish) // a guess is no prediction
	}

	d := deal{
		dealer: &dealer{maxWindow: r.maxWindow(), overlap: float64(r.overlap()), fixed: r.FixedShares, guessing: !r.calibrates()},
		shares: make([]share, r.world.Size()),
	}
	d.dealer.streaming, d.dealer.shortest = r.Live, int64(max(minTurn, 1+turnOverlaps*r.overlap()/r.recordBytes()))
	var next int64
	rates := make([]float64, len(sites))
	for i, workers := range r.workers {
		d.sites = append(d.sites, SiteReport{
			Name: sites[i].Name, Workers: len(workers),
			PlannedShare: float64(plan.Shares[i]) / float64(r.records()), Predicted: plan.Finish[i],
		})
		if len(workers) == 0 {
			continue
		}
		site := problem.Sites[i]
		each := hand{bytesPerSecond: site.BytesPerSecond, lag: localLag, guess: site.RecordTime}
		if i != r.world.SiteOf(root) {
			each.feed = float64(len(workers)) * problem.RecordBytes / site.BytesPerSecond // a record for each worker
			each.lag = 2*site.Latency + each.feed + linkJitter
		}
		each.pace = max(site.RecordTime, each.feed)
		rates[i] = float64(len(workers)) / each.pace
		for w, records := range loadbalance.Apportion(plan.Shares[i], make([]float64, len(workers))) {
			h := each
			h.rank, h.stretch = workers[w], partition.Range{Start: next, End: next + records}
			d.dealer.add(h)
			next += records
			d.shares[h.rank] = share{records, time.Duration(plan.Finish[i] * float64(time.Second))}
		}
	}
	if r.Live {
		for i, rate := range rates {
			d.sites[i].PlannedShare = rate / d.dealer.rate
		}
	}
	return d, nil
}
