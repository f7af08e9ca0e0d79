package relay

import (
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/relay/codec"
)

// A Record is what a link carries.
type Record struct {
	Flow   uint64 // numerically close flows take fewer bytes to name
	Header []byte // at most MaxHeader bytes, never compressed
	Data   []byte // at most MaxData bytes

	// Elem and Hint guide compression; see [codec.Block].
	Elem int
	Hint uint32

	Meter Meter // optional
}

// A Meter learns when records have left the link's queue, which is how a caller
// bounds that queue. Sent runs on the link's goroutine and must not block.
type Meter interface {
	// Sent reports one record's bytes of data, and all that it takes on a lane.
	Sent(dataBytes, wireBytes int)
}

// A Handler takes the records of one channel. A link calls one handler at a time,
// so one that blocks holds up them all. The slices are valid until it returns.
type Handler func(flow uint64, header, data []byte)

// Handle gives h the records that arrive on a channel, in place of any earlier
// handler. Records for a channel without a handler are dropped; a nil h makes it so,
// and frees the channel's compression history. Handle may be called from a handler.
func (l *Link) Handle(channel uint32, h Handler) { l.receiver.handle(channel, h) }

// A Channel sends records to one handler at the other end. Each has a compression
// history of its own, so nothing of one channel's data shows in another's sizes.
type Channel struct {
	link   *Link
	id     uint32
	closed atomic.Bool

	// Touched by the link's sender alone.
	encoder *codec.Encoder
	flows   map[uint64]*flow
	sweepAt int // the number of flows at which idle ones are forgotten
}

// Channel returns the sending end of a channel. Call it once for each id.
func (l *Link) Channel(id uint32) *Channel {
	return &Channel{link: l, id: id, flows: map[uint64]*flow{}}
}

// Send queues a copy of r and returns at once. It panics if r is over the limits.
func (c *Channel) Send(r Record) {
	if len(r.Header) > MaxHeader || len(r.Data) > MaxData {
		panic("relay: record too large")
	}
	q := queuedRecords.Get().(*queuedRecord)
	q.channel, q.flow, q.elem, q.hint, q.meter = c, r.Flow, r.Elem, r.Hint, r.Meter
	q.headerSize = copy(q.header[:], r.Header)
	q.data, q.dataBytes = copyToBuffer(r.Data), len(r.Data)
	c.link.inbox.post(func(m *mail) { m.records = append(m.records, q) })
}

// Close drops the records that have not yet left, and any sent later.
func (c *Channel) Close() { c.closed.Store(true) }

// A queuedRecord is a record on its way into pieces.
type queuedRecord struct {
	channel    *Channel
	flow       uint64
	elem       int
	hint       uint32
	meter      Meter
	header     [MaxHeader]byte
	headerSize int
	data       *buffer
	next       *queuedRecord // in its flow

	encoded              bool
	taken                int // bytes of data already in pieces
	dataBytes, wireBytes int
}

var queuedRecords = sync.Pool{New: func() any { return new(queuedRecord) }}

func (q *queuedRecord) release() {
	q.data.release()
	*q = queuedRecord{}
	queuedRecords.Put(q)
}

// left is the most that the rest of q takes in a piece.
func (q *queuedRecord) left() int {
	return maxFragmentOverhead + q.headerSize + len(q.data.bytes) - q.taken
}
