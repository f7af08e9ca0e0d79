package insite

import (
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

const (
	// EagerLimit is how many bytes a rank holds for receives that it has not
	// yet posted. Beyond it, senders wait and the data stays in their buffers.
	EagerLimit = 8 << 20
	// letterCost is charged for each message's bookkeeping.
	letterCost = 256
	// frugalLimit is the largest Frugal message that is worth copying twice.
	frugalLimit = 8 << 10
)

// A mailbox matches one rank's receives with the messages from its site. It is all of an Endpoint but Send.
type mailbox struct {
	bell bell

	mu               sync.Mutex // held while copying, which is how stop waits for copies
	posted           message.Queue[*message.Transfer]
	letters          message.Queue[*letter]
	held             int // what the copied letters cost, but for those that came on credit
	retired, stopped bool
}

// A letter is a message that no receive has matched yet.
// It has either a copy of the data or a sender that waits.
type letter struct {
	message.Envelope
	entry  message.Entry[*letter]
	copied *message.Block
	sender *message.Transfer // in this process

	// For a message from another process.
	from  *stream
	offer uint64    // the sender's number for it, or 0 if it came on credit
	fetch *prefetch // set while the copy is incomplete
}

var letters message.Pool[letter]

func cost(e message.Envelope) int { return e.Size + letterCost }

// mayHold reports whether a message's sender need not wait for the receive.
func (b *mailbox) mayHold(e message.Envelope, mode message.Mode) bool {
	return b.held+cost(e) <= EagerLimit && (mode == message.Standard || mode == message.Frugal && e.Size <= frugalLimit)
}

// takeReceive withdraws and returns the oldest posted receive that accepts a message, if there is one.
func (b *mailbox) takeReceive(key message.Key) *message.Transfer {
	e := b.posted.ReceiveFor(key)
	if e == nil {
		return nil
	}
	b.posted.Remove(e)
	return e.Value
}

// file returns a new letter at the back of the queue.
func (b *mailbox) file(e message.Envelope) *letter {
	l := letters.Get()
	l.Envelope = e
	b.letters.Push(&l.entry, l.Key, l)
	if !l.Collective() {
		b.bell.Ring()
	}
	return l
}

// accept takes a send from this process.
func (b *mailbox) accept(t *message.Transfer) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return nil
	}
	if receive := b.takeReceive(t.Key); receive != nil {
		copy(receive.Data, t.Data)
		receive.Received(t.Envelope)
		t.Owner.Finished()
		return nil
	}
	switch {
	case b.mayHold(t.Envelope, t.Mode):
		b.file(t.Envelope).copied = message.CopyBlock(t.Data)
		b.held += cost(t.Envelope)
		t.Owner.Finished()
	case b.retired:
		return message.Unreceived(t.Envelope, t.To)
	default:
		b.file(t.Envelope).sender = t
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
	b.deliver(e.Value, t)
}

// deliver gives a letter that has left the queue to its receive.
func (b *mailbox) deliver(l *letter, t *message.Transfer) {
	switch {
	case l.fetch != nil:
		l.fetch.receive = t
		return
	case l.sender != nil:
		copy(t.Data, l.sender.Data)
		l.sender.Owner.Finished()
		t.Received(l.Envelope)
	case l.copied == nil:
		l.from.pull(l.offer, l.Envelope, t)
	default:
		copy(t.Data, l.copied.Data)
		l.copied.Release()
		t.Received(l.Envelope)
		if l.from != nil && l.offer == 0 {
			l.from.repay(l.Envelope)
		} else {
			b.held -= cost(l.Envelope)
		}
	}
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
		} else if l.copied == nil {
			return message.Unreceived(l.Envelope, l.from.node.rank)
		}
		b.letters.Remove(e)
	}
	b.held = 0
	return nil
}

func (b *mailbox) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
}
