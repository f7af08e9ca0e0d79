package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// An encoding is a header and then its method's body. Numbers are uvarints
// unless a size is given.
//
//	u8   method, with flagSeries and flagDrops
//	u16  the block's size less one, little-endian
//	     if flagSeries: series, keep u8
//	     if flagDrops:  count u8, then count times (series, blocks)
type header struct {
	method method
	size   int
	series uint64 // the series that this block follows and joins; 0 for none
	keep   int    // blocks that the series holds once this one has joined
	drops  [maxDrops]drop
	nDrops int
}

// A drop tells the decoder to forget a series once that many blocks have joined
// it. The count makes it safe for any flow to carry the news.
type drop struct{ series, blocks uint64 }

type method uint8

const (
	methodStored   method = iota // the block itself
	methodBytes                  // one packed string
	methodPlanes                 // eight packed strings, the bytes at offsets 0..7 modulo 8; the odd bytes
	methodSpatial                // a model, and residuals against earlier words of the block
	methodZstd                   // a zstd frame without its header
	methodTemporal               // a model, and residuals against earlier blocks of the series
	numMethods
)

const (
	flagSeries = 0x40
	flagDrops  = 0x80

	minHeader = 3
	maxDrops  = 8
	maxDepth  = 48 // blocks in a series
)

var errTruncated = errors.New("it ends early")

func (h *header) append(dst []byte) []byte {
	first := len(dst)
	dst = binary.LittleEndian.AppendUint16(append(dst, byte(h.method)), uint16(h.size-1))
	if h.series != 0 {
		dst[first] |= flagSeries
		dst = append(binary.AppendUvarint(dst, h.series), byte(h.keep))
	}
	if h.nDrops > 0 {
		dst[first] |= flagDrops
		dst = append(dst, byte(h.nDrops))
		for _, d := range h.drops[:h.nDrops] {
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, d.series), d.blocks)
		}
	}
	return dst
}

func (h *header) read(r *reader) error {
	first := r.byte()
	h.method = method(first &^ (flagSeries | flagDrops))
	h.size = 1 + r.byte() + r.byte()<<8
	if first&flagSeries != 0 {
		h.series, h.keep = r.uvarint(), r.byte()
	}
	if first&flagDrops != 0 {
		if h.nDrops = r.byte(); h.nDrops > maxDrops {
			return fmt.Errorf("it drops %d series, and the limit is %d", h.nDrops, maxDrops)
		}
		for i := range h.nDrops {
			h.drops[i] = drop{series: r.uvarint(), blocks: r.uvarint()}
		}
	}
	switch {
	case r.short:
		return errTruncated
	case h.method >= numMethods:
		return fmt.Errorf("unknown method %d", h.method)
	case h.size < MinBlock:
		return fmt.Errorf("its size is %d, and the least is %d", h.size, MinBlock)
	case h.series != 0 && (h.keep < 1 || h.keep > maxDepth):
		return fmt.Errorf("it keeps %d blocks, outside 1 to %d", h.keep, maxDepth)
	}
	return nil
}

// A reader consumes untrusted bytes. Reading past their end yields zeros and sets short.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.short = true
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) byte() int {
	if b := r.take(1); b != nil {
		return int(b[0])
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.short = true
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// copyRest fills dst with what is left, which must fit exactly.
func (r *reader) copyRest(dst []byte) error {
	if len(r.rest) != len(dst) {
		return fmt.Errorf("it ends with %d plain bytes in place of %d", len(r.rest), len(dst))
	}
	copy(dst, r.rest)
	return nil
}
