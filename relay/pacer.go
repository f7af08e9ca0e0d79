package relay

import (
	"math"
	"time"
)

const (
	initialRate   = 12.5e6 // bytes a second
	initialWindow = 32 << 10

	minRTT = 50 * time.Microsecond

	// burstTime is how much unused time may be made up for at once. Timers are no finer.
	burstTime = 3 * time.Millisecond
)

// A pacer lets pieces out at the rate that its governor chooses, and feeds the
// governor with what became of them.
type pacer struct {
	governor
	log              probeLog
	base, returnBase baseDelay
	returnQueue      time.Duration // that acks meet, smoothed
	pressed          bool          // the next piece has waited for the window

	spaced     bool    // the first pieces have given a rough rate
	tokens     float64 // bytes that may leave now
	refilledAt time.Duration
	heldSince  time.Duration // since when something other than the rate has held pieces back, or never
	slowStart  int           // a window that grows with every byte delivered
}

func newPacer(maxRate float64) pacer {
	if maxRate <= 0 {
		maxRate = math.Inf(1)
	}
	return pacer{
		governor:  governor{maxRate: maxRate, capacity: min(initialRate, maxRate), starting: true},
		slowStart: initialWindow, heldSince: never,
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// noteRTT takes a lane's word for the round trip, until the pacer has measured it.
func (p *pacer) noteRTT(rtt time.Duration) {
	if p.rtt == 0 {
		p.rtt = max(rtt, minRTT)
	}
}

// ackDelay is how long an ack may wait.
func (p *pacer) ackDelay() time.Duration {
	return min(max(p.rtt/16, time.Millisecond), 10*time.Millisecond)
}

// pathBytes is what the path is known to hold when it is full and has no queue.
func (p *pacer) pathBytes() int { return min(int(p.capacity*p.rtt.Seconds()), 2*p.slowStart) }

// admits reports whether there is window for another piece. The window holds the
// queue down while the rate is too high, and until a reading comes to say so.
func (p *pacer) admits(inFlight int) bool {
	loop := p.rtt + 2*p.ackDelay() + p.returnQueue + 2*p.tolerance()
	window := max(p.capacity*loop.Seconds(), p.floor*(loop+p.queue).Seconds())
	full := min(inFlight, p.log.onPath()) >= int(window)+minSample*minPiece
	p.pressed = p.pressed || full
	return !full && inFlight < p.slowStart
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
	// A busy host runs us late, and the path has the tolerable queue to spare.
	p.tokens = min(p.tokens+rate*(now-p.refilledAt).Seconds(), rate*(burstTime+p.jitter).Seconds())
	p.refilledAt = now
}

// spend forgives any debt beyond what can be on its way. Express pieces do not wait for
// tokens, and where the rate is too low a guess they would otherwise stall the next bulk for seconds.
func (p *pacer) spend(bytes int) {
	p.tokens = max(p.tokens-float64(bytes), -float64(bytes+p.pieceSize()+2*p.expressWindow()))
}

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

// hold notes that there is nothing to send, or no window for it.
func (p *pacer) hold(now time.Duration) { p.heldSince = min(p.heldSince, now) }

// paused reports whether a hold has lasted long enough to end a reading.
func (p *pacer) paused(now time.Duration) bool {
	return now-p.heldSince > p.round()/4+seconds(2*float64(p.pieceSize())/p.capacity)
}

func (p *pacer) markPaced(now time.Duration, size int) mark {
	m := mark{sentAt: now, probe: p.log.add(probe{sentAt: now, pace: p.rate(now), resumes: p.paused(now), pressed: p.pressed}, size)}
	p.heldSince, p.pressed = never, false
	p.noteSent(now, size)
	return m
}

// arrived notes that a piece reached the other end at a time by that end's clock.
func (p *pacer) arrived(m mark, size int, at time.Duration) {
	p.noteArrived(at, size)
	if m == (mark{}) {
		return
	}
	p.base.note(m.sentAt, at-m.sentAt)
	if m.probe != 0 {
		p.log.arrive(m.probe, at-m.sentAt)
		if p.spaced {
			p.slowStart = min(p.slowStart+2*size, maxSpanBytes)
		} else if rate, ok := p.log.firstSpacing(); ok {
			p.spaced, p.slowStart = true, p.slowStart+8*size
			p.capacity = p.bounded(min(p.capacity, 2*rate))
		}
	}
}

// returned notes how long an ack took, by the two clocks, since the last arrival in it.
func (p *pacer) returned(now, delay time.Duration) {
	p.returnBase.note(now, delay)
	p.returnQueue += (min(delay-p.returnBase.value(), 2*p.loop()) - p.returnQueue) / 8
	if p.base.known() && p.returnBase.known() {
		p.rtt = max(p.base.value()+p.returnBase.value(), minRTT) // the clocks' offset cancels
	}
}

// review gives the governor the readings that are complete, and reports whether there were any.
func (p *pacer) review(now time.Duration, newlyLost func() int) (reviewed bool) {
	for {
		span := max(p.round()/2, p.pulseTime()+burstTime)
		r, ok := p.log.next(span, p.base.value(), p.loop()/2, p.paused(now))
		if !ok {
			return reviewed
		}
		r.lost, reviewed = newlyLost(), true
		p.react(now, r)
	}
}
