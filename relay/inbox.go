package relay

import (
	"sync"
	"sync/atomic"
)

// mail is all that other goroutines have for the sender, which alone touches
// the state of sending.
type mail struct {
	records      []posted
	bytes        []byte
	opened, lost []*lane
	acked        ack // what the other end has received
	received     ack // what this end has, and is yet to acknowledge
	receivedSize int
}

func (m *mail) reset() {
	clear(m.records)
	*m = mail{
		records:  m.records[:0],
		bytes:    m.bytes[:0],
		acked:    ack{arrivals: m.acked.arrivals[:0]},
		received: ack{arrivals: m.received.arrivals[:0]},
	}
}

type inbox struct {
	mu     sync.Mutex
	mail   mail
	closed bool
	// ackArmed says that the sender will wake by itself to acknowledge, so arrivals need not wake it.
	ackArmed atomic.Bool
	wake     chan struct{}
}

// post has add change the mail, and wakes the sender.
func (b *inbox) post(add func(*mail)) {
	b.mu.Lock()
	if !b.closed {
		add(&b.mail)
	}
	b.mu.Unlock()
	signal(b.wake)
}

// arrived posts the arrival of a piece.
func (b *inbox) arrived(a arrival, size int, floor uint64) {
	b.mu.Lock()
	m := &b.mail
	m.received.floor = max(m.received.floor, floor)
	m.received.arrivals = append(m.received.arrivals, a)
	m.receivedSize += size
	urgent := m.receivedSize >= ackAfterBytes
	b.mu.Unlock()
	if urgent || !b.ackArmed.Load() {
		signal(b.wake)
	}
}

// collect exchanges the mail for m, which has been dealt with.
func (b *inbox) collect(m *mail) {
	m.reset()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mail, *m = *m, b.mail
}

// close drops what has been posted and all that will be.
func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mail, b.closed = mail{}, true
}
