package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Version changes whenever this protocol does. A process and its gateway must agree on it.
const Version = 1

// Limits of the protocol.
const (
	MaxSmall    = 16 << 10  // payload of a Message frame
	MaxChunk    = 64 << 10  // payload of a Body or LateBody frame
	MaxControl  = 4 << 20   // payload of any other frame
	MaxSize     = 1 << 48   // bytes in one message
	MaxTraits   = 4 << 10   // bytes in a site's Traits
	MaxAddress  = 256       // bytes in a process's Address
	MaxRanks    = 1 << 20   // ranks in one job
	MinWindow   = 256 << 10 // least Welcome.Window
	CreditBatch = 16 << 10  // least Size of a Credit frame
)

// Cost is the credit or room that a payload of n bytes takes. The fixed part
// stands for the bookkeeping, so that empty messages are not free.
func Cost(n int64) int64 { return n + 64 }

// ErrMalformed is matched by every error for bytes that are not this protocol.
var ErrMalformed = errors.New("malformed frame")

// A Kind says what a frame means and which of its fields are set.
type Kind uint8

// The kinds of frame. Src is always the rank that speaks and Dst the rank spoken
// to, so an answer has them the other way round from its question.
const (
	KindMessage   Kind = iota + 1 // Context, Tag, Payload
	KindOffer                     // Context, Tag, ID, Size
	KindSyncOffer                 // Context, Tag, ID, Size
	KindEager                     // Context, Tag, ID, Size
	KindDeferred                  // Context, Tag, ID, Size
	KindGo                        // ID
	KindPull                      // ID
	KindBody                      // ID, Payload
	KindLateBody                  // ID, Payload
	KindCredit                    // Size; Dst is any rank of the site that is owed
	KindFull                      // Src is the rank that is out of credit
	KindSmallRoom                 // Size; Src is any rank of the site whose window grows
	KindBodyRoom                  // Size; Src as for KindSmallRoom
	KindRecall                    // ID
	KindRecalled                  // ID
	KindLocate                    // Dst is a rank of the same site; the answer's Payload is its Join.Address

	// These pass between gateways alone. While a job is paused, its bodies earn no room.
	KindPause
	KindResume

	// Control frames have no ranks. A payload is the JSON of the type named.
	KindOpen    // Open
	KindOpened  // Ticket
	KindWaiting // Waiting
	KindJoin    // Join
	KindWelcome // Welcome
	KindTraffic // empty from a client; the gateway answers with []Traffic
	KindDone    // empty
	KindEnd     // []Traffic
	KindAbort   // Abort
	KindStatus  // empty from a launcher; the gateway answers with Status
	KindUsage   // Usage

	kindLimit
)

// kinds gives each kind's name, the fields of its header and the limit of its payload.
var kinds = [kindLimit]struct {
	name               string
	envelope, id, size bool
	maxPayload         int
}{
	KindMessage:   {name: "message", envelope: true, maxPayload: MaxSmall},
	KindOffer:     {name: "offer", envelope: true, id: true, size: true},
	KindSyncOffer: {name: "sync offer", envelope: true, id: true, size: true},
	KindEager:     {name: "eager", envelope: true, id: true, size: true},
	KindDeferred:  {name: "deferred", envelope: true, id: true, size: true},
	KindGo:        {name: "go", id: true},
	KindPull:      {name: "pull", id: true},
	KindBody:      {name: "body", id: true, maxPayload: MaxChunk},
	KindLateBody:  {name: "late body", id: true, maxPayload: MaxChunk},
	KindCredit:    {name: "credit", size: true},
	KindFull:      {name: "full"},
	KindSmallRoom: {name: "small room", size: true},
	KindBodyRoom:  {name: "body room", size: true},
	KindRecall:    {name: "recall", id: true},
	KindRecalled:  {name: "recalled", id: true},
	KindLocate:    {name: "locate", maxPayload: MaxAddress},
	KindPause:     {name: "pause"},
	KindResume:    {name: "resume"},
	KindOpen:      {name: "open", maxPayload: MaxControl},
	KindOpened:    {name: "opened", maxPayload: MaxControl},
	KindWaiting:   {name: "waiting", maxPayload: MaxControl},
	KindJoin:      {name: "join", maxPayload: MaxControl},
	KindWelcome:   {name: "welcome", maxPayload: MaxControl},
	KindTraffic:   {name: "traffic", maxPayload: MaxControl},
	KindDone:      {name: "done"},
	KindEnd:       {name: "end", maxPayload: MaxControl},
	KindAbort:     {name: "abort", maxPayload: MaxControl},
	KindStatus:    {name: "status", maxPayload: MaxControl},
	KindUsage:     {name: "usage", maxPayload: MaxControl},
}

func (k Kind) valid() bool { return k > 0 && k < kindLimit }

func (k Kind) String() string {
	if !k.valid() {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kinds[k].name
}

// A Frame is the unit of the protocol. On a connection it is, in little-endian order,
//
//	length u32 | src u32 | dst u32 | hint u32 | elem u8 | header length u8 | header | payload
//
// where length counts the header and the payload. The header is the kind's byte
// and then the kind's fields as varints; it crosses the wide area as it is.
type Frame struct {
	Kind     Kind
	Src, Dst int
	Context  uint64 // keeps communicators, and their collectives, apart
	Tag      int64
	ID       uint64 // chosen by the sending rank, unique among its unfinished offers
	Size     int64

	// Elem and Hint help a sender's payload to compress and reach only its gateway.
	// Elem is the size of one element in bytes, or 0 if unknown. Payloads with
	// the same Hint are likely to resemble each other.
	Elem uint8
	Hint uint32

	Payload []byte
}

const (
	prefixSize = 18
	// MaxHeader is the most that AppendHeader appends.
	MaxHeader = 1 + 4*binary.MaxVarintLen64
)

// AppendHeader appends f's kind and the fields that the kind has.
func (f *Frame) AppendHeader(b []byte) []byte {
	k := &kinds[f.Kind]
	b = append(b, byte(f.Kind))
	if k.envelope {
		b = binary.AppendUvarint(b, f.Context)
		b = binary.AppendVarint(b, f.Tag)
	}
	if k.id {
		b = binary.AppendUvarint(b, f.ID)
	}
	if k.size {
		b = binary.AppendUvarint(b, uint64(f.Size))
	}
	return b
}

// Parse sets f from a header and its payload, which f then refers to.
// It zeroes the fields that a header does not hold.
func (f *Frame) Parse(header, payload []byte) error {
	if len(header) == 0 {
		return fmt.Errorf("%w: no header", ErrMalformed)
	}
	*f = Frame{Kind: Kind(header[0]), Payload: payload}
	if !f.Kind.valid() {
		return fmt.Errorf("%w: unknown %v", ErrMalformed, f.Kind)
	}
	k := &kinds[f.Kind]
	rest, ok := header[1:], true
	next := func() uint64 {
		v, n := binary.Uvarint(rest)
		if n <= 0 {
			ok = false
			return 0
		}
		rest = rest[n:]
		return v
	}
	if k.envelope {
		f.Context = next()
		zigzag := next()
		f.Tag = int64(zigzag>>1) ^ -int64(zigzag&1)
	}
	if k.id {
		f.ID = next()
	}
	if k.size {
		f.Size = int64(min(next(), math.MaxInt64))
	}
	switch {
	case !ok || len(rest) > 0:
		return fmt.Errorf("%w: bad %v header", ErrMalformed, f.Kind)
	case f.Size > MaxSize:
		return fmt.Errorf("%w: %v of %d bytes", ErrMalformed, f.Kind, f.Size)
	case len(payload) > k.maxPayload:
		return fmt.Errorf("%w: %v with a payload of %d bytes, over its limit of %d",
			ErrMalformed, f.Kind, len(payload), k.maxPayload)
	}
	return nil
}

// Append appends f as it travels on a connection.
func (f *Frame) Append(b []byte) []byte {
	start := len(b)
	b = append(b, make([]byte, prefixSize)...)
	b = f.AppendHeader(b)
	headerSize := len(b) - start - prefixSize
	prefix := b[start : start+prefixSize]
	binary.LittleEndian.PutUint32(prefix, uint32(headerSize+len(f.Payload)))
	binary.LittleEndian.PutUint32(prefix[4:], uint32(f.Src))
	binary.LittleEndian.PutUint32(prefix[8:], uint32(f.Dst))
	binary.LittleEndian.PutUint32(prefix[12:], f.Hint)
	prefix[16], prefix[17] = f.Elem, byte(headerSize)
	return append(b, f.Payload...)
}
