package pulsar

import (
	"cmp"
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/internal/probe"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/loadbalance"
)

const (
	maxCalibration  = 2 * time.Second
	calibrationPart = 0.05 // of the time that the search will take

	minDiskSample = 64 << 10
	maxDiskSample = 32 << 20

	clockTick = time.Microsecond // the least that anything is taken to last
)

func since(start time.Time) float64 { return max(clockTick, time.Since(start)).Seconds() }

// measure returns the figures that the balancer needs. It runs at the root,
// while the other ranks are in submitToMeasuring.
func (r *rank) measure(ctx context.Context, input recording.Recording) (loadbalance.Problem, error) {
	p := loadbalance.Problem{
		Records:     r.records(),
		RecordBytes: float64(max(r.recordBytes(), 4*r.recordBins())), // whichever direction is the busier
		Sites:       make([]loadbalance.Site, len(r.workers)),
		Prefetch:    true,
		Ahead:       r.maxWindow() - 1,
	}
	// The middle of the recording, which reading the header has not cached, times the disk.
	length := input.Samples * int64(input.Format.SampleBytes())
	sample, start := make([]byte, min(max(length/16, minDiskSample), maxDiskSample)), time.Now()
	if err := readPadded(sample, input, length/2); err != nil {
		return p, err
	}
	p.DiskBytesPerSecond = float64(len(sample)) / since(start)
	for i, site := range r.world.Sites() {
		p.Sites[i].Workers = len(r.workers[i])
		if i == r.world.SiteOf(root) {
			continue
		}
		link, err := r.measureLink(ctx, site.Ranks[0])
		if err != nil {
			return p, err
		}
		p.Sites[i].Latency, p.Sites[i].BytesPerSecond = link.Latency.Seconds(), link.BytesPerSecond
	}

	speeds, err := r.calibrate(ctx)
	if err != nil {
		return p, err
	}
	if r.FixedShares {
		r.restate(speeds)
	}
	for i, workers := range r.workers {
		var speed float64
		for _, w := range workers {
			speed += speeds[w]
		}
		p.Sites[i].RecordTime = 1 // of no account for a site with no workers
		if speed > 0 {
			p.Sites[i].RecordTime = float64(len(workers)) / speed
		}
	}
	return p, nil
}

// restate puts the workers' speeds in the proportions that the job was told, and keeps their sum.
func (r *rank) restate(speeds []float64) {
	var measured, stated float64
	sites := r.world.Sites()
	for i, workers := range r.workers {
		for _, w := range workers {
			measured, stated = measured+speeds[w], stated+sites[i].Speed
		}
	}
	for w := range speeds {
		speeds[w] = measured * sites[r.world.SiteOf(w)].Speed / stated
	}
}

// measureLink returns the figures of the link to peer's site: the site file's,
// and where it has none, a probe's. The root and peer both call it.
func (r *rank) measureLink(ctx context.Context, peer int) (globalcomm.Link, error) {
	link := r.world.Link(r.world.SiteOf(root), r.world.SiteOf(peer))
	if link.Latency > 0 && link.BytesPerSecond > 0 {
		return link, nil
	}
	path, err := probe.Pair(ctx, r.world, root, peer, tagProbe, probe.Quick)
	return globalcomm.Link{Latency: cmp.Or(link.Latency, path.Latency), BytesPerSecond: cmp.Or(link.BytesPerSecond, path.Goodput)}, err
}

// submitToMeasuring is the other ranks' side of measure.
func (r *rank) submitToMeasuring(ctx context.Context) error {
	if len(r.workers) == 1 {
		return nil
	}
	if r.firstOfSite() {
		if _, err := r.measureLink(ctx, r.world.Rank()); err != nil {
			return err
		}
	}
	_, err := r.calibrate(ctx)
	return err
}

// calibrate has all the workers process a record at once and over and over, so that
// they compete for their machines as they will in earnest. The time does not depend
// on the data, so none is sent. It returns, at the root, each rank's records a second.
func (r *rank) calibrate(ctx context.Context) ([]float64, error) {
	data := make([]byte, r.record(0).size)
	var speed, total [1]float64
	var err error
	if speed[0], err = r.timeRecords(ctx, data, 0, 1); err != nil {
		return nil, err
	}
	if err := globalcomm.Allreduce(ctx, r.world, speed[:], total[:], globalcomm.Sum[float64]()); err != nil {
		return nil, err
	}
	// That first record ran cold. It stands only if there is no time for another.
	seconds := cmp.Or(r.Calibration.Seconds(), min(maxCalibration.Seconds(), calibrationPart*float64(r.records())/total[0]))
	if expected := seconds * speed[0]; expected >= 1 {
		if speed[0], err = r.timeRecords(ctx, data, seconds, min(r.records(), int64(16*expected))); err != nil {
			return nil, err
		}
	}
	return gather(ctx, r.world, speed[:])
}

// timeRecords processes data until the seconds have passed, or limit times, and
// returns the records a second.
func (r *rank) timeRecords(ctx context.Context, data []byte, seconds float64, limit int64) (float64, error) {
	if !r.works() {
		return 0, nil
	}
	bins, start := make([]float32, r.recordBins()), time.Now()
	for done := int64(1); ; done++ {
		if err := r.processHere(ctx, bins, data, r.record(0)); err != nil {
			return 0, err
		}
		if took := since(start); took >= seconds || done >= limit {
			return float64(done) / took, nil
		}
	}
}
