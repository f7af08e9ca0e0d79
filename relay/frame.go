package relay

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/farspan-hpc/farspan/relay/codec"
)

// Version changes whenever the bytes on a lane do. Both ends must agree on it.
const Version = 1

// A frame is a type byte, the length of its body in three little-endian bytes, and the
// body, whose numbers are varints. The end that dialled a lane sends a hello and gets one back;
// pieces and acks follow in both directions, and a bye ends the whole link.
const (
	frameHello frameType = 1 // version, carrier<<1 | express, the sender's link id, the receiver's id or 0
	framePiece frameType = 2 // number, then fragments
	frameAck   frameType = 3 // floor, bulk lanes wanted, then (Δ number, Δ arrival in µs) for each piece
	frameBye   frameType = 4 // the reason, as text
	frameAlive frameType = 5 // nothing: sent on a stream every KeepAlive
)

type frameType byte

// Limits of the protocol.
const (
	MaxHeader = 63             // bytes in a record's header
	MaxData   = codec.MaxBlock // bytes in a record's data

	frameHeader   = 4
	maxFrame      = 64 << 10  // with its header
	maxSpanPieces = 1 << 18   // pieces from the oldest unacknowledged to the newest
	maxSpanBytes  = 128 << 20 // their buffers, which bounds what waits out of order
	maxAcksAtOnce = 1024
)

// ErrMalformed is matched by every error for bytes that are not this protocol.
var ErrMalformed = errors.New("malformed frame")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// beginFrame returns a buffer in which to append a body of up to size bytes, before endFrame.
func beginFrame(size int) *buffer {
	b := newBuffer(frameHeader + size)
	b.bytes = b.bytes[:frameHeader]
	return b
}

func endFrame(b *buffer, t frameType) *buffer {
	binary.LittleEndian.PutUint32(b.bytes, uint32(len(b.bytes)-frameHeader)<<8|uint32(t))
	return b
}

func newFrame(t frameType, body []byte) *buffer {
	return endFrame(beginFrame(len(body)).append(body), t)
}

// readFrame returns the next frame's body, which the caller releases.
func readFrame(r *bufio.Reader) (frameType, *buffer, error) {
	header, err := r.Peek(frameHeader)
	if err != nil {
		return 0, nil, err
	}
	t, size := frameType(header[0]), int(binary.LittleEndian.Uint32(header)>>8)
	if frameHeader+size > maxFrame {
		return 0, nil, malformed("longer than %d bytes", maxFrame)
	}
	_, _ = r.Discard(frameHeader) // cannot fail: the bytes are buffered
	body := newBuffer(size)
	body.bytes = body.bytes[:size]
	if _, err := io.ReadFull(r, body.bytes); err != nil {
		body.release()
		return 0, nil, err
	}
	return t, body, nil
}

// A cursor reads a frame's body. Past the end it yields zeroes and turns bad,
// so a parser checks once.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) uint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.rest, c.bad = nil, true
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cursor) int() int64 {
	zigzag := c.uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.bad = nil, true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

// A hello ties a lane to a link. Each end of a link has a random id, by which
// the other notices a restart.
type hello struct {
	express      bool
	carrier      Carrier // only the dialler knows what its bytes pass through
	mine, theirs uint64
}

func (h hello) frame() []byte {
	var body []byte
	for _, v := range [...]uint64{Version, uint64(h.carrier)<<1 | bit(h.express, 1), h.mine, h.theirs} {
		body = binary.AppendUvarint(body, v)
	}
	return newFrame(frameHello, body).bytes
}

func readHello(r *bufio.Reader) (hello, error) {
	t, body, err := readFrame(r)
	if err != nil {
		return hello{}, err
	}
	defer body.release()
	c := cursor{rest: body.bytes}
	if t != frameHello {
		return hello{}, malformed("type %d in place of a hello", t)
	}
	if v := c.uint(); v != Version {
		return hello{}, &RefusalError{fmt.Sprintf("it speaks version %d of the link protocol, and this gateway version %d", v, Version)}
	}
	kind := c.uint()
	h := hello{express: kind&1 == 1, carrier: Carrier(min(kind>>1, uint64(carriers))), mine: c.uint(), theirs: c.uint()}
	if c.bad || h.mine == 0 || h.carrier == None || h.carrier == carriers {
		return hello{}, malformed("bad hello")
	}
	return h, nil
}

// A fragment is a record, or a part of one, inside a piece:
//
//	header length<<2 | encoded<<1 | more
//	after<<1 | new channel, then the channel if it differs from the last fragment's
//	flow, as a signed difference from the last fragment's
//	data length, header, data
//
// Only a record's last fragment has the header. Encoded data is the codec's, and
// says itself how it was coded, from which elements and which history.
//
// Order costs the receiver no state for each flow: after counts back to the piece
// that holds the flow's previous fragment, and is 0 if that one is known to have
// arrived or is in the same piece.
type fragment struct {
	channel       uint32
	flow          uint64
	after         uint64
	encoded, more bool
	header, data  []byte
}

// maxFragmentOverhead is the most that a fragment takes beyond its header and data.
const maxFragmentOverhead = 1 + 3 + binary.MaxVarintLen32 + binary.MaxVarintLen64 + 3

// A fragmentCoder holds what one fragment of a piece leaves for the next.
type fragmentCoder struct {
	channel uint32
	flow    uint64
}

func (fc *fragmentCoder) append(b []byte, f *fragment) []byte {
	b = append(b, byte(uint64(len(f.header))<<2|bit(f.encoded, 2)|bit(f.more, 1)))
	b = binary.AppendUvarint(b, f.after<<1|bit(f.channel != fc.channel, 1))
	if f.channel != fc.channel {
		b = binary.AppendUvarint(b, uint64(f.channel))
	}
	b = binary.AppendVarint(b, int64(f.flow-fc.flow))
	b = binary.AppendUvarint(b, uint64(len(f.data)))
	fc.channel, fc.flow = f.channel, f.flow
	return append(append(b, f.header...), f.data...)
}

// read parses the fragment at c, which is not at its end.
func (fc *fragmentCoder) read(c *cursor, f *fragment) error {
	flags := c.bytes(1)[0]
	after := c.uint()
	if after&1 != 0 {
		fc.channel = uint32(c.uint())
	}
	fc.flow += uint64(c.int())
	size := c.uint()
	*f = fragment{
		channel: fc.channel, flow: fc.flow, after: after >> 1,
		encoded: flags&2 != 0, more: flags&1 != 0,
		header: c.bytes(uint64(flags >> 2)), data: c.bytes(size),
	}
	if c.bad {
		return malformed("a fragment runs past the end of its piece")
	}
	return nil
}

// An ack tells the sender what it may release, and feeds its pacer.
type ack struct {
	floor       uint64 // every piece below it has arrived
	lanesWanted int    // for the acknowledging end's own sending, if it has dialled none
	arrivals    []arrival
}

// An arrival is timed by the receiver's clock. Only differences mean anything.
type arrival struct {
	piece uint64
	at    time.Duration
}

func (a *ack) append(b []byte) []byte {
	b = binary.AppendUvarint(b, a.floor)
	b = binary.AppendUvarint(b, uint64(a.lanesWanted))
	piece, micros := a.floor, int64(0)
	for _, next := range a.arrivals {
		b = binary.AppendVarint(b, int64(next.piece-piece))
		b = binary.AppendVarint(b, next.at.Microseconds()-micros)
		piece, micros = next.piece, next.at.Microseconds()
	}
	return b
}

// merge adds the ack in body to a.
func (a *ack) merge(body []byte) error {
	c := cursor{rest: body}
	piece, micros := c.uint(), int64(0)
	a.floor = max(a.floor, piece)
	a.lanesWanted = max(a.lanesWanted, int(min(c.uint(), maxBulkLanes)))
	for len(c.rest) > 0 {
		piece += uint64(c.int())
		micros += c.int()
		a.arrivals = append(a.arrivals, arrival{piece, time.Duration(micros) * time.Microsecond})
	}
	if c.bad || len(a.arrivals) > 4*maxSpanPieces {
		return malformed("bad ack")
	}
	return nil
}
