package relay

import (
	"math"
	"time"
)

const (
	initialRate   = 25e6 // bytes a second
	minRate       = 8e3
	initialWindow = 32 << 10

	// burstTime is how much unused time may be made up for at once. Timers are no finer.
	burstTime = 3 * time.Millisecond

	minStep, maxStep = 0.005, 0.25 // of the rate, in one round trip
	maxCut           = 0.85        // what one reading may leave of the capacity
	heavyLoss        = 0.05        // more than a path loses by chance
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

	capacity  float64 // bytes a second
	floor     float64
	step      float64
	starting  bool // no queue has been seen yet
	congested bool // at the last reading
	queue     time.Duration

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

// round is how long the pacer takes to see the effect of a change.
func (p *pacer) round() time.Duration { return max(p.rtt, 10*time.Millisecond) }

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
	if now < p.drainUntil {
		return p.drainRate
	}
	return p.capacity
}

// pathBytes is what the path holds when it is full and has no queue.
func (p *pacer) pathBytes() int { return int(p.capacity * p.rtt.Seconds()) }

// window bounds the bytes in flight, for when the rate is wrong and no reading comes to say so.
func (p *pacer) window() int {
	return min(p.slowStart, int(p.capacity*(2*p.round()+p.queue).Seconds())+2*minSample*minPiece)
}

// expressWindow bounds the bytes in flight that went unpaced and twice.
func (p *pacer) expressWindow() int {
	return max(min(p.slowStart, int(p.capacity*p.round().Seconds()))/16, minPiece)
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
	return mark{sentAt: now, probe: p.log.add(now, size, p.rate(now))}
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
		r, ok := p.log.next(now, p.round()/2, pause)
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
	p.queue = r.delay - p.base.value()
	if Debug != nil {
		defer Debug(now, "pace %.1f sent %.1f deliv %.1f q %v lost %d n %d -> cap %.1f floor %.1f", r.pace/125e3, r.sent/125e3, r.delivered/125e3, p.queue, lost, r.bytes, p.capacity/125e3, p.floor/125e3)
	}
	if r.began < p.drainUntil {
		return
	}
	p.congested = p.queue > p.tolerance() || p.lost > heavyLoss*p.sent
	if p.congested {
		p.slowDown(now, r)
	} else {
		p.speedUp(r)
	}
	p.capacity = min(max(p.capacity, p.floor, minRate), p.maxRate)
	p.lostLately = false
}

var Debug func(time.Duration, string, ...any)

func (p *pacer) speedUp(r reading) {
	rounds := min(float64(r.ended-r.began)/float64(p.round()), 1)
	p.floor = max(min(p.floor, 0.7*p.capacity), min(r.delivered, p.capacity)/2)
	if r.sent < 0.85*r.pace {
		return // the pacer was not what held the link back
	}
	switch {
	case p.starting:
		p.capacity = max(p.capacity, min(r.delivered*2, r.pace*4))
	case p.queue < p.tolerance()/2:
		p.capacity = max(p.capacity*(1+p.step*rounds), min(r.delivered, r.pace*(1+maxStep)))
		p.step = min(p.step*(1+rounds), maxStep)
	}
}

func (p *pacer) slowDown(now time.Duration, r reading) {
	share := r.delivered
	if p.lost > heavyLoss*p.sent {
		// A full queue delays every piece alike, so the delays hide what it drops.
		share *= max(1-p.lost/p.sent, 0.5)
		p.lost = 0
	}
	switch {
	case p.starting:
		p.capacity, p.floor = share, share/2
	case p.lostLately:
		p.floor *= maxCut
	case p.capacity <= p.floor || p.drainRate <= p.floor:
		p.floor += 4 * packetSize / (p.round() + p.queue).Seconds()
	}
	if r.sent >= 0.7*r.pace || r.delivered < 0.9*r.sent || p.queue > p.round() {
		p.capacity = min(max(share, maxCut*p.capacity), (1+maxStep)*p.capacity)
		p.floor = min(p.floor, 1.1*share)
	}
	p.starting, p.step = false, minStep

	excess := float64(p.queue-p.tolerance()/4) / float64(p.round())
	p.drainRate = min(max(min(share, p.capacity)*max(1-excess, 0.5), p.floor, minRate), p.maxRate)
	p.drainUntil = now + p.round()
}
