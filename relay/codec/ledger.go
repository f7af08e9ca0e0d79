package codec

import "slices"

// A ledger is the encoder's history, and its account of what the decoder may be holding.
//
// The decoder sees each flow as it was at some moment within the last
// ReorderWindow bytes, and a different moment for each. So time is cut into
// epochs of that length, and each flow is charged the most that it held in this
// epoch or the last. A flow can refill at once the space that it frees itself;
// other flows get that space when the charge lapses, or from the margin between
// the two bounds.
type ledger struct {
	series   map[seriesKey]*series
	accounts map[uint64]*account
	rota     []*account // the order in which flows are searched for space
	turn     int
	spare    []*series
	lastID   uint64

	clock     int64 // bytes offered so far: the measure of age
	epochSent int   // bytes sent in this epoch
	held      int   // at most EncoderHistory
	charged   int   // at most DecoderHistory
	untried   int   // the part of held in series that have not recurred

	// When a series is refused space, deeper ones shrink to ceiling for a while.
	ceiling      int
	ceilingUntil int64
}

type seriesKey struct {
	flow uint64
	hint uint32
	size int32
}

// A series is the blocks that share a key.
type series struct {
	history
	key      seriesKey
	id       uint64
	account  *account
	lastSeen int64
	gap      int64 // the longest wait between its blocks; 0 until it recurs
	tactics
}

// An account is one flow's part of the ledger. Its pairs are for this epoch and the last.
type account struct {
	flow   uint64
	series []*series
	turn   int
	held   int
	owed   [2]int // dropped by other flows' blocks, which this flow's may overtake
	peak   [2]int // of held and owed together
}

func (a *account) charge() int { return max(a.peak[0], a.peak[1]) }

func (a *account) exposure() int { return a.held + a.owed[0] + a.owed[1] }

// surcharge is what growing by need would add to the charge.
func (a *account) surcharge(need int) int { return max(0, a.exposure()+need-a.charge()) }

// untriedLimit keeps blocks that may never recur, and the charges that they leave
// behind, from crowding out those that do.
const untriedLimit = EncoderHistory / 4

// find returns the series for key, or nil, and notes that it is still in use.
func (l *ledger) find(key seriesKey) *series {
	s := l.series[key]
	if s != nil {
		if s.gap == 0 {
			l.untried -= s.footprint(1)
		}
		s.gap, s.lastSeen = max(s.gap, l.clock-s.lastSeen), l.clock
	}
	return s
}

// open starts a series with data if there is room, and says so in h.
// The key was last seen gap ago, or never if that is 0.
func (l *ledger) open(key seriesKey, gap int64, data []byte, h *header) *series {
	if l.series == nil {
		l.series, l.accounts = map[seriesKey]*series{}, map[uint64]*account{}
	}
	a, known := l.accounts[key.flow]
	var fresh account
	if !known {
		a = &fresh
	}
	first := history{size: len(data)}
	need := first.footprint(1)
	l.sweep(a, a, h)
	lapsing := l.charged - l.held
	if gap == 0 && (l.untried+need > untriedLimit || a.surcharge(need) > 0 && lapsing > 2*untriedLimit) {
		l.sweepNext(a, h)
		return nil
	}
	if !l.makeRoom(a, need, h) {
		if gap != 0 {
			l.lowerCeiling(0, gap)
		}
		return nil
	}
	if !known {
		l.accounts[key.flow] = &account{flow: key.flow}
		l.rota = append(l.rota, l.accounts[key.flow])
	}
	s := reuse(&l.spare)
	l.lastID++
	first.blocks = s.blocks
	*s = series{history: first, key: key, id: l.lastID, account: l.accounts[key.flow], lastSeen: l.clock, gap: gap}
	l.series[key] = s
	s.account.series = append(s.account.series, s)
	if gap == 0 {
		l.untried += need
	}
	l.book(s.account, need)
	s.add(data, 1)
	h.series, h.keep = s.id, 1
	return s
}

// extend adds data to s, which would like to hold want blocks, and says so in h.
func (l *ledger) extend(s *series, data []byte, want int, h *header) {
	l.sweep(s.account, s.account, h)
	keep := min(want, s.depth()+1)
	if l.clock < l.ceilingUntil {
		keep = min(keep, l.ceiling)
	}
	if keep > s.depth() && !l.makeRoom(s.account, s.footprint(keep)-s.footprint(s.depth()), h) {
		keep = s.depth()
		l.lowerCeiling(keep, s.gap)
	}
	l.book(s.account, s.footprint(keep)-s.footprint(s.depth()))
	s.add(data, keep)
	h.series, h.keep = s.id, keep
}

// lowerCeiling shares space out more evenly after a series of this depth and gap found none.
func (l *ledger) lowerCeiling(depth int, gap int64) {
	if l.clock >= l.ceilingUntil || depth+2 <= l.ceiling {
		l.ceiling, l.ceilingUntil = depth+2, l.clock+min(2*gap, longestPatience)
	}
}

// makeRoom reports whether a may grow by need, dropping other flows' idle series if it must.
func (l *ledger) makeRoom(a *account, need int, h *header) bool {
	for range 2 * maxDrops {
		if l.charged+a.surcharge(need) > DecoderHistory {
			return false
		}
		if l.held+need <= EncoderHistory {
			return true
		}
		l.sweepNext(a, h)
	}
	return false
}

func (l *ledger) sweepNext(sender *account, h *header) {
	if len(l.rota) > 0 {
		l.turn = (l.turn + 1) % len(l.rota)
		l.sweep(l.rota[l.turn], sender, h)
	}
}

const longestPatience = 8 * EncoderHistory

// idle reports whether s has missed enough turns to be given up.
func (s *series) idle(clock int64) bool {
	if s.gap == 0 {
		return clock-s.lastSeen > EncoderHistory
	}
	return clock-s.lastSeen > min(3*s.gap+4*MaxBlock, longestPatience)
}

// sweep looks at a's next few series and drops the idle ones, with word in a block of sender's.
func (l *ledger) sweep(a, sender *account, h *header) {
	for range 3 {
		if len(a.series) == 0 || h.nDrops == maxDrops {
			return
		}
		a.turn = (a.turn + 1) % len(a.series)
		s := a.series[a.turn]
		if !s.idle(l.clock) {
			continue
		}
		h.drops[h.nDrops] = drop{series: s.id, blocks: s.joined}
		h.nDrops++
		freed := s.footprint(s.depth())
		if a != sender {
			a.owed[0] += freed
		}
		if s.gap == 0 {
			l.untried -= freed
		}
		l.book(a, -freed)
		last := len(a.series) - 1
		a.series[a.turn], a.series[last] = a.series[last], nil
		a.series = a.series[:last]
		delete(l.series, s.key)
		s.trim(0)
		retire(&l.spare, s)
	}
}

func (l *ledger) book(a *account, change int) {
	l.held += change
	a.held += change
	l.charged -= a.charge()
	a.peak[0] = max(a.peak[0], a.exposure())
	l.charged += a.charge()
}

// sent counts bytes that went to the link, and ends the epoch when it is due.
func (l *ledger) sent(n int) {
	if l.epochSent += n; l.epochSent < ReorderWindow {
		return
	}
	l.epochSent, l.charged = 0, 0
	l.rota = slices.DeleteFunc(l.rota, func(a *account) bool {
		a.owed = [2]int{0, a.owed[0]}
		a.peak = [2]int{a.exposure(), a.peak[0]}
		l.charged += a.charge()
		if a.charge() == 0 {
			delete(l.accounts, a.flow)
		}
		return a.charge() == 0
	})
}
