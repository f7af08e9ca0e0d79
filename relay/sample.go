package relay

import (
	"slices"
	"time"
)

// minSample is the fewest pieces from which a rate is taken.
const minSample = 6

// A probe is the journey of one paced piece.
type probe struct {
	sentAt  time.Duration
	through int64         // bytes sent up to and including this piece
	pace    float64       // the rate allowed at the time
	delay   time.Duration // one way, plus the unknown offset between the two clocks
	arrived bool
	resumes bool // it is the first after a pause
	pressed bool // it waited for the window
}

// A reading is what a run of probes says of the path.
type reading struct {
	began, ended          time.Duration // when its pieces left
	bytes, lost           int
	pressed               bool    // the window held some of it back
	resumes               bool    // it follows a pause
	pace, sent, delivered float64 // bytes a second

	standing time.Duration // the queue that every piece met
	final    time.Duration // the queue that the last third met
	jitter   time.Duration // how much longer than the quickest of those the median took
}

// throughput is the rate that the path is seen to have carried.
func (r reading) throughput() float64 { return min(r.sent, r.delivered) }

// A probeLog holds the probes that have not yet gone into a reading.
type probeLog struct {
	probes        deque[probe]
	taken         uint64 // how many have; probes are numbered from 1
	newest        uint64 // the number of the latest to have arrived
	bytes, passed int64  // sent in all, and up to that one

	scratch []time.Duration
}

// add returns the number of a new probe.
func (l *probeLog) add(p probe, size int) uint64 {
	l.bytes += int64(size)
	p.through = l.bytes
	l.probes.push(p)
	return l.taken + uint64(l.probes.size)
}

// onPath returns the bytes sent since the latest piece that has arrived. Earlier
// ones that have not are lost or wait behind a loss, and no longer load the path.
func (l *probeLog) onPath() int { return int(l.bytes - l.passed) }

func (l *probeLog) arrive(number uint64, delay time.Duration) {
	if number > l.taken {
		p := l.probes.at(int(number - l.taken - 1))
		p.delay, p.arrived = delay, true
		l.newest, l.passed = max(l.newest, number), max(l.passed, p.through)
	}
}

// next takes the next reading, if one is complete. A reading covers pieces sent over
// about span, or up to a pause or a change of pace; it does not wait for those that were overtaken.
// A piece that is later than its neighbours by repair is taken to have been retransmitted.
func (l *probeLog) next(span, base, repair time.Duration, paused bool) (reading, bool) {
	for {
		n := l.runLength(span, paused)
		if n == 0 {
			return reading{}, false
		}
		r, ok := l.read(n, base, repair)
		for range n {
			l.probes.pop()
		}
		if l.taken += uint64(n); ok {
			return r, true
		}
	}
}

// runLength returns how many probes make the next reading, or 0 if that is still open.
func (l *probeLog) runLength(span time.Duration, paused bool) int {
	for n := 1; l.taken+uint64(n) <= l.newest; n++ {
		last := l.probes.at(n - 1)
		next := &probe{pace: last.pace, resumes: paused}
		if n < l.probes.size {
			next = l.probes.at(n)
		}
		if next.pace != last.pace || next.resumes || n >= 2*minSample && last.sentAt-l.probes.at(0).sentAt >= span {
			return n
		}
	}
	return 0
}

// read compares the quickest piece of a run's first third with that of its last.
// A piece may be late for many reasons, such as a retransmission or a busy
// processor, but what delays even the quickest is a queue on the path.
func (l *probeLog) read(n int, base, repair time.Duration) (reading, bool) {
	first, last := l.quickest(0, n/3), l.quickest(n-n/3, n)
	if n < minSample || first == nil || last == nil {
		return reading{}, false
	}
	rate := func(d time.Duration) float64 {
		return float64(last.through-first.through) / max(d, time.Microsecond).Seconds()
	}
	start, end, sending := l.probes.at(0), l.probes.at(n-1), last.sentAt-first.sentAt
	delays := l.sorted(n-n/3, n, func(p *probe) time.Duration { return p.delay })
	if repaired := slices.IndexFunc(delays, func(d time.Duration) bool { return d > last.delay+repair }); repaired > 0 {
		delays = delays[:repaired]
	}
	r := reading{
		resumes: start.resumes, began: start.sentAt, ended: end.sentAt, bytes: int(end.through - start.through),
		pace: start.pace, sent: rate(sending), delivered: rate(sending + last.delay - first.delay),
		standing: l.quickest(0, n).delay - base, final: last.delay - base, jitter: delays[len(delays)/2] - last.delay,
	}
	for i := range n {
		r.pressed = r.pressed || l.probes.at(i).pressed
	}
	if r.sent > 2*r.pace {
		r.delivered = l.spread(n)
	}
	return r, true
}

// spread returns the rate at which the first half of a burst arrived.
// Pieces that are handed to their lanes all at once reach the path in any order.
func (l *probeLog) spread(n int) float64 {
	arrivals := l.sorted(0, n, arrivalOf)
	k := len(arrivals) / 2
	return l.rateOf(k, arrivals[k]-arrivals[0])
}

// firstSpacing returns the rate at which a link's very first pieces are arriving, once
// a few have. On a slow path most of them are lost, and a whole reading would come too late.
func (l *probeLog) firstSpacing() (rate float64, ok bool) {
	gaps := l.sorted(0, l.probes.size, arrivalOf)
	if len(gaps) < 4 {
		return 0, false
	}
	for i := range gaps[1:] {
		gaps[i] = gaps[i+1] - gaps[i]
	}
	gaps = gaps[:len(gaps)-1]
	slices.Sort(gaps)
	return l.rateOf(1, gaps[len(gaps)/2]), true
}

func arrivalOf(p *probe) time.Duration { return p.sentAt + p.delay }

// rateOf returns the rate of some pieces of the log's mean size in a time.
func (l *probeLog) rateOf(pieces int, d time.Duration) float64 {
	size := float64(l.bytes-l.probes.at(0).through) / float64(l.probes.size-1)
	return size * float64(pieces) / max(d, time.Microsecond).Seconds()
}

// sorted returns a time for each probe in a range that has arrived. It is good until the next call.
func (l *probeLog) sorted(from, to int, timeOf func(*probe) time.Duration) []time.Duration {
	l.scratch = l.scratch[:0]
	for i := from; i < to; i++ {
		if p := l.probes.at(i); p.arrived {
			l.scratch = append(l.scratch, timeOf(p))
		}
	}
	slices.Sort(l.scratch)
	return l.scratch
}

func (l *probeLog) quickest(from, to int) (best *probe) {
	for i := from; i < to; i++ {
		if p := l.probes.at(i); p.arrived && (best == nil || p.delay < best.delay) {
			best = p
		}
	}
	return best
}

// A baseDelay is the least one-way delay of late: that of the path with no queue.
// It forgets, because routes change and the two clocks drift apart. It takes the
// median of every three delays, so that one packet that came early cannot mislead it.
type baseDelay struct {
	last              [3]time.Duration
	count             int
	current, previous time.Duration
	since             time.Duration
}

const baseDelayMemory = 10 * time.Second

func (b *baseDelay) note(now, delay time.Duration) {
	if b.count == 0 || now-b.since > 2*baseDelayMemory {
		*b = baseDelay{current: never, previous: never, since: now}
	} else if now-b.since > baseDelayMemory {
		b.current, b.previous, b.since = never, b.current, now
	}
	b.last[b.count%3] = delay
	if b.count++; b.count >= 3 {
		x, y, z := b.last[0], b.last[1], b.last[2]
		b.current = min(b.current, max(min(x, y), min(max(x, y), z)))
	}
}

func (b *baseDelay) known() bool { return b.count >= 3 }

// value is the first delay until there are three.
func (b *baseDelay) value() time.Duration {
	if !b.known() {
		return b.last[0]
	}
	return min(b.current, b.previous)
}
