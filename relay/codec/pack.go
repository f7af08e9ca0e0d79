package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/klauspost/compress/huff0"
)

// A packed string is the uvarint length<<2 | packing, then length bytes. The
// reader knows how many bytes it stands for.
const (
	packPlain   = iota
	packRun     // one byte, repeated
	packHuffman // a huff0 table and four streams
	packZstd    // as methodZstd
)

func (s *scratch) appendPacked(dst, src []byte) []byte {
	packing, body := packPlain, src
	if looksFlat(src) {
		return appendTagged(dst, packing, body)
	}
	coded, _, err := huff0.Compress4X(src, &s.packer)
	switch {
	case errors.Is(err, huff0.ErrUseRLE):
		packing, body = packRun, src[:1]
	case err == nil:
		packing, body = packHuffman, coded
	}
	// Huffman codes spend a bit or more on every byte, however predictable.
	if packing == packHuffman && len(body) < len(src)/6 {
		if z := s.appendZstd(dst, src); len(z)-len(dst) < len(body) {
			packing, body = packZstd, body[:copy(body, z[len(dst):])]
			dst = z[:len(dst)] // it may have grown
		}
	}
	return appendTagged(dst, packing, body)
}

func appendTagged(dst []byte, packing int, body []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(body)<<2|packing)), body...)
}

// looksFlat reports from a sample that a code table for src is not worth building.
func looksFlat(src []byte) bool {
	var counts [256]uint16
	n := 0
	for i := 0; i < len(src); i += len(src)>>9 | 1 {
		counts[src[i]]++
		n++
	}
	return packedRatio(&counts, n, len(src)) > 0.98
}

func (s *scratch) readPacked(out []byte, r *reader) error {
	tag := r.uvarint()
	body := r.take(tag >> 2)
	if r.short || len(body) == 0 {
		return errTruncated
	}
	switch tag & 3 {
	case packPlain:
		copy(out, body)
		return wantSize(body, out)
	case packRun:
		out[0] = body[0]
		for n := 1; n < len(out); n *= 2 {
			copy(out[n:], out[:n])
		}
		return nil
	case packHuffman:
		_, streams, err := huff0.ReadTable(body, &s.unpacker)
		if err == nil {
			_, err = s.unpacker.Decoder().Decompress4X(out[:0:len(out)], streams)
		}
		if err != nil {
			return fmt.Errorf("huff0: %w", err)
		}
		return nil
	default:
		return s.readZstd(out, body)
	}
}

// packedRatio judges a string of size bytes from the counts in n of them.
func packedRatio(counts *[256]uint16, n, size int) float32 {
	bits, distinct := nLogN(n), 0
	for _, c := range counts {
		bits -= nLogN(int(c))
		distinct += min(int(c), 1)
	}
	// A sample understates entropy by about this much (Miller and Madow).
	bits += float32(distinct-1) * math.Log2E / 2
	if distinct > 1 {
		bits = max(bits, float32(n)) // no Huffman code is shorter than a bit
	}
	table := float32(8+distinct/4) / float32(size)
	return min(bits/float32(8*n)+table, 1)
}
