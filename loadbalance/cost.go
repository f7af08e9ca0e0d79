package loadbalance

import "math"

// A cost holds the times that decide when one site ends.
type cost struct {
	workers   int64
	compute   float64 // one worker, one record: the paper's t_proc
	carry     float64 // one record over the link
	read      float64 // one record from the disk
	readAll   float64 // the whole job from the disk
	roundTrip float64
	prefetch  bool
	ahead     float64 // records that a worker prefetches

	memory, workerBytes, heldBytes int64 // as in Site and Problem
}

func (p Problem) costs() []cost {
	transfer := func(bytesPerSecond float64) float64 {
		if bytesPerSecond == 0 {
			return 0
		}
		return p.RecordBytes / bytesPerSecond
	}
	read := transfer(p.DiskBytesPerSecond)
	costs := make([]cost, len(p.Sites))
	for i, s := range p.Sites {
		costs[i] = cost{
			workers:   int64(s.Workers),
			compute:   s.RecordTime,
			carry:     transfer(s.BytesPerSecond),
			read:      read,
			readAll:   float64(read * float64(p.Records)),
			roundTrip: s.Latency + s.Latency,
			prefetch:  p.Prefetch,
			ahead:     float64(max(p.Ahead, 1)),

			memory: s.Memory, workerBytes: p.WorkerBytes, heldBytes: p.HeldBytes,
		}
	}
	return costs
}

// feed returns the least time between two records that reach the site. In the
// paper a record is read and then sent (t_wait); with prefetching, one is read
// while the one before is sent.
func (c *cost) feed() float64 {
	if c.prefetch {
		return max(c.read, c.carry)
	}
	return c.read + c.carry
}

// finish returns when the site ends, given at least one record.
func (c *cost) finish(m Model, share int64) float64 {
	return max(c.alone(m, share), c.afterDisk())
}

// afterDisk returns when the site ends if it gets the last record that the
// disk reads. Sites take turns at the disk, so any of them may.
func (c *cost) afterDisk() float64 {
	return c.readAll + c.carry + c.compute
}

// alone returns when the site would end if it had the disk to itself.
func (c *cost) alone(m Model, share int64) float64 {
	switch {
	case c.workersFor(share) == 0:
		return math.Inf(1)
	case m == Linear:
		return c.linear(share)
	default:
		return c.rounds(share)
	}
}

// linear is the paper's time for v records on n workers,
//
//	t = v·t_proc/n + n·t_wait,
//
// which holds while the link can serve every worker in the time of one
// record. Past that, records arrive back to back and the last is processed
// after them: t = v·t_wait + t_proc. The two agree at n·t_wait = t_proc.
func (c *cost) linear(share int64) float64 {
	v, n, wait := float64(share), float64(c.workersFor(share)), c.feed()
	if n*wait > c.compute {
		return float64(v*wait) + c.compute
	}
	return v*c.compute/n + float64(n*wait)
}

// rounds counts whole records. The workers get theirs in turn, a round at a
// time; a round lasts until the link has served them all and the first is
// ready for more. In the last round only some of them get one.
func (c *cost) rounds(share int64) float64 {
	fetch := c.roundTrip + c.read + c.carry // from asking to having, with no queue
	ready := c.compute + fetch
	if c.prefetch {
		ready = max(c.compute, fetch/c.ahead)
	}
	workers := c.workersFor(share)
	full, ahead := (share-1)/workers, (share-1)%workers // of the last record
	round := max(ready, float64(workers)*c.feed())
	return float64(float64(full)*round) + float64(float64(ahead)*c.feed()) + fetch + c.compute
}

// limit returns whichever is busy longest with a share of at least one record, which fits.
func (c *cost) limit(share int64) Limit {
	rounds := float64((share-1)/c.workersFor(share) + 1)
	feeding := float64(share) * c.feed()
	link, disk := rounds*(c.roundTrip+c.carry)/c.ahead, c.readAll
	if c.carry > c.read {
		link = max(link, feeding)
	} else {
		disk = max(disk, feeding)
	}
	switch {
	case rounds*c.compute >= max(link, disk):
		return Processors
	case link > disk:
		return Link
	default:
		return Disk
	}
}
