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

	linkJitter = 0.01 // seconds that a busy link and its gateways may add to a round trip
)

func (j job) maxWindow() int { return max(2, maxWindowBytes/j.recordBytes()) }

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

// shareOut gives each worker its first stretch.
func (r *rank) shareOut(ctx context.Context, input recording.Recording) (deal, error) {
	sites := r.world.Sites()
	problem := loadbalance.Problem{Sites: []loadbalance.Site{{RecordTime: clockTick.Seconds()}}}
	plan := loadbalance.Plan{Shares: []int64{r.records()}, Finish: []float64{0}}
	if len(sites) > 1 {
		var err error
		if problem, err = r.measure(ctx, input); err != nil {
			return deal{}, err
		}
		if plan, err = loadbalance.Balance(problem); err != nil {
			return deal{}, err
		}
	}

	d := deal{
		dealer: &dealer{maxWindow: r.maxWindow(), overlap: float64(r.overlap()), fixed: r.FixedShares},
		shares: make([]share, r.world.Size()),
	}
	var next int64
	for i, workers := range r.workers {
		d.sites = append(d.sites, SiteReport{
			Name: sites[i].Name, Workers: len(workers),
			PlannedShare: float64(plan.Shares[i]) / float64(r.records()), Predicted: plan.Finish[i],
		})
		site := problem.Sites[i]
		each := hand{bytesPerSecond: site.BytesPerSecond, pace: site.RecordTime}
		if i != r.world.SiteOf(root) {
			feed := float64(len(workers)) * problem.RecordBytes / site.BytesPerSecond // a record for each worker
			each.lag, each.pace = 2*site.Latency+feed+linkJitter, max(site.RecordTime, feed)
		}
		for w, records := range loadbalance.Apportion(plan.Shares[i], make([]float64, len(workers))) {
			h := each
			h.rank, h.stretch = workers[w], partition.Range{Start: next, End: next + records}
			d.dealer.add(h)
			next += records
			d.shares[h.rank] = share{records, time.Duration(plan.Finish[i] * float64(time.Second))}
		}
	}
	return d, nil
}
