package relay

import (
	"math"
	"time"
)

const (
	minRate          = 8e3               // bytes a second
	minStep, maxStep = 1.0 / 12, 1.0 / 3 // by which a pulse exceeds the capacity
	backOff          = 0.85              // of the floor, on a loss while competing
	trim             = 0.97              // of the capacity, for a queue that stands: pulses err on the high side
	heavyLoss        = 0.05              // more than a path loses by chance
	evidence         = 3                 // readings in a row that must end in a queue to lower the capacity

	minTolerance = 2500 * time.Microsecond
	maxJitter    = 3 * time.Millisecond // or the tolerance would let a shallow queue overflow

	emptyingInterval = baseDelayMemory / 4
)

// A governor chooses the one rate at which all of a link's lanes together send.
//
// It runs at what it takes to be the path's capacity, and tries for more in pulses,
// short enough that a failed one leaves only a small queue. While there is a queue,
// the rate at which pieces arrive is the capacity; a queue that stands is drained
// by running below that for a round trip. The odd lost packet changes nothing.
//
// A queue is measured from the least delay of late. One that never emptied would come
// to pass for part of the path, and another could then grow on top of it, without end.
// So a long transfer now and then drains a little more than it can see.
//
// A busy host delays pieces much as a queue does, but fitfully. So the governor
// tolerates more queue where it sees more jitter, and lowers the capacity only to
// the best of several bad readings.
//
// Delay alone would surrender the whole path to a flow that keeps the queue full, as
// TCP does. So there is a floor, which starts at half of what the path has given,
// and while such a queue persists moves as a TCP flow would: up slowly, down on loss.
type governor struct {
	maxRate     float64
	overStreams bool
	rtt         time.Duration // with no queue
	jitter      time.Duration // smoothed
	queue       time.Duration // that stood throughout the last reading
	calmAt      time.Duration // when a piece last met no more than the tolerable queue

	capacity  float64 // bytes a second
	floor     float64
	starting  bool          // the capacity is a generous guess, until a long transfer or a loss corrects it
	peak      float64       // the best throughput meanwhile, fading
	resumedAt time.Duration // when the current transfer began
	congested bool          // the last reading called for a drain

	step       float64
	pulseBytes int           // still to send in the current pulse
	pulsedAt   time.Duration // when the last of them left

	doubts   int     // readings in a row that ended in a queue
	bestRate float64 // among those

	drainRate  float64
	drainUntil time.Duration // readings from before this show a queue already dealt with
	emptiedAt  time.Duration // by a pause, or on purpose

	goodput              float64 // bytes a second that have been arriving
	arrivedAt            time.Duration
	sentBytes, lostBytes float64 // fading, for the loss rate
	lostLately           bool    // since the last drain
}

// loop is the round trip, but no less than a busy machine takes to answer.
func (g *governor) loop() time.Duration { return max(g.rtt, 10*time.Millisecond) }

// round is how long the governor takes to see the effect of a change.
func (g *governor) round() time.Duration {
	return max(g.loop(), seconds(2*minSample*minPiece/g.capacity))
}

// tolerance is the longest queue that does not count as one.
func (g *governor) tolerance() time.Duration {
	tolerance := minTolerance + seconds(2*packetSize/g.capacity) + 2*g.jitter
	if g.overStreams {
		// TCP tries for more only while data waits for it, and that wait looks like a queue.
		tolerance += g.rtt / 2
	}
	return tolerance
}

// pulseTime is such that a failed pulse of the least step leaves half the tolerable queue.
func (g *governor) pulseTime() time.Duration { return seconds(g.tolerance().Seconds() / (2 * minStep)) }

func (g *governor) bounded(rate float64) float64 { return min(max(rate, g.floor, minRate), g.maxRate) }

func (g *governor) rate(now time.Duration) float64 {
	switch {
	case now < g.drainUntil:
		return g.drainRate
	case g.pulseBytes > 0:
		return g.bounded(g.capacity * (1 + g.step))
	}
	return g.capacity
}

func (g *governor) noteSent(now time.Duration, size int) {
	if g.pulseBytes > 0 {
		g.pulseBytes, g.pulsedAt = g.pulseBytes-size, now
	}
}

func (g *governor) noteArrived(at time.Duration, size int) {
	memory := (g.loop() + 100*time.Millisecond).Seconds()
	g.goodput = g.goodput*math.Exp(-max(at-g.arrivedAt, 0).Seconds()/memory) + float64(size)/memory
	g.arrivedAt = max(g.arrivedAt, at)
}

func (g *governor) react(now time.Duration, r reading) {
	g.jitter += (min(r.jitter, maxJitter) - g.jitter) / 8
	g.sentBytes, g.lostBytes = 0.75*g.sentBytes+float64(r.bytes), 0.75*g.lostBytes+float64(r.lost)
	g.lostLately = g.lostLately || r.lost > 0
	if r.resumes {
		g.resumedAt, g.calmAt, g.emptiedAt = r.began, r.began, r.began
	}
	if r.standing <= g.tolerance() {
		g.calmAt = r.ended
	}
	if g.starting && (r.throughput() < g.peak || r.standing <= g.tolerance()) { // after a stall, pieces arrive in a rush
		weight := min(max(float64(r.bytes)/(512<<10), 1.0/8), 1.0/2) // a short reading is mostly noise
		g.peak = max(g.peak+weight*(r.throughput()-g.peak), r.throughput())
	}
	// A burst ends before its queue can matter, and to slow the next one would cost it dear.
	sustained := r.ended-g.resumedAt >= 4*g.round() || r.standing > 2*g.round()
	if sustained {
		g.doubt(r)
	}
	if r.began < g.drainUntil {
		g.lostBytes = 0
		return
	}

	tolerance, loss := g.tolerance(), g.lostBytes/g.sentBytes
	switch {
	case loss > heavyLoss:
		// A full queue delays every piece alike, so the delays hide what it drops.
		// Nor may the repairs of an old overflow push the rate below what is arriving.
		g.lower(max(r.throughput()*(1-loss), min(g.capacity, r.sent)/2, g.goodput))
		g.drain(now, r.final)
	case g.starting:
		g.guess(r)
	case r.standing <= tolerance:
		g.speedUp(now, r)
		g.congested, g.lostLately = false, false
	case r.ended-g.calmAt >= g.round(): // a younger queue may yet pass by itself
		if g.congested {
			g.compete(r)
		}
		if sustained {
			g.capacity *= trim
		}
		g.drain(now, min(r.standing, g.queue))
	}
	g.capacity, g.queue = g.bounded(g.capacity), r.standing
}

// guess raises the rate by half while the path keeps up, and otherwise stays a little above the best seen.
func (g *governor) guess(r reading) {
	switch rate := r.throughput(); {
	case rate < 0.85*r.sent:
		g.capacity = 1.25 * max(g.peak, rate)
	case r.sent > 0.85*r.pace && r.final <= g.tolerance():
		g.capacity = max(g.capacity, 1.5*min(rate, r.pace))
	}
}

// doubt lowers the capacity if reading after reading shows the path falling behind.
func (g *governor) doubt(r reading) {
	switch {
	case r.final <= g.tolerance():
		g.doubts, g.bestRate = 0, 0
	case r.sent < 0.9*g.capacity && r.delivered > 0.9*r.sent && !r.pressed:
		// Less was offered than the path can take, and it kept up.
	default:
		g.bestRate = max(g.bestRate, r.throughput())
		if g.doubts++; g.doubts == evidence {
			g.lower(g.bestRate)
			g.doubts, g.bestRate = 0, 0
		}
	}
}

func (g *governor) lower(capacity float64) {
	if g.starting || capacity < backOff*g.floor { // the path itself has shrunk
		g.floor = min(capacity, g.capacity) / 2
	}
	g.capacity = g.bounded(min(g.capacity, capacity))
	g.starting, g.step, g.pulseBytes = false, minStep, 0
}

// compete moves the floor in answer to a queue that has outlasted a drain, and so is probably another flow's.
func (g *governor) compete(r reading) {
	switch {
	case g.lostLately:
		g.floor *= backOff
	case g.drainRate <= g.floor && r.standing >= g.queue:
		g.floor += min(4*packetSize/(g.round()+r.standing).Seconds(), g.capacity/8)
	}
}

func (g *governor) drain(now, queue time.Duration) {
	excess := float64(queue-g.tolerance()/4) / float64(g.round())
	g.drainRate = g.bounded(g.capacity * min(max(1-excess, 0.5), 1))
	g.drainUntil = now + g.round()
	g.congested, g.lostLately, g.lostBytes = true, false, 0
	g.step, g.pulseBytes = minStep, 0
}

// speedUp judges a pulse, or starts the next.
func (g *governor) speedUp(now time.Duration, r reading) {
	rate, calm := r.throughput(), r.final <= g.tolerance()
	if calm {
		g.floor = max(g.floor, min(rate, g.capacity)/2)
	}
	switch {
	case r.sent < 0.85*r.pace: // the pacer was not what held the link back
	case r.pace <= g.capacity:
		switch {
		case r.began <= g.pulsedAt || g.pulseBytes > 0: // a pulse has yet to be judged
		case now-g.emptiedAt > emptyingInterval:
			g.emptiedAt = now
			g.drain(now, r.final+g.tolerance())
		case r.final <= g.tolerance()/2:
			g.pulse()
		}
	case calm && r.pace-rate < (r.pace-g.capacity)/4:
		g.capacity = min(rate, r.pace)
		if g.starting = g.step == maxStep; g.starting {
			g.peak = g.capacity // the path has far more to give than we knew
			return
		}
		g.step = min(2*g.step, maxStep)
		g.pulse()
	default:
		// The pulse was too much. Take back at once the queue that it built.
		built := time.Duration(float64(r.ended-r.began) * (r.pace/g.capacity - 1))
		g.capacity = max(g.capacity, 0.98*min(rate, r.pace))
		g.drain(now, min(r.final, built))
	}
}

func (g *governor) pulse() { g.pulseBytes = int(g.capacity * (1 + g.step) * g.pulseTime().Seconds()) }
