package relay

import (
	"encoding/binary"
	"maps"

	"github.com/farspan-hpc/farspan/relay/codec"
)

const (
	// smallRecord is the most that a record may take and still count as small.
	smallRecord = 1150
	// minFragment is the least data that is worth cutting off to fill a piece.
	minFragment = 256
)

// A flow is the sender's state for one flow.
type flow struct {
	head, tail *queuedRecord
	lastPiece  uint64 // holds its latest fragment; pieces are numbered from 1
}

// A queue holds the records that wait for the path, and makes pieces of them.
//
// Every flow with records waits in one of two lines. A flow that wakes with a small
// record joins the fresh line, which is served first; whatever it cannot put into
// one piece sends it to the back of the backlog, where flows take turns piece by piece.
type queue struct {
	fresh, backlog deque[*flow]
	compress       bool
	piece          *buffer // being cut
}

func (q *queue) empty() bool { return q.fresh.size == 0 && q.backlog.size == 0 }

// add queues r. Every piece below floor has been acknowledged.
func (q *queue) add(r *queuedRecord, floor uint64) {
	c := r.channel
	f := c.flows[r.flow]
	if f == nil {
		if len(c.flows) >= c.sweepAt {
			maps.DeleteFunc(c.flows, func(_ uint64, f *flow) bool { return f.head == nil && f.lastPiece < floor })
			c.sweepAt = 2*len(c.flows) + 1<<14
		}
		f = new(flow)
		c.flows[r.flow] = f
	}
	if f.head != nil {
		f.tail.next, f.tail = r, r
		return
	}
	f.head, f.tail = r, r
	if r.left() <= smallRecord {
		q.fresh.push(f)
	} else {
		q.backlog.push(f)
	}
}

// A pieceSpec says what piece to make.
type pieceSpec struct {
	number, floor uint64
	limit         int     // bytes; at least minPiece
	fresh         bool    // which line to serve
	linkRate      float64 // for the codec
}

// cut makes a piece's frame, or returns nil if the line held nothing to send.
func (q *queue) cut(spec pieceSpec) *buffer {
	line := &q.backlog
	if spec.fresh {
		line = &q.fresh
	}
	q.piece = beginFrame(spec.limit - frameHeader)
	q.piece.bytes = binary.AppendUvarint(q.piece.bytes, spec.number)
	start := len(q.piece.bytes)
	var coder fragmentCoder
	for line.size > 0 {
		f := *line.at(0)
		progress := false
		for f.head != nil && q.cutFragment(f, &coder, spec) {
			progress = true
		}
		if f.head != nil && !progress {
			break // it keeps its place for the next piece
		}
		if line.pop(); f.head != nil {
			q.backlog.push(f)
		}
	}
	if len(q.piece.bytes) == start {
		q.piece.release()
		return nil
	}
	return endFrame(q.piece, framePiece)
}

// cutFragment moves what fits of f's first record into the piece, and reports whether anything did.
func (q *queue) cutFragment(f *flow, coder *fragmentCoder, spec pieceSpec) bool {
	r := f.head
	if r.channel.closed.Load() {
		f.head = r.next
		r.release()
		return true
	}
	room := spec.limit - len(q.piece.bytes)
	if r.left() > room && (spec.fresh || room < maxFragmentOverhead+MaxHeader+minFragment) {
		return false
	}
	if r.taken == 0 && q.compress && r.dataBytes >= codec.MinBlock {
		r.compress(spec.linkRate)
	}

	frag := fragment{
		channel: r.channel.id, flow: r.flow, encoded: r.encoded,
		header: r.header[:r.headerSize], data: r.data.bytes[r.taken:],
	}
	if f.lastPiece >= spec.floor {
		frag.after = spec.number - f.lastPiece
	}
	if over := r.left() - room; over > 0 {
		frag.more, frag.header, frag.data = true, nil, frag.data[:len(frag.data)-over]
	}
	before := len(q.piece.bytes)
	q.piece.bytes = coder.append(q.piece.bytes, &frag)
	f.lastPiece = spec.number
	r.taken += len(frag.data)
	r.wireBytes += len(q.piece.bytes) - before

	if !frag.more {
		if r.meter != nil {
			r.meter.Sent(r.dataBytes, r.wireBytes)
		}
		f.head = r.next
		r.release()
	}
	return true
}

// compress replaces q's data by its encoding, if the codec finds that worthwhile.
// Doing so only as the record leaves keeps the work in step with the link.
func (q *queuedRecord) compress(linkRate float64) {
	c := q.channel
	if c.encoder == nil {
		c.encoder = codec.NewEncoder()
	}
	scratch := newBuffer(2 * MaxData)
	defer scratch.release()
	block := codec.Block{Flow: q.flow, Hint: q.hint, Elem: q.elem, Data: q.data.bytes}
	if encoded, ok := c.encoder.Encode(scratch.bytes, block, linkRate); ok {
		q.data.release()
		q.data, q.encoded = copyToBuffer(encoded), true
	}
}
