package loadbalance

import (
	"errors"
	"fmt"
	"math"
)

// NoLimit stands for a count that nothing bounds.
const NoLimit = math.MaxInt64

// ErrNoRoom is matched by the error for a job that is too large for the sites' memory.
var ErrNoRoom = errors.New("the job does not fit in memory")

// roundingSlack is a factor too small to matter, and larger than rounding errors.
const roundingSlack = 1 + 1e-12

// Room returns how many units of unitBytes fit in memory beside so many workers
// of workerBytes: 0 without a worker, and NoLimit if memory or unitBytes is 0.
func Room(memory, workers, workerBytes, unitBytes int64) int64 {
	switch {
	case workers == 0 || memory > 0 && workerBytes > memory/workers:
		return 0
	case memory == 0 || unitBytes == 0:
		return NoLimit
	default:
		return (memory - workers*workerBytes) / unitBytes
	}
}

// room returns the most records that the site can take, with a single worker if need be.
func (c *cost) room() int64 { return Room(c.memory, min(1, c.workers), c.workerBytes, c.heldBytes) }

// workersFor returns how many workers fit beside a share, or 0 if the share does not fit.
func (c *cost) workersFor(share int64) int64 {
	switch {
	case c.memory == 0:
		return c.workers
	case share > c.room():
		return 0
	case c.workerBytes == 0:
		return c.workers
	default:
		return min(c.workers, (c.memory-share*c.heldBytes)/c.workerBytes)
	}
}

// mayDisplaceWorkers reports whether some share of the records leaves room for
// fewer workers than another. The linear time may then fall as a share grows.
func (c *cost) mayDisplaceWorkers(records int64) bool {
	return c.workersFor(min(records, c.room())) < c.workersFor(min(1, c.room()))
}

// shortOfMemory reports whether more memory would let the site end its share
// sooner, or do another record sooner and before the job ends.
func (c *cost) shortOfMemory(m Model, share int64, jobEnds float64) bool {
	ample := *c
	ample.memory = 0
	sooner := ample.finish(m, share)*roundingSlack < c.finish(m, share)
	return sooner || ample.finish(m, share+1)*roundingSlack < min(jobEnds, c.finish(m, share+1))
}

func (p Problem) checkRoom(costs []cost) error {
	var room int64
	for i := range costs {
		room += min(costs[i].room(), p.Records-room)
	}
	switch room {
	case p.Records:
		return nil
	case 0:
		return fmt.Errorf("%w: no site has room for one worker and its record", ErrNoRoom)
	default:
		return fmt.Errorf("%w: the sites have room for %d of its %d records", ErrNoRoom, room, p.Records)
	}
}
