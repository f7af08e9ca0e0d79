package insite

import (
	"context"
	"net"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// A stream is a connection to another process. It takes sends before it is connected.
// Two goroutines serve it, and large data moves between the socket and the ranks' own buffers.
type stream struct {
	node *Node
	peer int32
	used bool // a frame has come; the reader's

	mu     sync.Mutex // taken after the mailbox's
	wake   chan struct{}
	socket *socket // set while no goroutine is writing
	queued []byte  // frames, which go ahead of the bodies
	bodies []body  // pulled, and taking turns

	// At the sender's end.
	credit  int
	lastID  uint64
	offered map[uint64]*message.Transfer

	// At the receiver's.
	lent   int // credit that the peer has used
	owed   int // of that, what it is due to get back
	pulled map[uint64]*body
}

// A body is the data of an offered message, on its way from a send or into a receive.
type body struct {
	*message.Transfer
	id    uint64
	moved int
}

func (n *Node) newStream(peer int32) *stream {
	return &stream{
		node: n, peer: peer, wake: make(chan struct{}, 1), credit: n.credit,
		offered: map[uint64]*message.Transfer{}, pulled: map[uint64]*body{},
	}
}

func (s *stream) send(t *message.Transfer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.Mode != message.Synchronous && t.Size <= maxSmall && cost(t.Envelope) <= s.credit {
		s.credit -= cost(t.Envelope)
		s.post(&header{kind: messageFrame, Envelope: t.Envelope}, t.Data)
		t.Owner.Finished()
		return
	}
	s.lastID++
	s.offered[s.lastID] = t
	s.post(&header{kind: offerFrame, Envelope: t.Envelope, mode: t.Mode, id: s.lastID}, nil)
}

// pull asks for an offered message, and has it land in t.
func (s *stream) pull(id uint64, e message.Envelope, t *message.Transfer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.Envelope = e
	s.pulled[id] = &body{Transfer: t}
	s.post(&header{kind: pullFrame, id: id}, nil)
}

// repay gives back the credit that a message took.
func (s *stream) repay(e message.Envelope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owed += cost(e); s.owed >= s.node.credit/2 {
		s.post(&header{kind: creditFrame, Envelope: message.Envelope{Size: s.owed}}, nil)
		s.lent, s.owed = s.lent-s.owed, 0
	}
}

// post sends a frame without waiting. It wakes the writer only for what the socket cannot take now.
func (s *stream) post(h *header, data []byte) {
	s.queued = append(h.append(s.queued), data...)
	if s.socket != nil {
		s.queued = s.queued[:copy(s.queued, s.queued[s.socket.writing.try(s.queued):])]
	}
	if len(s.queued) > 0 {
		s.wakeWriter()
	}
}

func (s *stream) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// write sends what is queued and pulled, until ctx ends or the connection breaks, which the reader reports.
func (s *stream) write(ctx context.Context, conn *socket) {
	var b batch
	for {
		if !s.fill(&b, conn) {
			select {
			case <-s.wake:
				continue
			case <-ctx.Done():
				return
			}
		}
		b.unwritten = b.parts
		if _, err := b.unwritten.WriteTo(conn.Conn); err != nil {
			return
		}
		for _, t := range b.finished {
			t.Owner.Finished()
		}
		clear(b.finished)
	}
}

// batchBodies bounds the chunks in a batch.
const batchBodies = 64

// A batch is what leaves in one write.
type batch struct {
	frames           []byte
	headers          [batchBodies][headerSize]byte
	parts, unwritten net.Buffers
	finished         []*message.Transfer // by this batch
}

// fill makes the next batch. If there is nothing to send, it hands conn over to post and returns false.
func (s *stream) fill(b *batch, conn *socket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queued) == 0 && len(s.bodies) == 0 {
		s.socket = conn
		return false
	}
	s.socket = nil
	b.frames, s.queued = s.queued, b.frames[:0]
	b.parts, b.finished = append(b.parts[:0], b.frames), b.finished[:0]
	for i, size := 0, 0; i < batchBodies && size < maxChunk && len(s.bodies) > 0; i++ {
		next := s.bodies[0]
		s.bodies[0], s.bodies = body{}, s.bodies[1:]
		chunk := next.Data[next.moved:min(next.moved+maxChunk, next.Size)]
		h := header{kind: bodyFrame, id: next.id, Envelope: message.Envelope{Size: len(chunk)}}
		b.parts = append(b.parts, h.append(b.headers[i][:0]), chunk)
		size += len(chunk)
		if next.moved += len(chunk); next.moved < next.Size {
			s.bodies = append(s.bodies, next)
		} else {
			b.finished = append(b.finished, next.Transfer)
		}
	}
	return true
}
