// Package codec compresses the blocks that cross a link, without loss.
package codec

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"
)

// MaxBlock is the largest block, in bytes.
const MaxBlock = 64 << 10

// A Block is one piece of a message.
type Block struct {
	Flow uint64 // blocks of one flow are decoded in the order they were encoded
	Hint uint32 // equal for blocks that are likely to resemble each other
	Elem int    // bytes an element; 0 if unknown
	Data []byte
}

// An Encoder compresses one direction of a link. It is not safe for concurrent use.
type Encoder struct{}

// NewEncoder returns an Encoder with no history.
func NewEncoder() *Encoder { return &Encoder{} }

// Encode appends an encoding of b to dst and returns true, or returns (dst, false) if b must travel raw.
func (e *Encoder) Encode(dst []byte, b Block, _ float64) ([]byte, bool) {
	buf := pool.Get().(*[2 * MaxBlock]byte)
	defer pool.Put(buf)
	out := s2.Encode(buf[:], b.Data)
	if len(out) >= len(b.Data) || len(b.Data) > MaxBlock {
		return dst, false
	}
	return append(dst, out...), true
}

var pool = sync.Pool{New: func() any { return new([2 * MaxBlock]byte) }}

// A Decoder reverses one Encoder. It is not safe for concurrent use.
type Decoder struct{ out []byte }

// NewDecoder returns a Decoder with no history.
func NewDecoder() *Decoder { return &Decoder{} }

// Decode returns the block, valid until the next call.
func (d *Decoder) Decode(_ uint64, encoded []byte) ([]byte, error) {
	if n, err := s2.DecodedLen(encoded); err != nil || n > MaxBlock {
		return nil, fmt.Errorf("codec: malformed block")
	}
	var err error
	d.out, err = s2.Decode(d.out[:cap(d.out)], encoded)
	return d.out, err
}
