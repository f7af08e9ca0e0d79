package codec

import (
	"bytes"
	"time"
)

// tactics is what the encoder has learnt about a series.
type tactics struct {
	standings
	model  model   // the last temporal model; lag 0 before the first
	steady float32 // its ratio, if it was also the model before; else 0
	want   int     // blocks of history that its models could use
	turns  int     // blocks seen
	misses int     // blocks since history last paid
}

// standings are the results of a contest between the methods that need no history.
type standings struct {
	profile profile
	ratio   [methodTemporal]float32 // encoded size over size
	spatial model
	pace    pace
	life    int // blocks for which they still hold
}

var unranked = [methodTemporal]float32{1, 1, 1, 1, 1}

const (
	standingsLife = 48
	// A series whose history has not paid for patience blocks rests until the next multiple of restCycle.
	patience  = 2 * maxLag
	restCycle = 64
	// closeCall is the change in a ratio that calls the standings into doubt.
	closeCall = 1.12
	// slipping is the loss after which zstd may have drawn ahead.
	slipping = 1.03
)

func (t *tactics) resting() bool { return t.misses%restCycle >= patience }

// An attempt is the work on one block.
type attempt struct {
	*scratch
	tactics
	Block
	linkRate float64

	method    method
	best      []byte              // the body that method gave
	got       [numMethods]float32 // the ratio of each method that has run
	contested bool
	cost      float64 // seconds spent, going by the pace
}

// price is what a method would cost, in bytes: those it leaves, and those that the
// link could have sent while it ran.
func (a *attempt) price(m method, ratio float32) float64 {
	return float64(ratio)*float64(len(a.Data)) + a.linkRate*a.pace.seconds(m, len(a.Data))
}

// pays reports whether m, giving ratio, is worth running to improve on the best so far.
func (a *attempt) pays(m method, ratio float32) bool { return a.price(m, ratio) < float64(len(a.best)) }

// favourite returns the method without history that has the lowest price.
func (a *attempt) favourite() method {
	best := methodStored
	for m := methodBytes; m < methodTemporal; m++ {
		if a.price(m, a.ratio[m]) < a.price(best, a.ratio[best]) {
			best = m
		}
	}
	return best
}

// run encodes the block with m, keeps the result if it is the best so far, and returns its ratio.
func (a *attempt) run(m method, past *history) float32 {
	if a.got[m] > 0 {
		return a.got[m]
	}
	var start time.Time
	if a.linkRate > 0 {
		start = time.Now()
	}
	body := a.body[1][:0]
	switch m {
	case methodBytes:
		body = a.appendPacked(body, a.Data)
	case methodPlanes:
		body = a.appendPlanes(body, a.Data)
	case methodSpatial:
		body = a.appendResiduals(body, a.Data, a.spatial, nil)
	case methodZstd:
		body = a.appendZstd(body, a.Data)
	case methodTemporal:
		body = a.appendResiduals(body, a.Data, a.model, past)
	default:
		return 1
	}
	if a.linkRate > 0 {
		a.pace.observe(m, len(a.Data), time.Since(start))
		a.cost += a.pace.seconds(m, len(a.Data))
	}
	a.body[1], a.got[m] = body, float32(len(body))/float32(len(a.Data))
	if len(body) < len(a.best) {
		a.method, a.best = m, body
		a.body[0], a.body[1] = body, a.body[0]
	}
	return a.got[m]
}

// contest ranks the methods that need no history. Only zstd has to be run to be judged.
func (a *attempt) contest(p profile) {
	a.profile, a.life, a.contested = p, standingsLife, true
	a.ratio = unranked
	// zstd is the slowest, and has to win by more than a hair.
	a.ratio[methodZstd] = 1.01 * a.run(methodZstd, nil)
	if !p.noise && !a.slight() {
		a.ratio[methodBytes], a.ratio[methodPlanes] = packedRatios(a.Data)
		a.spatial, a.ratio[methodSpatial] = a.searchSpace(a.Block)
		a.got[methodSpatial] = 0 // the model may be new
	}
}

// slight reports whether so little is left of the block that more work is pointless.
func (a *attempt) slight() bool { return len(a.best) <= len(a.Data)/256+16 }

// foresee chooses the temporal model and estimates its ratio. The longer a
// model has served, the less often it is questioned.
func (a *attempt) foresee(past *history) float32 {
	var ratio float32
	last := a.model
	// Interleaved streams show within the first few blocks.
	switch young := a.turns <= maxLag+1; {
	case young || a.misses > 0 || a.turns%32 == 0 || !last.fits(past):
		a.model, ratio = a.searchTime(a.Block, past)
	case a.steady == 0 || a.turns%4 == 0:
		a.model, ratio = a.refineTime(a.Data, past, last)
	default:
		return a.steady
	}
	if a.steady = 0; a.model == last {
		a.steady = ratio
	}
	return ratio
}

// encode finds the best body for the block that is worth its time. Past may be nil.
// Unless mayTry, it spends nothing on methods that it does not expect to pay.
func (a *attempt) encode(p profile, past *history, mayTry bool) {
	if n := len(a.Data); bytes.Equal(a.Data[1:], a.Data[:n-1]) {
		a.body[0] = appendTagged(a.body[0][:0], packRun, a.Data[:1])
		a.method, a.best = methodBytes, a.body[0]
		return
	}
	if mayTry && (a.life <= 0 || !p.resembles(a.profile)) {
		a.contest(p)
	}
	if past != nil && !a.slight() && a.predictInTime(past) {
		return
	}
	a.life--
	if !a.contested && !a.runFavourite() && mayTry {
		a.contest(p)
	}
	if a.contested {
		a.confirm()
	}
	// Whether zstd finds the repeats that a glance saw varies from block to block.
	if hope := a.ratio[methodZstd] / 2; mayTry && p.repeats > 0 && a.pays(methodZstd, hope) {
		a.run(methodZstd, nil)
	}
}

// confirm runs favourites, putting results in place of estimates, until one stays the favourite.
func (a *attempt) confirm() {
	for last, m := numMethods, a.favourite(); m != last && m != methodZstd; last, m = m, a.favourite() {
		if a.got[m] > 0 || a.mayWin(m) {
			a.ratio[m] = a.run(m, nil)
		}
	}
}

func (a *attempt) mayWin(m method) bool { return m != methodStored && a.pays(m, a.ratio[m]/closeCall) }

// predictInTime runs methodTemporal if it looks best, and reports whether it won clearly.
func (a *attempt) predictInTime(past *history) bool {
	ratio, rival := a.foresee(past), a.favourite()
	worthIt := a.pays(methodTemporal, ratio) && a.price(methodTemporal, ratio) < a.price(rival, a.ratio[rival])
	// A contest is also the occasion to time the method anew.
	if !worthIt && (!a.contested || ratio >= a.ratio[rival]) {
		return false
	}
	return a.run(methodTemporal, past)*closeCall < a.ratio[rival]
}

// runFavourite runs the best method without history if it may beat the best body
// so far, and reports whether the standings still look right.
func (a *attempt) runFavourite() bool {
	m := a.favourite()
	if !a.mayWin(m) {
		return true
	}
	was, now := a.ratio[m], a.run(m, nil)
	if m != methodZstd && now > was*slipping {
		return false
	}
	return now <= was*closeCall && was <= now*closeCall
}

func (a *attempt) countTurn() {
	a.turns++
	if a.method == methodTemporal {
		a.misses = 0
		a.want = min(max(a.want, a.model.lag*(a.model.order+1)), maxDepth)
	} else if !a.slight() {
		a.misses++
	}
}
