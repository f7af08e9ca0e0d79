package insite

import (
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

const (
	// EagerLimit is how many bytes a rank holds for receives that it has not
	// yet posted. Beyond it, senders wait and the receiver copies from their buffers.
	EagerLimit = 8 << 20
	// letterCost is charged for each message's bookkeeping.
	letterCost = 256
	// frugalLimit is the largest Frugal message that is worth copying twice.
	frugalLimit = 8 << 10
)

// Memory is the Transport between goroutines of one process. Whichever of the
// sender and the receiver comes second copies the data.
type Memory struct {
	first int32
	boxes []mailbox
}

// NewMemory returns a transport for count ranks, from the global rank first on.
func NewMemory(first, count int) *Memory {
	return &Memory{first: int32(first), boxes: make([]mailbox, count)}
}

// Attach implements Transport.
func (m *Memory) Attach(rank int32) (Endpoint, Bell) {
	b := &m.boxes[rank-m.first]
	b.site = m
	return b, &b.bell
}

// NewBlock implements Transport.
func (m *Memory) NewBlock(size int) *message.Block { return message.NewBlock(size) }

// Stop implements Transport.
func (m *Memory) Stop() {
	for i := range m.boxes {
		b := &m.boxes[i]
		b.mu.Lock()
		b.stopped = true
		b.mu.Unlock()
	}
}

type mailbox struct {
	site *Memory
	bell bell

	mu               sync.Mutex // held while copying, which is how Stop waits for copies
	posted           message.Queue[*message.Transfer]
	letters          message.Queue[*letter]
	held             int // what the copied letters cost
	retired, stopped bool
}

// A letter is a message that no receive has matched yet.
// It has either a copy of the data or a sender that waits.
type letter struct {
	message.Envelope
	entry  message.Entry[*letter]
	copied *message.Block
	sender *message.Transfer
}

var letters message.Pool[letter]

func (b *mailbox) Send(t *message.Transfer) error { return b.site.boxes[t.To-b.site.first].accept(t) }

func (b *mailbox) accept(t *message.Transfer) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return nil
	}
	if e := b.posted.ReceiveFor(t.Key); e != nil {
		b.posted.Remove(e)
		copy(e.Value.Data, t.Data)
		e.Value.Received(t.Envelope)
		t.Owner.Finished()
		return nil
	}
	eager := b.held+t.Size+letterCost <= EagerLimit &&
		(t.Mode == message.Standard || t.Mode == message.Frugal && t.Size <= frugalLimit)
	if b.retired && !eager {
		return message.Unreceived(t.Envelope, t.To)
	}
	l := letters.Get()
	l.Envelope = t.Envelope
	b.letters.Push(&l.entry, l.Key, l)
	if eager {
		l.copied = message.CopyBlock(t.Data)
		b.held += t.Size + letterCost
		t.Owner.Finished()
	} else {
		l.sender = t
	}
	if !l.Collective() {
		b.bell.Ring()
	}
	return nil
}

func (b *mailbox) Recv(t *message.Transfer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return
	}
	e := b.letters.MessageFor(t.Key)
	if e == nil {
		b.posted.Push(&t.Near, t.Key, t)
		return
	}
	b.letters.Remove(e)
	l := e.Value
	if l.sender != nil {
		copy(t.Data, l.sender.Data)
		l.sender.Owner.Finished()
	} else {
		copy(t.Data, l.copied.Data)
		l.copied.Release()
		b.held -= l.Size + letterCost
	}
	t.Received(l.Envelope)
	letters.Put(l)
}

func (b *mailbox) Cancel(t *message.Transfer) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.posted.Remove(&t.Near)
}

func (b *mailbox) Probe(pattern message.Key) (message.Envelope, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.letters.MessageFor(pattern); e != nil {
		return e.Value.Envelope, true
	}
	return message.Envelope{}, false
}

func (b *mailbox) Poll() {}

func (b *mailbox) Retire() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.retired = true
	for e := b.letters.First(); e != nil; e = b.letters.First() {
		if l := e.Value; l.sender != nil {
			return message.Unreceived(l.Envelope, l.sender.To)
		}
		b.letters.Remove(e)
	}
	b.held = 0
	return nil
}
