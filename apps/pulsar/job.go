package pulsar

import (
	"fmt"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	minRecordBytes = 64 << 10 // so that a message's fixed costs do not count

	maxBins        = 1 << 26 // in one series
	maxSeriesBytes = 8 << 30 // in all of them, which rank 0 holds

	// In a job of more ranks than this, the root is too busy serving to be a worker too.
	maxRanksWithWorkingRoot = 16
)

// A job is what every rank knows of the search. It divides the recording into
// records: runs of blocks that are shared out, sent and processed as one.
type job struct {
	Plan         dedisperse.Plan
	RecordBlocks int
	Calibration  time.Duration
	FixedShares  bool
}

func newJob(req Request) (job, error) {
	plan, err := dedisperse.NewPlan(req.Recording.Format, req.Recording.Samples, req.Trials, req.Resolution)
	if err != nil {
		return job{}, err
	}
	if plan.Bins > maxBins {
		return job{}, fmt.Errorf("a series of %d bins is above the limit of %d; choose a coarser resolution", plan.Bins, maxBins)
	}
	if size := 4 * plan.Bins * int64(plan.Trials.Count); size > maxSeriesBytes {
		return job{}, fmt.Errorf("the series would take %.1f GiB, above the limit of %d GiB; choose a coarser resolution or fewer trial DMs",
			float64(size)/(1<<30), maxSeriesBytes>>30)
	}
	blocks := min(int64((minRecordBytes+plan.Advance()-1)/plan.Advance()), plan.Blocks())
	return job{Plan: plan, RecordBlocks: int(blocks), Calibration: req.Calibration, FixedShares: req.FixedShares}, nil
}

func (j job) records() int64 {
	return (j.Plan.Blocks() + int64(j.RecordBlocks) - 1) / int64(j.RecordBlocks)
}

// recordBytes returns the bytes from the start of one record to the start of the next.
func (j job) recordBytes() int { return j.RecordBlocks * j.Plan.Advance() }

// recordBins returns the bins that a full record yields, over all the trials.
func (j job) recordBins() int { return j.binsIn(j.RecordBlocks) }

func (j job) grid() periodicity.Grid {
	return periodicity.Grid{Bins: int(j.Plan.Bins), Resolution: j.Plan.Resolution(), Trials: j.Plan.Trials.Count}
}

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
func (j job) overlap() int { return j.record(0).size - j.recordBytes() }

// blocksIn returns the blocks of a record whose data has that size.
func (j job) blocksIn(size int) int { return (size - j.overlap()) / j.Plan.Advance() }

// binsIn returns the bins that so many blocks yield, over all the trials.
func (j job) binsIn(blocks int) int { return j.Plan.Trials.Count * blocks * j.Plan.BlockBins }

// readPadded fills dst from offset on, with zeros outside the recording.
func readPadded(dst []byte, from recording.Recording, offset int64) error {
	size, length := int64(len(dst)), from.Samples*int64(from.Format.SampleBytes())
	start := min(max(-offset, 0), size)
	end := min(max(length-offset, start), size)
	clear(dst[:start])
	clear(dst[end:])
	if n, err := from.Data.ReadAt(dst[start:end], offset+start); int64(n) < end-start {
		return fmt.Errorf("reading the recording, %d bytes into its %d: %w", offset+start+int64(n), length, err)
	}
	return nil
}

func workersBySite(world *globalcomm.Comm) [][]int {
	var workers [][]int
	for _, site := range world.Sites() {
		workers = append(workers, slices.DeleteFunc(slices.Clone(site.Ranks), func(rank int) bool {
			return rank == root && world.Size() > maxRanksWithWorkingRoot
		}))
	}
	return workers
}

func (r *rank) works() bool {
	return slices.Contains(r.workers[r.world.SiteOf(r.world.Rank())], r.world.Rank())
}
