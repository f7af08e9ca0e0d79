package codec

// An Encoder compresses one direction of a link. It is not safe for concurrent use.
type Encoder struct {
	ledger    ledger
	sightings *sightings
	recent    [4]standings // for blocks with no series; the latest first
	allowance allowance
	// quiet counts the blocks of seeming noise since one proved to be something else.
	quiet int
}

// A glance can miss scattered repeats, so zstd gets to see the first noiseTrials
// blocks of seeming noise, and one in noiseInterval after that. Once a run of
// noise is longNoise blocks long, only one in glanceInterval gets the whole glance.
const (
	noiseTrials    = 16
	glanceInterval = 7
	noiseInterval  = 19 * glanceInterval
	longNoise      = 64
)

// minGamble is the least block that will bear a header for history's sake
// though it does not shrink and its hint has not been seen before.
const minGamble = 1024

// NewEncoder returns an Encoder with no history.
func NewEncoder() *Encoder {
	e := &Encoder{allowance: fullAllowance}
	for i := range e.recent {
		e.recent[i] = standings{ratio: unranked, pace: typicalPace}
	}
	return e
}

// recall moves to the front the recent standings that suit p, or else the oldest.
func (e *Encoder) recall(p profile) *standings {
	i := 0
	for i < len(e.recent)-1 && !p.resembles(e.recent[i].profile) {
		i++
	}
	found := e.recent[i]
	copy(e.recent[1:], e.recent[:i])
	e.recent[0] = found
	return &e.recent[0]
}

// Encode appends an encoding of b to dst and returns true. Or it returns (dst, false):
// b must then travel raw, and the Decoder never sees it. An encoding must be
// delivered even if it is longer than b, which it can be by MaxOverhead.
//
// linkRate is the link's rate in bytes a second. Encode steps down to a cheaper
// method, and then to none, where the time to encode exceeds the time it saves.
// With a linkRate of 0 time does not matter, and the output depends on the input alone.
func (e *Encoder) Encode(dst []byte, b Block, linkRate float64) ([]byte, bool) {
	if len(b.Data) < MinBlock || len(b.Data) > MaxBlock {
		return dst, false
	}
	out, cost := e.encode(dst, b, linkRate)
	encoded, sent := len(out) > len(dst), len(b.Data)
	if encoded {
		sent = len(out) - len(dst)
	}
	e.ledger.sent(sent)
	if linkRate > 0 {
		e.allowance.settle(len(b.Data), sent, cost, linkRate)
	}
	return out, encoded
}

// stillNoise reports whether a long run of noise seems to go on, from one stretch of b.
func (e *Encoder) stillNoise(b Block) bool {
	const stretch = 1024
	if e.quiet < longNoise || (e.quiet+1)%glanceInterval == 0 || len(b.Data) <= stretch {
		return false
	}
	at := e.quiet % (len(b.Data) / stretch) * stretch
	return sniff(b.Data[at:at+stretch], b.Elem).noise
}

// encode appends nothing if b is to travel raw. It also returns the seconds that its methods took.
func (e *Encoder) encode(dst []byte, b Block, linkRate float64) ([]byte, float64) {
	if e.sightings == nil {
		e.sightings = new(sightings)
	}
	e.ledger.clock += int64(len(b.Data))
	key := seriesKey{flow: b.Flow, hint: b.Hint, size: int32(len(b.Data))}
	gap, alike := e.sightings.note(key, b.Data, e.ledger.clock)
	if !alike && e.stillNoise(b) {
		e.quiet++
		return dst, 0
	}
	p := sniff(b.Data, b.Elem)
	hopeless := p.noise && !alike
	if hopeless {
		if e.quiet++; e.quiet > noiseTrials && e.quiet%noiseInterval != 0 {
			return dst, 0
		}
	}

	s := e.ledger.find(key)
	recent := e.recall(p)
	a := attempt{scratch: getScratch(), Block: b, linkRate: linkRate, best: b.Data}
	defer a.release()
	if a.standings = *recent; s != nil {
		a.tactics = s.tactics
	}
	if hopeless {
		a.life = 0
	}
	// History is no use if even a perfect prediction would take much longer than the link.
	useHistory := !hopeless && !a.resting() && linkRate*float64(typicalPace[methodTemporal]) < 2
	var past *history
	if s != nil && useHistory {
		past = &s.history
	}
	a.encode(p, past, linkRate <= 0 || e.allowance > 0)
	a.countTurn()
	if a.method == methodZstd && p.skew < flatSkew {
		e.quiet = 0
	}

	h := header{method: a.method, size: len(b.Data)}
	switch {
	case !useHistory || a.method != methodTemporal && a.slight():
	case s != nil:
		e.ledger.extend(s, b.Data, max(a.want, maxLag), &h)
	case gap != 0 || a.method != methodStored || len(b.Data) >= minGamble:
		s = e.ledger.open(key, gap, b.Data, &h)
	}
	if *recent = a.standings; s != nil {
		s.tactics = a.tactics
	}
	if h.series == 0 && h.nDrops == 0 && minHeader+len(a.best) >= len(b.Data) {
		return dst, a.cost
	}
	return append(h.append(dst), a.best...), a.cost
}
