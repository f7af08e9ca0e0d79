package relay

import (
	"math"
	"time"
)

const (
	initialRate   = 12.5e6 // bytes a second
	minRate       = 8e3
	initialWindow = 32 << 10

	// burstTime is how much unused time may be made up for at once. Timers are no finer.
	burstTime = 3 * time.Millisecond

	minStep, maxStep = 1.0 / 12, 1.0 / 3 // of the rate
	maxCut           = 0.85              // what one reading may leave of the capacity
	heavyLoss        = 0.05              // more than a path loses by chance
)

// A pacer sets the one rate at which all of a link's lanes together send.
//
// It reads the path from the one-way delays of pieces (sample.go). While they show
// no queue it speeds up, by a step that doubles every round trip. When they show
// one, the rate at which pieces arrived is the link's share of the bottleneck:
// the pacer adopts it, and first runs below it for long enough to drain the queue.
// The odd lost packet is no reason to slow down.
//
// Delay alone would surrender the whole path to any flow that keeps the queue full,
// as TCP does. So there is a floor, which starts at half of what the path has given,
// and while the queue persists moves as a TCP flow would: up slowly, down on loss.
type pacer struct {
	maxRate float64
	rtt     time.Duration // the least seen
	base    baseDelay

	capacity   float64 // bytes a second
	floor      float64
	step       float64
	pulseBytes int
	pulsedAt   time.Duration // when the last piece of a pulse left
	starting   bool          // no queue has been seen yet
	congested  bool          // at the last reading
	queue      time.Duration

	drainRate  float64
	drainUntil time.Duration // samples from before this show a queue already dealt with

	tokens     float64 // bytes that may leave now
	refilledAt time.Duration
	slowStart  int // a window that grows with every byte delivered

	log probeLog
	// sent and lost bytes, fading, give the loss rate.
	sent, lost float64
	lostLately bool // since the last change of rate
}

func newPacer(maxRate float64) pacer {
	if maxRate <= 0 {
		maxRate = math.Inf(1)
	}
	return pacer{
		maxRate: maxRate, capacity: min(initialRate, maxRate), starting: true, slowStart: initialWindow,
		base: baseDelay{current: never, previous: never},
	}
}

func (p *pacer) noteRTT(rtt time.Duration) {
	if rtt = max(rtt, 50*time.Microsecond); p.rtt == 0 || rtt < p.rtt {
		p.rtt = rtt
	}
}

// loop is the round trip, but no less than a busy machine takes to answer.
func (p *pacer) loop() time.Duration { return max(p.rtt, 10*time.Millisecond) }

// round is how long the pacer takes to see the effect of a change.
func (p *pacer) round() time.Duration { return max(p.loop(), seconds(2*minSample*minPiece/p.capacity)) }

// ackDelay is how long an ack may wait.
func (p *pacer) ackDelay() time.Duration {
	return min(max(p.rtt/16, time.Millisecond), 10*time.Millisecond)
}

// tolerance is the longest queue that does not count as one.
func (p *pacer) tolerance() time.Duration {
	return min(max(p.rtt/16, 2500*time.Microsecond), 8*time.Millisecond) + seconds(2*packetSize/p.capacity)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (p *pacer) rate(now time.Duration) float64 {
	switch {
	case now < p.drainUntil:
		return p.drainRate
	case p.pulseBytes > 0:
		return p.bounded(p.capacity * (1 + p.step))
	}
	return p.capacity
}

// pathBytes is what the path holds when it is full and has no queue.
func (p *pacer) pathBytes() int { return min(int(p.capacity*p.rtt.Seconds()), 2*p.slowStart) }

// window bounds the bytes in flight, for when the rate is wrong and no reading comes to say so.
func (p *pacer) window() int {
	return min(p.slowStart, int(p.capacity*(2*p.loop()+min(p.queue, p.loop())).Seconds())+2*minSample*minPiece)
}

// expressWindow bounds the bytes in flight that went unpaced and twice.
func (p *pacer) expressWindow() int {
	return max(min(p.slowStart, int(p.capacity*p.loop().Seconds()))/16, minPiece)
}

// pieceSize is small enough that a record behind a piece waits a millisecond at most.
func (p *pacer) pieceSize() int {
	return max(min(int(p.capacity/1000), p.slowStart/16, maxPiece), minPiece)
}

func (p *pacer) refill(now time.Duration) {
	rate := p.rate(now)
	p.tokens = min(p.tokens+rate*(now-p.refilledAt).Seconds(), rate*burstTime.Seconds())
	p.refilledAt = now
}

func (p *pacer) spend(bytes int) { p.tokens -= float64(bytes) }

// delay returns how long the next piece must wait.
func (p *pacer) delay(now time.Duration) time.Duration {
	if p.refill(now); p.tokens >= 0 {
		return 0
	}
	return seconds(-p.tokens/p.rate(now)) + time.Microsecond
}

// A mark is what the pacer needs to know of a piece when it arrives.
// The zero mark is for a piece whose timing says nothing of the path.
type mark struct {
	sentAt time.Duration
	probe  uint64 // 0 for an express piece
}

func (p *pacer) markPaced(now time.Duration, size int) mark {
	m := mark{sentAt: now, probe: p.log.add(now, size, p.rate(now))}
	if p.pulseBytes > 0 {
		p.pulseBytes, p.pulsedAt = p.pulseBytes-size, now
	}
	return m
}

// arrived notes that a piece reached the other end at a time by that end's clock.
func (p *pacer) arrived(m mark, size int, at time.Duration) {
	if m == (mark{}) {
		return
	}
	p.base.note(m.sentAt, at-m.sentAt)
	if m.probe != 0 {
		p.log.arrive(m.probe, at-m.sentAt)
		p.slowStart = min(p.slowStart+2*size, maxSpanBytes)
	}
}

// review acts on the readings that are complete, and reports whether there were any.
func (p *pacer) review(now time.Duration, newlyLost func() int) (reviewed bool) {
	for {
		pause := p.round()/4 + seconds(2*float64(p.pieceSize())/p.capacity)
		r, ok := p.log.next(now, max(p.round()/2, 7*p.tolerance()), pause)
		if !ok {
			return reviewed
		}
		reviewed = true
		p.react(now, r, newlyLost())
	}
}

func (p *pacer) react(now time.Duration, r reading, lost int) {
	p.sent, p.lost = 0.75*p.sent+float64(r.bytes), 0.75*p.lost+float64(lost)
	p.lostLately = p.lostLately || lost > 0
	queue := r.delay - p.base.value()
	if Debug != nil {
		defer func() {
			Debug(now, "pace %.1f sent %.1f deliv %.1f q %v lost %d n %d -> cap %.1f floor %.1f", r.pace/125e3, r.sent/125e3, r.delivered/125e3, queue, lost, r.bytes, p.capacity/125e3, p.floor/125e3)
		}()
	}
	if r.began < p.drainUntil {
		p.lost = 0
		return
	}
	if p.congested = queue > p.tolerance() || p.lost > heavyLoss*p.sent; p.congested {
		p.slowDown(now, r, queue)
	} else {
		p.speedUp(r)
	}
	p.capacity = p.bounded(p.capacity)
	p.queue, p.lostLately = queue, false
}

var Debug func(time.Duration, string, ...any)

func (p *pacer) bounded(rate float64) float64 { return min(max(rate, p.floor, minRate), p.maxRate) }

func (p *pacer) speedUp(r reading) {
	delivered := min(r.delivered, r.sent)
	p.floor = max(p.floor, min(delivered, p.capacity)/2)
	switch {
	case r.sent < 0.85*r.pace: // the pacer was not what held the link back
	case p.starting && delivered < 0.8*r.sent:
		p.capacity = 1.25 * delivered // the path spread out a burst too short to leave a queue
	case p.starting:
		p.capacity = 2 * min(delivered, 2*r.pace)
	case r.pace > p.capacity:
		if r.pace-delivered < (r.pace-p.capacity)/4 {
			p.step = min(2*p.step, maxStep)
		} else {
			p.step = minStep
		}
		p.capacity = max(p.capacity, min(delivered, r.pace))
		p.pulse()
	case r.began > p.pulsedAt && p.pulseBytes <= 0:
		p.pulse()
	}
}

// pulse has the next few pieces try a higher rate. If the least step is too much,
// it leaves half the tolerable queue.
func (p *pacer) pulse() {
	p.pulseBytes = int(p.capacity * (1 + p.step) * p.tolerance().Seconds() / (2 * minStep))
}

func (p *pacer) slowDown(now time.Duration, r reading, queue time.Duration) {
	share := min(r.delivered, r.sent)
	if p.lost > heavyLoss*p.sent {
		// A full queue delays every piece alike, so the delays hide what it drops.
		share *= max(1-p.lost/p.sent, 0.5)
		p.lost = 0
	}

	switch {
	case p.starting:
		p.floor = min(p.floor, share/2)
	case p.lostLately:
		p.floor *= maxCut
	case share < 0.9*r.sent:
		p.floor = min(p.floor, 0.9*share) // the path has shrunk
	case p.drainRate <= p.floor && queue >= p.queue:
		// Giving way did not shorten the queue, so it is another flow's.
		p.floor += min(4*packetSize/(p.round()+queue).Seconds(), max(p.floor, p.capacity)/8)
	}

	// A link with little to send learns nothing of its share from another flow's queue.
	if r.sent >= 0.7*r.pace || share < 0.9*r.sent || queue > p.round() {
		if !p.starting {
			share = max(share, maxCut*min(r.sent, r.pace))
		}
		p.capacity = min(p.capacity, share)
	}
	p.starting, p.step, p.pulseBytes = false, minStep, 0

	excess := float64(queue-p.tolerance()/4) / float64(p.round())
	p.drainRate = p.bounded(p.capacity * max(1-excess, 0.5))
	p.drainUntil = now + p.round()
}
