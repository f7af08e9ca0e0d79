package relay

import (
	"sync"

	"github.com/farspan-hpc/farspan/relay/codec"
)

const (
	// minFragment is the least data that is worth cutting off to fill a piece.
	minFragment = 256
	// maxBatch is the size from which a batch takes no more records.
	maxBatch = 15 << 10
)

// A flow is the sender's state for one flow.
type flow struct {
	channel    *Channel
	id         uint64
	head, tail *entry
	lastPiece  uint64 // holds its latest fragment; pieces are numbered from 1
}

// An entry waits in a flow. It is one large record, or a batch of records that are
// too small to compress. Those lie end to end as (header size, data size, header,
// data), since a million separate objects a second would each cost a cache miss.
type entry struct {
	next  *entry
	meter Meter
	batch bool
	data  *buffer
	taken int // bytes of data already in pieces

	// For a large record.
	header               [MaxHeader]byte
	headerSize           int
	elem                 int
	hint                 uint32
	encoded              bool
	dataBytes, wireBytes int
}

// A batch gives a record's size in one byte.
const _ = uint8(codec.MinBlock - 1)

var entries = sync.Pool{New: func() any { return new(entry) }}

// append queues r, whose bytes are at the start of mail, and returns the rest of mail.
func (f *flow) append(r *posted, mail []byte) (rest []byte) {
	if r.large != nil {
		e := f.push(entry{meter: r.meter, data: r.large, elem: r.elem, hint: r.hint, dataBytes: r.dataSize})
		e.headerSize = copy(e.header[:], mail[:r.headerSize])
		return mail[r.headerSize:]
	}
	size, e := r.headerSize+r.dataSize, f.tail
	if e == nil || !e.batch || e.meter != r.meter || len(e.data.bytes) >= maxBatch {
		e = f.push(entry{meter: r.meter, batch: true, data: newBuffer(2 + size)})
	}
	e.data = e.data.grow(2 + size)
	e.data.bytes = append(append(e.data.bytes, byte(r.headerSize), byte(r.dataSize)), mail[:size]...)
	return mail[size:]
}

func (f *flow) push(fields entry) *entry {
	e := entries.Get().(*entry)
	*e = fields
	if f.head == nil {
		f.head = e
	} else {
		f.tail.next = e
	}
	f.tail = e
	return e
}

func (f *flow) pop() {
	e := f.head
	if f.head = e.next; f.head == nil {
		f.tail = nil
	}
	e.data.release()
	*e = entry{}
	entries.Put(e)
}

// cut moves what fits of the flow's first entry into a piece, and reports whether anything did.
func (f *flow) cut(piece *buffer, coder *fragmentCoder, spec pieceSpec) bool {
	if f.channel.closed.Load() {
		f.pop()
		return true
	}
	frag := fragment{channel: f.channel.id, flow: f.id}
	if f.lastPiece >= spec.floor {
		frag.after = spec.number - f.lastPiece
	}
	e, before := f.head, len(piece.bytes)
	if e.batch {
		e.cutBatch(piece, coder, &frag, spec.limit)
	} else {
		e.cutLarge(piece, coder, &frag, spec, f)
	}
	if len(piece.bytes) == before {
		return false
	}
	f.lastPiece = spec.number
	if e.taken == len(e.data.bytes) {
		f.pop()
	}
	return true
}

func (e *entry) cutBatch(piece *buffer, coder *fragmentCoder, frag *fragment, limit int) {
	records, dataBytes, before := 0, 0, len(piece.bytes)
	for rest := e.data.bytes[e.taken:]; len(rest) > 0; rest = e.data.bytes[e.taken:] {
		headerSize, dataSize := int(rest[0]), int(rest[1])
		if len(piece.bytes)+maxFragmentOverhead+headerSize+dataSize > limit {
			break
		}
		frag.header, frag.data = rest[2:][:headerSize], rest[2+headerSize:][:dataSize]
		piece.bytes = coder.append(piece.bytes, frag)
		frag.after = 0
		e.taken += 2 + headerSize + dataSize
		records, dataBytes = records+1, dataBytes+dataSize
	}
	if e.meter != nil && records > 0 {
		e.meter.Sent(records, dataBytes, len(piece.bytes)-before)
	}
}

func (e *entry) cutLarge(piece *buffer, coder *fragmentCoder, frag *fragment, spec pieceSpec, f *flow) {
	room := spec.limit - len(piece.bytes) - maxFragmentOverhead - e.headerSize
	if len(e.data.bytes)-e.taken > room && (spec.fresh || room < minFragment) {
		return
	}
	if e.taken == 0 && spec.compress {
		e.compress(f, spec.linkRate)
	}
	frag.encoded, frag.header, frag.data = e.encoded, e.header[:e.headerSize], e.data.bytes[e.taken:]
	if len(frag.data) > room {
		frag.more, frag.header, frag.data = true, nil, frag.data[:room]
	}
	before := len(piece.bytes)
	piece.bytes = coder.append(piece.bytes, frag)
	e.taken += len(frag.data)
	e.wireBytes += len(piece.bytes) - before
	if e.meter != nil && !frag.more {
		e.meter.Sent(1, e.dataBytes, e.wireBytes)
	}
}

// compress replaces a large record's data by its encoding, if the codec finds that
// worthwhile. Doing so only as the record leaves keeps the work in step with the link.
func (e *entry) compress(f *flow, linkRate float64) {
	c := f.channel
	if c.encoder == nil {
		c.encoder = codec.NewEncoder()
	}
	scratch := newBuffer(maxEncoded)
	defer scratch.release()
	block := codec.Block{Flow: f.id, Hint: e.hint, Elem: e.elem, Data: e.data.bytes}
	if encoded, ok := c.encoder.Encode(scratch.bytes, block, linkRate); ok {
		e.data.release()
		e.data, e.encoded = copyToBuffer(encoded), true
	}
}
