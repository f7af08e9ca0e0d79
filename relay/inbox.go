package relay

import "sync"

// mail is all that other goroutines have for the sender, which alone touches
// the state of sending.
type mail struct {
	records      []*queuedRecord
	opened, lost []*lane
	acked        ack // what the other end has received
	received     ack // what this end has, and is yet to acknowledge
	receivedSize int
}

func (m *mail) reset() {
	clear(m.records)
	*m = mail{
		records:  m.records[:0],
		acked:    ack{arrivals: m.acked.arrivals[:0]},
		received: ack{arrivals: m.received.arrivals[:0]},
	}
}

type inbox struct {
	mu     sync.Mutex
	mail   mail
	closed bool
	wake   chan struct{}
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
