package pulsar

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/apps/internal/probe"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/loadbalance"
)

const (
	maxCalibration  = 2 * time.Second
	calibrationPart = 0.05 // of the time that the search will take, if its shares are fixed
	glancePart      = 0.01 // and if they can be put right later

	// Values times trial DMs that a worker is taken to do in a second, until it has been timed.
	nominalSpeed = 1e9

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
		RecordBytes: float64(r.busierBytes()),
		Sites:       make([]loadbalance.Site, len(r.workers)),
		Prefetch:    true,
		Ahead:       r.maxWindow() - 1,
		WorkerBytes: r.workerBytes(),
	}
	if len(r.workers) > 1 && !r.Live {
		var err error
		if p.DiskBytesPerSecond, err = timeDisk(input); err != nil {
			return p, err
		}
	}
	for i, site := range r.world.Sites() {
		p.Sites[i].Workers, p.Sites[i].Memory = len(r.workers[i]), site.Memory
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
	if r.FixedShares || !r.calibrates() {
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

// timeDisk returns the bytes a second at which the recording's middle is read, which reading the header has not cached.
func timeDisk(input recording.Recording) (float64, error) {
	length := input.Samples * int64(input.Format.SampleBytes())
	sample, start := make([]byte, min(max(length/64, minDiskSample), maxDiskSample)), time.Now()
	err := readPadded(sample, input, length/2)
	return float64(len(sample)) / since(start), err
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
	if r.firstOfSite() {
		if _, err := r.measureLink(ctx, r.world.Rank()); err != nil {
			return err
		}
	}
	_, err := r.calibrate(ctx)
	return err
}

// calibrates reports whether the workers are timed before they start. That takes a record each at the
// least. Where this would count, they start from the site file's speeds, and their real records time them.
func (r *rank) calibrates() bool {
	return len(r.workers) > 1 && !r.Live &&
		(r.FixedShares || r.Calibration > 0 || glancePart*float64(r.records()) >= float64(r.world.Size()))
}

// calibrate has all the workers process a record at once and over and over, so that
// they compete for their machines as they will in earnest. The time does not depend
// on the data, so none is sent. It returns, at the root, each rank's records a second.
func (r *rank) calibrate(ctx context.Context) ([]float64, error) {
	if !r.calibrates() {
		guess := nominalSpeed / float64(r.recordSpan()) / float64(r.Plan.Trials.Count)
		return slices.Repeat([]float64{guess}, r.world.Size()), nil
	}
	data, part := make([]byte, r.recordSpan()), glancePart
	if r.FixedShares {
		part = calibrationPart
	}
	var speed, total [1]float64
	var err error
	if speed[0], err = r.timeRecords(ctx, data, 0, 1); err != nil {
		return nil, err
	}
	if err := globalcomm.Allreduce(ctx, r.world, speed[:], total[:], globalcomm.Sum[float64]()); err != nil {
		return nil, err
	}
	// That first record ran cold. It stands only if there is no time for another.
	seconds := cmp.Or(r.Calibration.Seconds(), min(maxCalibration.Seconds(), part*float64(r.records())/total[0]))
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
		if err := r.process(ctx, bins, data, r.RecordBlocks); err != nil {
			return 0, err
		}
		if took := since(start); took >= seconds || done >= limit {
			return float64(done) / took, nil
		}
	}
}
