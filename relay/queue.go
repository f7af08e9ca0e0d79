package relay

import (
	"encoding/binary"
	"maps"
)

// smallRecord is the most that a record may take and still count as small.
const smallRecord = 1150

// A queue holds the records that wait for the path, and makes pieces of them.
//
// Every flow with records waits in one of two lines. A flow that wakes with a small
// record joins the fresh line, which is served first; whatever it cannot put into
// one piece sends it to the back of the backlog, where flows take turns piece by piece.
type queue struct {
	fresh, backlog deque[*flow]
}

func (q *queue) empty() bool { return q.fresh.size == 0 && q.backlog.size == 0 }

// add queues the records of the mail. Every piece below floor has been acknowledged.
func (q *queue) add(records []posted, bytes []byte, floor uint64) {
	var f *flow
	for i := range records {
		r := &records[i]
		if i == 0 || r.flow != records[i-1].flow || r.channel != records[i-1].channel {
			f = r.channel.flowFor(r.flow, floor)
		}
		if f.head == nil && maxFragmentOverhead+r.headerSize+r.dataSize <= smallRecord {
			q.fresh.push(f)
		} else if f.head == nil {
			q.backlog.push(f)
		}
		bytes = f.append(r, bytes)
	}
}

// flowFor returns a flow's state, and now and then forgets the flows that need none.
func (c *Channel) flowFor(id, floor uint64) *flow {
	f := c.flows[id]
	if f == nil {
		if len(c.flows) >= c.sweepAt {
			maps.DeleteFunc(c.flows, func(_ uint64, f *flow) bool { return f.head == nil && f.lastPiece < floor })
			c.sweepAt = 2*len(c.flows) + 1<<14
		}
		f = &flow{channel: c, id: id}
		c.flows[id] = f
	}
	return f
}

// A pieceSpec says what piece to make.
type pieceSpec struct {
	number, floor uint64
	limit         int  // bytes; at least minPiece
	fresh         bool // which line to serve
	compress      bool
	linkRate      float64 // for the codec
}

// cut makes a piece's frame, or returns nil if the line held nothing to send.
func (q *queue) cut(spec pieceSpec) *buffer {
	line := &q.backlog
	if spec.fresh {
		line = &q.fresh
	}
	piece := beginFrame(spec.limit - frameHeader)
	piece.bytes = binary.AppendUvarint(piece.bytes, spec.number)
	start := len(piece.bytes)
	var coder fragmentCoder
	for line.size > 0 {
		f := *line.at(0)
		progress := false
		for f.head != nil && f.cut(piece, &coder, spec) {
			progress = true
		}
		if f.head != nil && !progress {
			break // it keeps its place for the next piece
		}
		if line.pop(); f.head != nil {
			q.backlog.push(f)
		}
	}
	if len(piece.bytes) == start {
		piece.release()
		return nil
	}
	return endFrame(piece, framePiece)
}
