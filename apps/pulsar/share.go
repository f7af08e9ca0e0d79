package pulsar

import (
	"context"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/voltage"
	"github.com/farspan-hpc/farspan/loadbalance"
)

// A worker's window is at least two records, one to work on and one to
// prefetch, and otherwise within maxWindowBytes.
const (
	maxWindowBytes = 16 << 20
	spareRecords   = 4 // beyond what the measured delays call for, as they vary
)

// shareOut returns the workers' stretches, and each site's part of the plan.
func (r *rank) shareOut(ctx context.Context, recording voltage.Recording) ([]*stretch, []SiteReport, error) {
	sites := r.world.Sites()
	plan := loadbalance.Plan{Shares: []int64{r.records()}, Finish: []float64{0}}
	lags := make([]float64, len(sites)) // from a worker's answer to the record that it frees, in records
	if len(sites) > 1 {
		problem, err := r.measure(ctx, recording)
		if err != nil {
			return nil, nil, err
		}
		if plan, err = loadbalance.Balance(problem); err != nil {
			return nil, nil, err
		}
		for i, site := range problem.Sites {
			// The root may be busy with a record of its own, and the link with one for each worker.
			lag := 2*site.Latency + problem.Sites[r.world.SiteOf(root)].RecordTime
			if site.BytesPerSecond > 0 {
				lag += float64(site.Workers) * problem.RecordBytes / site.BytesPerSecond
			}
			lags[i] = lag / site.RecordTime
		}
	}

	var shares []share
	reports := make([]SiteReport, len(sites))
	for i, workers := range r.workers {
		reports[i] = SiteReport{
			Name: sites[i].Name, Workers: len(workers),
			PlannedShare: float64(plan.Shares[i]) / float64(r.records()), Predicted: plan.Finish[i],
		}
		window := max(2, int(min(math.Ceil(lags[i])+spareRecords, float64(maxWindowBytes/r.recordBytes()))))
		for w, records := range loadbalance.Apportion(plan.Shares[i], make([]float64, len(workers))) {
			shares = append(shares, share{workers[w], records, window})
		}
	}
	if shares[0].worker == root {
		shares[0].window = 1 // it reads each record as it comes to it
	}
	return layOut(shares), reports, nil
}
