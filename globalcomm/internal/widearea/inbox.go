package widearea

import (
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// An Inbox matches one rank's receives with messages from other sites.
//
// The reader cannot give a message to a contested receive, because only the
// rank's own callers may withdraw that receive from the site. So the message
// waits for [Inbox.Settle], and all later ones wait behind it: if the site has
// won meanwhile, the message needs the next receive, which they must not take.
type Inbox struct {
	link    *Link
	rank    int32
	arrived func()

	hasUnsettled atomic.Bool

	mu               sync.Mutex // held while copying, which is how stop waits for copies
	posted           message.Queue[*message.Transfer]
	unmatched        message.Queue[*arrival]
	usersUnmatched   int // of those, the ones that are not a collective's
	unsettled        message.Queue[*arrival]
	incomplete       map[bodyID]*arrival
	owed             []int64 // credit, by site
	retired, stopped bool
}

type bodyID struct {
	source int32
	id     uint64
}

// An arrival is a message that is not yet both matched and whole.
type arrival struct {
	message.Envelope
	entry    message.Entry[*arrival]
	id       uint64
	deferred bool
	claimed  bool
	placed   bool // no longer unsettled
	whole    bool
	got      int // bytes so far

	receive     *message.Transfer // once matched
	first, last *message.Block    // the bytes that came before the match
}

var arrivals message.Pool[arrival]

// Recv gives t the oldest message that it accepts, and reports whether there was one. If not, t is posted.
func (in *Inbox) Recv(t *message.Transfer) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stopped {
		return false
	}
	e := in.unmatched.MessageFor(t.Key)
	if e == nil {
		in.posted.Push(&t.Far, t.Key, t)
		return false
	}
	in.take(e.Value)
	in.match(e.Value, t)
	return true
}

// Cancel withdraws a receive, unless a message from another site has matched it.
func (in *Inbox) Cancel(t *message.Transfer) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.posted.Remove(&t.Far)
}

// Probe returns the message that a receive for pattern would get now.
func (in *Inbox) Probe(pattern message.Key) (message.Envelope, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if e := in.unmatched.MessageFor(pattern); e != nil {
		return e.Value.Envelope, true
	}
	return message.Envelope{}, false
}

// HasMessages reports whether any message of the user's may be waiting for a receive.
func (in *Inbox) HasMessages() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.usersUnmatched > 0 || in.unsettled.First() != nil
}

// A Claim is a message that no receive can match but the one that it is given to.
type Claim struct {
	message.Envelope
	arrival *arrival
}

// Claim is Probe, and also takes the message out of matching.
func (in *Inbox) Claim(pattern message.Key) (Claim, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	e := in.unmatched.MessageFor(pattern)
	if e == nil {
		return Claim{}, false
	}
	in.take(e.Value)
	e.Value.claimed = true
	return Claim{e.Value.Envelope, e.Value}, true
}

// RecvClaimed gives t a claimed message.
func (in *Inbox) RecvClaimed(c Claim, t *message.Transfer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.stopped {
		in.match(c.arrival, t)
	}
}

// A Rival is where contested receives are posted too.
type Rival interface {
	Cancel(t *message.Transfer) bool
}

// Settle matches, in order, the messages that wait because of a contested receive.
func (in *Inbox) Settle(rival Rival) {
	if !in.hasUnsettled.Load() {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for e := in.unsettled.First(); e != nil && !in.stopped; e = in.unsettled.First() {
		a := e.Value
		t := in.receiveFor(a.Key)
		if t != nil && t.Contested && !rival.Cancel(t) {
			in.posted.Remove(&t.Far)
			continue
		}
		in.unsettled.Remove(e)
		in.place(a, t)
	}
	in.hasUnsettled.Store(false)
}

// Retire says that the rank will post no more receives. It is an error if a sender waits for one.
func (in *Inbox) Retire() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.retired = true
	for _, a := range in.incomplete {
		if a.deferred && a.receive == nil {
			return message.Unreceived(a.Envelope, in.rank)
		}
	}
	return nil
}

func (in *Inbox) stop() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stopped = true
}

func (in *Inbox) handle(f *wire.Frame) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.stopped:
		return nil
	case f.Kind == wire.KindBody || f.Kind == wire.KindLateBody:
		return in.handleBody(f)
	case f.Kind == wire.KindRecall:
		in.handleRecall(f)
		return nil
	}
	return in.handleEnvelope(f)
}

func (in *Inbox) handleEnvelope(f *wire.Frame) error {
	e, ok := envelopeOf(f)
	if !ok {
		return unexpected(f)
	}
	t := in.receiveFor(e.Key)
	decided := in.unsettled.First() == nil && (t == nil || !t.Contested)
	if f.Kind == wire.KindMessage && decided && t != nil {
		in.posted.Remove(&t.Far)
		copy(t.Data, f.Payload)
		in.repay(e)
		t.Received(e)
		return nil
	}

	a := arrivals.Get()
	a.Envelope, a.id, a.deferred = e, f.ID, f.Kind == wire.KindDeferred
	switch id := (bodyID{e.Source, f.ID}); {
	case f.Kind == wire.KindMessage:
		a.add(f.Payload)
	case in.incomplete[id] != nil:
		return unexpected(f)
	case a.deferred && in.retired && (t == nil || !decided):
		return message.Unreceived(e, in.rank)
	case in.incomplete == nil:
		in.incomplete = map[bodyID]*arrival{id: a}
	default:
		in.incomplete[id] = a
	}
	if decided {
		in.place(a, t)
		return nil
	}
	in.unsettled.Push(&a.entry, a.Key, a)
	in.hasUnsettled.Store(true)
	in.arrived()
	return nil
}

func (in *Inbox) handleBody(f *wire.Frame) error {
	id := bodyID{int32(f.Src), f.ID}
	a := in.incomplete[id]
	if a == nil || len(f.Payload) > a.Size-a.got ||
		a.deferred != (f.Kind == wire.KindLateBody) || a.deferred && a.receive == nil {
		return unexpected(f)
	}
	a.add(f.Payload)
	if a.whole {
		delete(in.incomplete, id)
		if a.receive != nil {
			in.finish(a)
		}
	}
	return nil
}

// handleRecall forgets a deferred message, unless it is spoken for. Its sender then gets a Pull instead.
func (in *Inbox) handleRecall(f *wire.Frame) {
	id := bodyID{int32(f.Src), f.ID}
	a := in.incomplete[id]
	if a == nil || !a.deferred || a.claimed || a.receive != nil {
		return
	}
	if a.placed {
		in.take(a)
	} else {
		in.unsettled.Remove(&a.entry)
	}
	delete(in.incomplete, id)
	arrivals.Put(a)
	in.link.conn.Send(&wire.Frame{Kind: wire.KindRecalled, Src: f.Dst, Dst: f.Src, ID: f.ID})
}

func (in *Inbox) receiveFor(key message.Key) *message.Transfer {
	if e := in.posted.ReceiveFor(key); e != nil {
		return e.Value
	}
	return nil
}

// place gives a to the posted receive t, or, if t is nil, keeps it for a later one.
func (in *Inbox) place(a *arrival, t *message.Transfer) {
	if t != nil {
		in.posted.Remove(&t.Far)
		in.match(a, t)
		return
	}
	a.placed = true
	in.unmatched.Push(&a.entry, a.Key, a)
	if !a.Collective() {
		in.usersUnmatched++
		in.arrived()
	}
}

// take removes a from the unmatched.
func (in *Inbox) take(a *arrival) {
	if in.unmatched.Remove(&a.entry); !a.Collective() {
		in.usersUnmatched--
	}
}

func (in *Inbox) match(a *arrival, t *message.Transfer) {
	a.receive = t
	space := t.Data
	for b := a.first; b != nil; b = b.Next {
		space = space[copy(space, b.Data):]
	}
	a.first.Release()
	a.first, a.last = nil, nil
	switch {
	case a.whole:
		in.finish(a)
	case a.deferred:
		in.link.conn.Send(&wire.Frame{Kind: wire.KindPull, Src: int(in.rank), Dst: int(a.Source), ID: a.id})
	}
}

// add takes the next bytes of the message. What the receive has no space for is dropped.
func (a *arrival) add(data []byte) {
	switch {
	case len(data) == 0:
	case a.receive != nil:
		copy(a.receive.Data[min(a.got, len(a.receive.Data)):], data)
	case a.first == nil:
		a.first = message.CopyBlock(data)
		a.last = a.first
	default:
		a.last.Next = message.CopyBlock(data)
		a.last = a.last.Next
	}
	a.got += len(data)
	a.whole = a.got == a.Size
}

func (in *Inbox) finish(a *arrival) {
	if !a.deferred {
		in.repay(a.Envelope)
	}
	a.receive.Received(a.Envelope)
	arrivals.Put(a)
}

// repay gives back the credit that a message took.
func (in *Inbox) repay(e message.Envelope) {
	if in.owed == nil {
		in.owed = make([]int64, len(in.link.Welcome.Job.Sites))
	}
	owed := &in.owed[in.link.siteOf(int(e.Source))]
	*owed += wire.Cost(int64(e.Size))
	if *owed >= wire.CreditBatch {
		in.link.conn.Send(&wire.Frame{Kind: wire.KindCredit, Src: int(in.rank), Dst: int(e.Source), Size: *owed})
		*owed = 0
	}
}
