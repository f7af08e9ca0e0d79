// Package pulsar searches a recording for pulsars on the ranks of a job, after
// section 3 of Pickles et al., "Metacomputing across intercontinental networks".
//
// Only rank 0 has the recording and the search's parameters. A search goes:
//
//  1. Rank 0 plans the blocks and tells every rank.
//  2. If there are several sites, their speeds, their links and the disk are
//     measured, and the balancer gives each site its share of the records.
//  3. Rank 0 streams to each worker one contiguous stretch, some records ahead
//     of it, and the de-dispersed series stream back. Where a worker falls
//     behind, those that have finished take over the end of its stretch.
//     Of a recording that is still arriving, the workers take stretches in turn.
//  4. The first site's ranks look for pulsars and single pulses in the series,
//     which are small by now, and fold what they find.
//
// This package only moves data. The science is in the packages below it.
package pulsar

import (
	"context"
	"fmt"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// root is the rank that has the recording.
const root = 0

const (
	tagProbe  = iota // between the root and a site's first rank
	tagRecord        // root to a worker: a record's data
	tagJoined        // the same, for one that follows the last, without the data that they share
	tagRest          // its stretch has ended, though it may get another
	tagEnd           // no more records
	tagBins          // worker to root: its oldest record, de-dispersed
	tagSeries        // root to its site: an errand, and its series
	tagPeaks         // the answer
)

// A Request says what to search.
type Request struct {
	Recording  recording.Recording
	Trials     dedisperse.Trials
	Resolution time.Duration // of the series; 0 for dedisperse.NewPlan's default
	Birdies    periodicity.Birdies
	Mask       dedisperse.Mask

	// Live, if not nil, says that the recording is still arriving. Its Samples are then of no account.
	Live *Live

	// SeriesBytes bounds the series; 0 means DefaultSeriesBytes. A stream is searched until they are full.
	SeriesBytes int64

	// Calibration is how long the sites' speeds are measured for before a whole recording is shared
	// out. 0 means a hundredth of the search, or a twentieth with FixedShares, and 2 s at most.
	Calibration time.Duration

	// FixedShares divides the work by the speeds that the job was told, not by
	// measured ones, and keeps to that however the sites fare.
	FixedShares bool

	// Progress, if not nil, is called before the first record of a whole recording, and after each one.
	Progress func(done, total int64)
}

// Samples returns the length to plan for.
func (r Request) Samples() int64 {
	if r.Live != nil {
		return dedisperse.Endless
	}
	return r.Recording.Samples
}

// Plan returns how the request is de-dispersed if its recording has so many samples, which may be dedisperse.Endless.
func (r Request) Plan(samples int64) (dedisperse.Plan, error) {
	plan, err := dedisperse.NewPlan(r.Recording.Format, samples, r.Trials, r.Resolution)
	if err != nil {
		return plan, err
	}
	return plan.Masked(r.Mask)
}

// A Result is what a search found, and how the sites fared.
type Result struct {
	Plan       dedisperse.Plan
	Series     Series
	Candidates []periodicity.Candidate
	Pulses     []transient.Pulse
	Sites      []SiteReport

	Dedispersion time.Duration // how long that took, with all the planning and measuring
	Pace         *Pace         // of a stream, at its end
	Stopped      error         // why a stream was not searched to its end; the result is for the part before
}

// A SiteReport tells of one site's part in the de-dispersion. Times are in
// seconds from its start, by rank 0's clock.
type SiteReport struct {
	Name         string  `json:"name"`
	Workers      int     `json:"workers"`
	PlannedShare float64 `json:"planned_share"` // of all the records, by the balancer
	Records      int64   `json:"records"`
	Share        float64 `json:"share"`                // as it turned out
	Predicted    float64 `json:"predicted_s,omitzero"` // only where there are sites to balance
	Finish       float64 `json:"finish_s"`
	Received     Volume  `json:"received"`
	Sent         Volume  `json:"sent"`
}

// A Volume is an amount of wide-area traffic, before and after compression.
type Volume struct {
	Bytes     int64 `json:"bytes"`
	WireBytes int64 `json:"wire_bytes"`
}

// Search runs a search. Every rank of world calls it, and world has no other
// messages under way. Only rank 0's request counts, and only rank 0 gets a result.
func Search(ctx context.Context, world *globalcomm.Comm, req Request) (*Result, error) {
	start := time.Now()
	var jobs [1]job
	var err error
	if world.Rank() == root {
		if jobs[0], err = newJob(req); err != nil {
			return nil, err
		}
	}
	if err := globalcomm.Bcast(ctx, world, jobs[:], root); err != nil {
		return nil, err
	}
	r := &rank{world: world, job: jobs[0], start: start}
	if r.workers, err = r.workersBySite(world); err != nil {
		return nil, err
	}
	if r.answers, err = world.Dup(ctx); err != nil {
		return nil, err
	}
	if r.works() {
		r.engine = dedisperse.NewEngine(r.Plan)
	}
	if world.Rank() == root {
		return r.lead(ctx, req)
	}
	return nil, r.assist(ctx)
}

// A rank is one rank's state in a search.
type rank struct {
	job
	world   *globalcomm.Comm
	answers *globalcomm.Comm // for tagBins, which the root must not take for a record when it is a worker
	start   time.Time
	workers [][]int            // ranks, by site
	engine  *dedisperse.Engine // nil unless the rank is a worker
}

func (r *rank) lead(ctx context.Context, req Request) (*Result, error) {
	deal, err := r.shareOut(ctx, req.Recording)
	if err != nil {
		return nil, err
	}
	if err := globalcomm.Scatter(ctx, r.world, deal.shares, make([]share, 1), root); err != nil {
		return nil, err
	}
	s, err := r.serve(ctx, req, deal)
	if err != nil {
		return nil, err
	}
	sites, took := deal.sites, time.Since(r.start)
	if err := r.endDedispersion(ctx, s.Plan); err != nil {
		return nil, err
	}
	volumes, err := r.traffic(ctx)
	if err != nil {
		return nil, err
	}
	var records int64
	for _, h := range deal.dealer.hands {
		records += h.done
		site := &sites[r.world.SiteOf(h.rank)]
		site.Records, site.Finish = site.Records+h.done, max(site.Finish, h.finish)
	}
	for i := range sites {
		sites[i].Share = float64(sites[i].Records) / float64(records)
		sites[i].Received, sites[i].Sent = volumes[i].received, volumes[i].sent
	}
	candidates, pulses, err := r.findSignals(ctx, s.series)
	if err != nil {
		return nil, err
	}
	result := &Result{Plan: r.Plan, Series: s.series, Candidates: candidates, Pulses: pulses, Sites: sites}
	if result.Dedispersion = took; s.feed != nil {
		result.Pace, result.Stopped = &s.feed.pace, s.feed.stopped
	}
	return result, nil
}

func (r *rank) assist(ctx context.Context) error {
	if err := r.submitToMeasuring(ctx); err != nil {
		return err
	}
	var mine [1]share
	if err := globalcomm.Scatter(ctx, r.world, nil, mine[:], root); err != nil {
		return err
	}
	if err := r.work(ctx, mine[0]); err != nil {
		return err
	}
	if err := r.endDedispersion(ctx, r.Plan); err != nil {
		return err
	}
	if _, err := r.traffic(ctx); err != nil {
		return err
	}
	return r.joinCrew(ctx)
}

// endDedispersion gives every rank the root's plan, which only now has a stream's length.
func (r *rank) endDedispersion(ctx context.Context, plan dedisperse.Plan) error {
	plans := []dedisperse.Plan{plan}
	err := globalcomm.Bcast(ctx, r.world, plans, root)
	r.engine, r.Plan = nil, plans[0]
	return err
}

// firstOfSite reports whether this rank speaks for its site.
func (r *rank) firstOfSite() bool {
	me := r.world.Rank()
	return r.world.Sites()[r.world.SiteOf(me)].Ranks[0] == me
}

type siteTraffic struct{ received, sent Volume }

// traffic returns, at the root, each site's wide-area traffic so far.
func (r *rank) traffic(ctx context.Context) ([]siteTraffic, error) {
	if err := r.world.Barrier(ctx); err != nil { // so that every record has been counted
		return nil, err
	}
	sites := r.world.Sites()
	mine := make([]siteTraffic, len(sites))
	if r.firstOfSite() {
		links, err := r.world.Traffic(ctx)
		if err != nil {
			return nil, fmt.Errorf("asking for the site's traffic: %w", err)
		}
		from := &mine[r.world.SiteOf(r.world.Rank())]
		for _, link := range links {
			for i, site := range sites {
				if site.Name == link.To {
					mine[i].received = Volume{link.Bytes, link.WireBytes}
					from.sent = from.sent.plus(mine[i].received)
				}
			}
		}
	}
	all, err := gather(ctx, r.world, mine)
	total := make([]siteTraffic, len(sites))
	for i, t := range all {
		sum := &total[i%len(sites)]
		sum.received, sum.sent = sum.received.plus(t.received), sum.sent.plus(t.sent)
	}
	return total, err
}

func (v Volume) plus(w Volume) Volume { return Volume{v.Bytes + w.Bytes, v.WireBytes + w.WireBytes} }

// gather returns, at the root, every rank's values in rank order.
func gather[T any](ctx context.Context, world *globalcomm.Comm, mine []T) ([]T, error) {
	var all []T
	if world.Rank() == root {
		all = make([]T, len(mine)*world.Size())
	}
	return all, globalcomm.Gather(ctx, world, mine, all, root)
}
