package pulsar

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/loadbalance"
)

const (
	minRecordBytes = 64 << 10 // so that a message's fixed costs do not count

	maxBins = 1 << 26 // in one series

	// DefaultSeriesBytes bounds all the series together, which rank 0 holds, unless a Request says otherwise.
	DefaultSeriesBytes = 8e9

	// In a job of more ranks than this, the root is too busy serving to be a worker too.
	maxRanksWithWorkingRoot = 16
)

// A job is what every rank knows of the search. It divides the recording into
// records: runs of blocks that are shared out, sent and processed as one.
type job struct {
	Plan         dedisperse.Plan
	Birdies      periodicity.Birdies
	RecordBlocks int
	Calibration  time.Duration
	FixedShares  bool
	Live         bool
}

func newJob(req Request) (job, error) {
	plan, err := req.Plan(req.Samples())
	if err != nil {
		return job{}, err
	}
	if req.Live == nil && plan.Bins > maxBins {
		return job{}, fmt.Errorf("a series of %d bins is above the limit of %d; choose a coarser resolution", plan.Bins, maxBins)
	}
	if req.Live == nil && plan.Bins > req.maxBins(plan) {
		return job{}, fmt.Errorf("the series would take %.3g GB, above the limit of %.3g GB; choose a coarser resolution or fewer trial DMs",
			float64(4*plan.Bins*int64(plan.Trials.Count))/1e9, float64(req.seriesBytes())/1e9)
	}
	j := job{Plan: plan, Birdies: req.Birdies, RecordBlocks: 1, Calibration: req.Calibration, FixedShares: req.FixedShares, Live: req.Live != nil}
	j.RecordBlocks = int(min(int64((minRecordBytes+j.busierBytes()-1)/j.busierBytes()), plan.Blocks()))
	return j, nil
}

func (r Request) seriesBytes() int64 { return cmp.Or(r.SeriesBytes, DefaultSeriesBytes) }

// maxBins returns the most bins that each series may have.
func (r Request) maxBins(plan dedisperse.Plan) int64 {
	return min(maxBins, r.seriesBytes()/4/int64(plan.Trials.Count))
}

func (j job) records() int64 {
	return (j.Plan.Blocks() + int64(j.RecordBlocks) - 1) / int64(j.RecordBlocks)
}

// recordBytes returns the bytes from the start of one record to the start of the next.
func (j job) recordBytes() int { return j.RecordBlocks * j.Plan.Advance() }

// recordSpan returns the bytes that a full record needs: recordBytes, and the overlap.
func (j job) recordSpan() int {
	_, size := j.Plan.Span(0, j.RecordBlocks)
	return size
}

// busierBytes returns what a record sends over a link, in whichever direction that is more.
func (j job) busierBytes() int { return max(j.recordBytes(), 4*j.recordBins()) }

// workerBytes returns the memory that a worker needs.
func (j job) workerBytes() int64 {
	return j.Plan.EngineBytes() + int64((1+postedRecords)*j.recordSpan()+2*4*j.recordBins())
}

// recordBins returns the bins that a full record yields, over all the trials.
func (j job) recordBins() int { return j.binsIn(j.RecordBlocks) }

// A record locates one record.
type record struct {
	offset   int64 // of its data, which runs on into the next record's
	size     int
	blocks   int
	firstBin int64
	bins     int // over all the trials
}

func (j job) record(i int64) record {
	first := i * int64(j.RecordBlocks)
	blocks := int(min(int64(j.RecordBlocks), j.Plan.Blocks()-first))
	offset, size := j.Plan.Span(first, blocks)
	return record{offset, size, blocks, first * int64(j.Plan.BlockBins), j.binsIn(blocks)}
}

// overlap returns the bytes that one record shares with the next.
func (j job) overlap() int { return j.recordSpan() - j.recordBytes() }

// blocksIn returns the blocks of a record whose data has that size.
func (j job) blocksIn(size int) int { return (size - j.overlap()) / j.Plan.Advance() }

// binsIn returns the bins that so many blocks yield, over all the trials.
func (j job) binsIn(blocks int) int { return j.Plan.Trials.Count * blocks * j.Plan.BlockBins }

// readPadded fills dst from offset on, with silence outside the recording.
func readPadded(dst []byte, from recording.Recording, offset int64) error {
	size, length := int64(len(dst)), from.Samples*int64(from.Format.SampleBytes())
	start := min(max(-offset, 0), size)
	end := min(max(length-offset, start), size)
	from.Format.Coding.Silence(dst[:start])
	from.Format.Coding.Silence(dst[end:])
	if n, err := from.Data.ReadAt(dst[start:end], offset+start); int64(n) < end-start {
		return fmt.Errorf("reading the recording, %d bytes into its %d: %w", offset+start+int64(n), length, err)
	}
	return nil
}

// workersBySite returns the ranks that de-disperse: at each site, as many as its memory holds.
func (j job) workersBySite(world *globalcomm.Comm) ([][]int, error) {
	var workers [][]int
	var count int
	for _, site := range world.Sites() {
		ranks := slices.DeleteFunc(slices.Clone(site.Ranks), func(rank int) bool {
			return rank == root && world.Size() > maxRanksWithWorkingRoot
		})
		ranks = ranks[:min(int64(len(ranks)), loadbalance.Room(site.Memory, 1, 0, j.workerBytes()))]
		workers, count = append(workers, ranks), count+len(ranks)
	}
	if count == 0 {
		return nil, fmt.Errorf("%w: a worker needs %.3g GiB, and no site has that", loadbalance.ErrNoRoom, float64(j.workerBytes())/(1<<30))
	}
	return workers, nil
}

func (r *rank) works() bool {
	return slices.Contains(r.workers[r.world.SiteOf(r.world.Rank())], r.world.Rank())
}
