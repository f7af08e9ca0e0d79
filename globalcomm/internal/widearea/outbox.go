package widearea

import (
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// The pump lets only this much gather ahead of the socket, so that a small
// message, or the first chunk for another site, never waits behind a long body.
const pumpBacklog = 2 * wire.MaxChunk

// An outbox holds a process's sends to other sites.
type outbox struct {
	link *Link

	mu       sync.Mutex // held while copying, which is how stop waits for copies
	pumpable sync.Cond  // there is a new body, or new room for one
	sites    []siteQueue
	turn     int                          // the site that the pump served last
	offered  map[uint64]*outgoing         // awaiting Go or Pull
	offerOf  map[*message.Transfer]uint64 // the same, for recalls
	lastID   uint64
	full     map[int32]uint64   // ranks out of credit, and the last ID from before that
	newest   map[pair]*outgoing // the last body in line between two ranks
	stopped  bool
}

type pair struct{ from, to int32 }

type siteQueue struct {
	smallRoom, bodyRoom int64
	envelopes           line // waiting for small room
	bodies              line // the oldest body of each pair, taking turns
}

// An outgoing is a send that could not leave at once.
type outgoing struct {
	*message.Transfer
	id       uint64
	bodyKind wire.Kind
	sent     int
	follower *outgoing // the pair's next body
	next     *outgoing // in a line
}

var outgoings message.Pool[outgoing]

func newOutgoing(t *message.Transfer) *outgoing {
	g := outgoings.Get()
	g.Transfer = t
	return g
}

// A line is a first-in, first-out queue.
type line struct{ head, tail *outgoing }

func (l *line) push(g *outgoing) {
	if l.head == nil {
		l.head = g
	} else {
		l.tail.next = g
	}
	l.tail = g
}

func (l *line) pop() *outgoing {
	g := l.head
	l.head, g.next = g.next, nil
	return g
}

// remove takes out the send of t, and returns it if it was there.
func (l *line) remove(t *message.Transfer) *outgoing {
	var before *outgoing
	for link := &l.head; *link != nil; before, link = *link, &(*link).next {
		if g := *link; g.Transfer == t {
			if *link = g.next; l.tail == g {
				l.tail = before
			}
			return g
		}
	}
	return nil
}

func (o *outbox) init(l *Link) {
	o.link, o.pumpable.L = l, &o.mu
	o.offered, o.full, o.newest = map[uint64]*outgoing{}, map[int32]uint64{}, map[pair]*outgoing{}
	o.offerOf = map[*message.Transfer]uint64{}
	o.sites = make([]siteQueue, len(l.Welcome.Job.Sites))
	for i := range o.sites {
		o.sites[i] = siteQueue{smallRoom: l.Welcome.Window, bodyRoom: l.Welcome.Window}
	}
}

func (o *outbox) stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopped = true
	o.pumpable.Signal()
}

func (o *outbox) send(t *message.Transfer) {
	site := &o.sites[o.link.siteOf(int(t.To))]
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.stopped && (site.envelopes.head != nil || !o.sendEnvelope(site, t)) {
		site.envelopes.push(newOutgoing(t))
	}
}

// sendEnvelope sends t whole or offers it, and reports whether there was room to.
func (o *outbox) sendEnvelope(site *siteQueue, t *message.Transfer) bool {
	f := envelopeFrame(wire.KindOffer, t)
	if _, full := o.full[t.To]; t.Mode == message.Synchronous {
		f.Kind = wire.KindSyncOffer
	} else if !full && t.Size <= wire.MaxSmall {
		f.Kind, f.Payload, f.Elem, f.Hint = wire.KindMessage, t.Data, t.Elem, t.Hint
	}
	if !take(&site.smallRoom, f.Payload) {
		return false
	}
	if f.Kind == wire.KindMessage {
		o.link.conn.Send(&f)
		t.Owner.Finished()
		return true
	}
	o.lastID++
	g := newOutgoing(t)
	g.id, f.ID = o.lastID, o.lastID
	o.offered[g.id], o.offerOf[t] = g, g.id
	o.link.conn.Send(&f)
	return true
}

func (o *outbox) recall(t *message.Transfer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if id, offered := o.offerOf[t]; offered {
		o.link.conn.Send(&wire.Frame{Kind: wire.KindRecall, Src: int(t.Source), Dst: int(t.To), ID: id})
	} else if g := o.sites[o.link.siteOf(int(t.To))].envelopes.remove(t); g != nil {
		g.finishRecalled()
	}
}

func (g *outgoing) finishRecalled() {
	g.Recalled = true
	g.Owner.Finished()
	outgoings.Put(g)
}

// take spends the room that a frame with payload needs, if there is enough.
func take(room *int64, payload []byte) bool {
	cost := wire.Cost(int64(len(payload)))
	if cost > *room {
		return false
	}
	*room -= cost
	return true
}

// handle takes a frame about sends to the given site.
func (o *outbox) handle(f *wire.Frame, siteIndex int) error {
	site := &o.sites[siteIndex]
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stopped {
		return nil
	}
	switch f.Kind {
	case wire.KindSmallRoom:
		site.smallRoom += f.Size
		for site.envelopes.head != nil && o.sendEnvelope(site, site.envelopes.head.Transfer) {
			outgoings.Put(site.envelopes.pop())
		}
	case wire.KindBodyRoom:
		site.bodyRoom += f.Size
		o.pumpable.Signal()
	case wire.KindFull:
		if _, full := o.full[int32(f.Src)]; !full {
			o.full[int32(f.Src)] = o.lastID
		}
	default:
		return o.answered(f, site)
	}
	return nil
}

// answered acts on the answer to an offer.
func (o *outbox) answered(f *wire.Frame, site *siteQueue) error {
	g := o.offered[f.ID]
	if g == nil || int(g.To) != f.Src || int(g.Source) != f.Dst {
		return unexpected(f)
	}
	delete(o.offered, f.ID)
	delete(o.offerOf, g.Transfer)
	if f.Kind == wire.KindRecalled {
		g.finishRecalled()
		return nil
	}
	g.bodyKind = wire.KindLateBody
	if f.Kind == wire.KindGo {
		g.bodyKind = wire.KindBody
		if g.id > o.full[g.To] {
			delete(o.full, g.To)
		}
	}
	ranks := pair{g.Source, g.To}
	if ahead := o.newest[ranks]; ahead != nil {
		ahead.follower = g
	} else {
		site.bodies.push(g)
	}
	o.newest[ranks] = g
	o.pumpable.Signal()
	return nil
}

// pump sends bodies until the outbox stops.
func (o *outbox) pump() {
	for stopped := false; !stopped; {
		o.link.conn.WaitBelow(pumpBacklog)
		o.mu.Lock()
		for !o.stopped && !o.serveNextSite() {
			o.pumpable.Wait()
		}
		stopped = o.stopped
		o.mu.Unlock()
	}
}

// serveNextSite sends one chunk to the next site that has a body and room for it.
func (o *outbox) serveNextSite() bool {
	for range o.sites {
		o.turn = (o.turn + 1) % len(o.sites)
		if site := &o.sites[o.turn]; site.bodies.head != nil && o.sendChunk(site) {
			return true
		}
	}
	return false
}

func (o *outbox) sendChunk(site *siteQueue) bool {
	g := site.bodies.head
	chunk := g.Data[g.sent:min(g.sent+wire.MaxChunk, g.Size)]
	if !take(&site.bodyRoom, chunk) {
		return false
	}
	o.link.conn.Send(&wire.Frame{
		Kind: g.bodyKind, Src: int(g.Source), Dst: int(g.To), ID: g.id,
		Payload: chunk, Elem: g.Elem, Hint: message.Mix(g.Hint, uint64(g.sent)),
	})
	g.sent += len(chunk)
	site.bodies.pop()
	switch {
	case g.sent < g.Size:
		site.bodies.push(g)
		return true
	case g.follower != nil:
		site.bodies.push(g.follower)
	default:
		delete(o.newest, pair{g.Source, g.To})
	}
	g.Owner.Finished()
	outgoings.Put(g)
	return true
}
