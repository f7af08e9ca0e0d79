package relay

import (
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
	// Sent reports some records, their bytes of data, and all that they take on a lane.
	Sent(records, dataBytes, wireBytes int)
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
	p := posted{channel: c, flow: r.Flow, meter: r.Meter, headerSize: len(r.Header), dataSize: len(r.Data)}
	inline := r.Data
	if len(r.Data) >= codec.MinBlock {
		p.large, p.elem, p.hint, inline = copyToBuffer(r.Data), r.Elem, r.Hint, nil
	}
	c.link.inbox.post(func(m *mail) {
		m.records = append(m.records, p)
		m.bytes = append(append(m.bytes, r.Header...), inline...)
	})
}

// Close drops the records that have not yet left, and any sent later.
func (c *Channel) Close() { c.closed.Store(true) }

// A posted is a record in the mail. Its header is in the mail's bytes, and so is
// its data unless that is large.
type posted struct {
	channel              *Channel
	flow                 uint64
	meter                Meter
	headerSize, dataSize int
	large                *buffer
	elem                 int
	hint                 uint32
}
