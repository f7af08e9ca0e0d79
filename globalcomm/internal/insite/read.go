package insite

import (
	"bufio"
	"io"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// readBufferSize suits a burst of small messages. Larger data bypasses the buffer.
const readBufferSize = 16 << 10

// read takes frames until the connection breaks or one of them ends the job.
func (s *stream) read(conn *socket) error {
	in := bufio.NewReaderSize(conn, readBufferSize)
	raw := make([]byte, headerSize)
	for {
		conn.spin = frameSpin
		if _, err := io.ReadFull(in, raw); err != nil {
			return err
		}
		conn.spin, s.used = dataSpin, true
		h, err := parseHeader(raw, s.peer)
		if err != nil {
			return fatalError{err}
		}
		switch h.kind {
		case messageFrame:
			err = s.readMessage(in, &h)
		case offerFrame:
			err = s.node.offer(s, &h)
		case bodyFrame:
			err = s.readBody(in, &h)
		default:
			err = s.answered(&h)
		}
		if err != nil {
			return err
		}
	}
}

// A fatalError is a fault in what a connection carries, and not its loss.
type fatalError struct{ error }

// readInto reads size bytes, and drops those that buf has no space for.
func readInto(in *bufio.Reader, buf []byte, size int) error {
	n, err := io.ReadFull(in, buf[:min(size, len(buf))])
	if err == nil && n < size {
		_, err = in.Discard(size - n)
	}
	return err
}

func (s *stream) readMessage(in *bufio.Reader, h *header) error {
	s.mu.Lock()
	s.lent += cost(h.Envelope)
	overdrawn := s.lent > s.node.credit
	s.mu.Unlock()
	if overdrawn {
		return fatalError{h.malformed()}
	}

	b := &s.node.mailbox
	b.mu.Lock()
	t := b.takeReceive(h.Key)
	b.mu.Unlock()
	if t == nil {
		data := message.NewBlock(h.Size)
		err := readInto(in, data.Data, h.Size)
		if err == nil {
			b.arrive(s, h.Envelope, data)
		}
		return err
	}
	err := readInto(in, t.Data, h.Size)
	if err == nil {
		t.Received(h.Envelope)
		s.repay(h.Envelope)
	}
	return err
}

// arrive takes a message that came on credit.
func (b *mailbox) arrive(from *stream, e message.Envelope, data *message.Block) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.file(e)
	l.from, l.copied = from, data
	if t := b.takeReceive(e.Key); t != nil { // posted while the data was being read
		b.letters.Remove(&l.entry)
		b.deliver(l, t)
	}
}

// offer takes a message whose data is still with its sender.
func (b *mailbox) offer(from *stream, h *header) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if h.id == 0 {
		return fatalError{h.malformed()}
	}
	if t := b.takeReceive(h.Key); t != nil {
		from.pull(h.id, h.Envelope, t)
		return nil
	}
	hold := b.mayHold(h.Envelope, h.mode)
	if b.retired && !hold {
		return fatalError{message.Unreceived(h.Envelope, from.node.rank)}
	}
	l := b.file(h.Envelope)
	l.from, l.offer = from, h.id
	if hold {
		b.held += cost(h.Envelope)
		l.copied, l.fetch = message.NewBlock(h.Size), &prefetch{box: b, letter: l}
		l.fetch.Data, l.fetch.Owner = l.copied.Data, l.fetch
		from.pull(h.id, h.Envelope, &l.fetch.Transfer)
	}
	return nil
}

// A prefetch is the mailbox's own receive, which fills a letter's copy.
type prefetch struct {
	message.Transfer
	box     *mailbox
	letter  *letter
	receive *message.Transfer // the rank's, if it has matched the letter meanwhile
}

func (p *prefetch) Finished() {
	p.box.mu.Lock()
	defer p.box.mu.Unlock()
	if p.letter.fetch = nil; p.receive != nil {
		p.box.deliver(p.letter, p.receive)
	}
}

func (s *stream) readBody(in *bufio.Reader, h *header) error {
	s.mu.Lock()
	b := s.pulled[h.id]
	if b != nil && b.moved+h.Size == b.Size {
		delete(s.pulled, h.id)
	}
	s.mu.Unlock()
	if b == nil || b.moved+h.Size > b.Size {
		return fatalError{h.malformed()}
	}
	if err := readInto(in, b.Data[min(b.moved, len(b.Data)):], h.Size); err != nil {
		return err
	}
	if b.moved += h.Size; b.moved == b.Size {
		b.Owner.Finished()
	}
	return nil
}

// answered takes a pull or a credit frame.
func (s *stream) answered(h *header) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.kind == creditFrame {
		s.credit += h.Size
		return nil
	}
	t := s.offered[h.id]
	if t == nil {
		return fatalError{h.malformed()}
	}
	delete(s.offered, h.id)
	s.bodies = append(s.bodies, body{Transfer: t, id: h.id})
	s.wakeWriter()
	return nil
}
