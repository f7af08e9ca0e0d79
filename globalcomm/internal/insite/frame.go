package insite

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// After the handshake, the process that dialled sends messages, and the other answers.
// Message and offer frames are envelopes, and their order alone decides matching.
//
// A small message goes at once if the sender has credit for it, which the receiver
// gives back after the match. Any other is offered. The receiver pulls it on the match,
// or at once if it can hold it, and the body follows in chunks. So a process can
// always read on, whatever its rank is doing.
const (
	messageFrame = iota + 1 // envelope, and then its data
	offerFrame              // envelope, mode, id
	pullFrame               // id
	bodyFrame               // id, size, and then that many bytes
	creditFrame             // size
)

const (
	headerSize = 34
	maxSmall   = 64 << 10 // data in a message frame
	maxChunk   = 1 << 20  // data in a body frame

	// A rank's credit is another EagerLimit, shared among the site's processes, within these bounds for each.
	minCredit, maxCredit = 16 << 10, 256 << 10
)

// A header begins a frame. It is, in little-endian order,
//
//	kind u8 | mode u8 | tag u32 | stamp u32 | context u64 | size u64 | id u64
//
// The source is the process at the other end.
type header struct {
	message.Envelope
	kind uint8
	mode message.Mode
	id   uint64
}

func (h *header) append(b []byte) []byte {
	order := binary.LittleEndian
	b = order.AppendUint32(order.AppendUint32(append(b, h.kind, byte(h.mode)), uint32(h.Tag)), h.Stamp)
	return order.AppendUint64(order.AppendUint64(order.AppendUint64(b, h.Context), uint64(h.Size)), h.id)
}

func parseHeader(b []byte, source int32) (header, error) {
	order := binary.LittleEndian
	h := header{kind: b[0], mode: message.Mode(b[1]), id: order.Uint64(b[26:])}
	tag, size := order.Uint32(b[2:]), order.Uint64(b[18:])
	h.Key = message.Key{Context: order.Uint64(b[10:]), Source: source, Tag: int32(tag)}
	h.Stamp, h.Size = order.Uint32(b[6:]), int(size)
	limits := [...]uint64{messageFrame: maxSmall, offerFrame: wire.MaxSize, bodyFrame: maxChunk, creditFrame: maxCredit}
	if h.kind == 0 || int(h.kind) >= len(limits) || size > limits[h.kind] || tag > math.MaxInt32 {
		return h, h.malformed()
	}
	return h, nil
}

func (h *header) malformed() error {
	return fmt.Errorf("%w from rank %d: kind %d, size %d, number %d", wire.ErrMalformed, h.Source, h.kind, h.Size, h.id)
}
