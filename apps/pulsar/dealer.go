package pulsar

import (
	"math"

	"github.com/farspan-hpc/farspan/loadbalance"
	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

const (
	paceMemory     = 8  // about how many records a worker's pace is averaged over, unless its window is larger
	handsPerAnswer = 64 // how many workers the root can afford to look through for each answer
)

// A hand is one worker, as the root keeps track of it. Times are in seconds.
type hand struct {
	rank           int
	lag            float64 // from its answer until the record that this frees has reached it
	bytesPerSecond float64 // of its link; 0 is unlimited
	feed           float64 // the least pace that its part of that link allows
	guess          float64 // of the time that it computes for
	planned        float64 // the pace that was expected

	stretch partition.Range // the records that it has yet to be dealt
	joined  bool            // the stretch follows on the record dealt last
	pending []int64         // dealt and not yet answered, oldest first
	dealt   []float64       // when each of those was
	working bool            // it has had a record since it was last told to rest

	pace    float64 // for one record: expected at first, and then as its answers show
	timed   int     // the records that went into that
	started float64 // when it could begin the oldest pending record
	waited  bool    // for that record to arrive

	done   int64
	finish float64 // of the latest of those
}

// A dealer decides which worker does which record. Each has one contiguous stretch
// at a time, so that the data which neighbouring records share is sent once. A worker
// that comes to the end of its stretch is handed the end of the one that would finish last.
type dealer struct {
	hands     []*hand
	maxWindow int
	overlap   float64 // the bytes that a new stretch costs
	fixed     bool    // nothing is handed over
	guessing  bool    // the expected paces were not measured
	heard     bool    // some worker has answered
	turns

	left    int64   // records not yet answered
	rate    float64 // records a second, of all the hands together
	unheard int     // answers since idle workers were last considered
}

func (d *dealer) add(h hand) {
	h.planned = h.pace
	d.hands, d.left, d.rate = append(d.hands, &h), d.left+h.stretch.Len(), d.rate+1/h.pace
}

// inTime reports whether h could do one more record before the workers together can do all the rest.
// Near the end this keeps a slow worker from starting on a record that everyone would wait for.
func (d *dealer) inTime(h *hand, now float64) bool {
	load := h.load(now)
	return d.streaming || load.Fixed+load.UnitTime <= float64(d.left+int64(len(d.hands)))/d.rate+h.lag
}

// window returns how many records h should have pending: enough to cover twice its
// lag, and no more, since a record once dealt cannot be handed to another.
func (d *dealer) window(h *hand) int {
	if d.guessing && h.timed == 0 {
		return 2
	}
	return max(2, int(min(math.Ceil(2*h.lag/h.pace)+1, float64(d.maxWindow))))
}

// deal makes another record pending, if h has one left and room for it.
func (d *dealer) deal(h *hand, now float64) (record int64, tag int, ok bool) {
	if h.stretch.Len() == 0 || len(h.pending) >= d.window(h) {
		return 0, 0, false
	}
	if len(h.pending) == 0 {
		h.started, h.waited = now+h.lag, true
	} else if !d.fixed && !d.inTime(h, now) {
		return 0, 0, false
	}
	record, tag = h.stretch.Start, tagRecord
	if h.joined {
		tag = tagJoined
	}
	h.stretch.Start, h.joined, h.working = record+1, true, true
	h.pending, h.dealt = append(h.pending, record), append(h.dealt, now)
	return record, tag, true
}

// rests reports, once, that h has been dealt all of its stretch that was not handed away.
func (d *dealer) rests(h *hand) bool {
	if !h.working || h.stretch.Len() > 0 || d.streaming || d.unclaimed.Len() > 0 {
		return false
	}
	h.working = false
	return true
}

// answer returns h's oldest pending record, which it says that it computed in so many seconds.
func (d *dealer) answer(h *hand, now, computed float64) (record int64) {
	if d.guessing && !d.heard {
		d.scaleGuesses(computed / h.guess)
	}
	d.heard = true
	took := now - h.started
	if h.waited { // the start is then only an estimate
		took = max(took, computed, h.feed)
	}
	h.timed++
	d.rate -= 1 / h.pace
	h.pace += (max(took, clockTick.Seconds()) - h.pace) / float64(min(h.timed, max(paceMemory, len(h.pending))))
	d.rate += 1 / h.pace
	record, h.pending, h.dealt = h.pending[0], h.pending[1:], h.dealt[1:]
	h.started, h.waited, h.done, h.finish = now, false, h.done+1, now
	if len(h.dealt) > 0 && h.dealt[0]+h.lag > now {
		h.started, h.waited = h.dealt[0]+h.lag, true
	}
	d.left, d.unheard = d.left-1, d.unheard+1
	return record
}

// scaleGuesses takes every guess to be as far out as the first that was put to the test.
func (d *dealer) scaleGuesses(factor float64) {
	d.rate = 0
	for _, h := range d.hands {
		h.pace = max(factor*h.guess, h.feed)
		d.rate += 1 / h.pace
	}
}

// capacity returns the records a second of the workers that have been timed.
func (d *dealer) capacity() (rate float64) {
	for _, h := range d.hands {
		if h.timed > 0 {
			rate += 1 / h.pace
		}
	}
	return rate
}

// handOver gives a worker that has no stretch the end of another's, if that pays, and returns
// both. It is called after an answer from h, or with nil after none, and again until it returns nil.
func (d *dealer) handOver(h *hand, now float64) (from, to *hand, err error) {
	if d.fixed || d.unclaimed.Len() > 0 || h != nil && h.stretch.Len() > 0 && d.unheard*handsPerAnswer < len(d.hands) {
		return nil, nil, nil
	}
	latest, soonest := 0.0, math.Inf(1)
	for _, h := range d.hands {
		load := h.load(now)
		if end := load.Fixed + float64(load.Units)*load.UnitTime; load.Units > 0 && end > latest {
			from, latest = h, end
		} else if end += load.UnitTime; load.Units == 0 && len(h.pending) < d.window(h) && end < soonest && d.inTime(h, now) {
			to, soonest = h, end
		}
	}
	var decision loadbalance.Decision
	// While a stream lasts, an idle worker's turn will come; only one that has fallen far behind is relieved.
	if soonest < latest && (!d.streaming || latest > 2*d.turnTime()+from.lag) {
		// The records are still on the root's disk, so only the overlap is sent twice.
		decision, err = loadbalance.Rebalance(loadbalance.Imbalance{
			Holders: []loadbalance.Holder{from.load(now), to.load(now)}, Steps: 1, MoveBytes: d.overlap,
			Link: func(_, _ int) (float64, float64) { return 0, to.bytesPerSecond },
		})
	}
	if len(decision.Moves) == 0 {
		d.unheard = 0
		return nil, nil, err
	}
	cut := from.stretch.End - decision.Moves[0].Units
	to.stretch, to.joined = partition.Range{Start: cut, End: from.stretch.End}, false
	from.stretch.End, d.turnLeft = cut, 0
	return from, to, nil
}

// load returns h's stretch, and as its fixed time how soon it can start on that.
func (h *hand) load(now float64) loadbalance.Holder {
	pace, ready := h.pace, h.lag
	if len(h.pending) > 0 {
		busy := now - h.started
		pace = max(pace, busy/2) // it is slower than it was if a record is long overdue
		ready = max(ready, max(pace-busy, 0)+float64(len(h.pending)-1)*pace)
	}
	return loadbalance.Holder{
		FinishTime: loadbalance.FinishTime{Workers: 1, UnitTime: pace, Fixed: ready, Most: loadbalance.NoLimit},
		Units:      h.stretch.Len(),
	}
}
