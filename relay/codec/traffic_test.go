package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func noise(r *rand.Rand, size int) []byte {
	return fill(size, func(int) uint64 { return r.Uint64() })
}

// fill returns size bytes of the numbers at(0), at(1), ...
func fill[T number](size int, at func(i int) T) []byte {
	b := make([]byte, size+8)
	for i := range view[T](b) {
		view[T](b)[i] = at(i)
	}
	return b[:size]
}

// orbit is coordinate i at a time step: smooth in time, and unrelated to its neighbours.
func orbit(i, step int) float64 {
	_, phase := math.Modf(float64(i) * float64(i) * math.Phi)
	return 20*phase + math.Sin(100*phase+0.002*float64(step))
}

func orbits(size, step int) []byte { return fill(size, func(i int) float64 { return orbit(i, step) }) }

// A kind is a sort of traffic. Its block returns the data for one time step.
type kind struct {
	name  string
	elem  int
	ratio float64 // the least that 24 steps of 16 KiB must reach
	block func(r *rand.Rand, size, step int) []byte
}

var kinds = []kind{
	{"float64", 8, 4, func(_ *rand.Rand, size, step int) []byte { return orbits(size, step) }},
	{"untyped doubles", 0, 4, func(_ *rand.Rand, size, step int) []byte { return orbits(size, step) }},
	{"doubles behind a header", 1, 4, func(_ *rand.Rand, size, step int) []byte {
		return append([]byte("hdr"), orbits(size-3, step)...)
	}},
	{"interleaved doubles", 8, 2, func(_ *rand.Rand, size, step int) []byte {
		return fill(size, func(i int) float64 { return orbit(i+step%3*size, step/3) })
	}},
	{"float32", 4, 4, func(_ *rand.Rand, size, step int) []byte {
		return fill(size, func(i int) float32 { return float32(orbit(i, step)) })
	}},
	{"complex64", 8, 4, func(_ *rand.Rand, size, step int) []byte {
		return fill(size, func(i int) float32 { return float32(orbit(i, step)) })
	}},
	{"widened float32", 8, 6, func(_ *rand.Rand, size, step int) []byte {
		return fill(size, func(i int) float64 { return float64(float32(orbit(i, step))) })
	}},
	{"int16", 2, 3, func(_ *rand.Rand, size, step int) []byte {
		return fill(size, func(i int) uint16 { return uint16(1000 * (1 + orbit(i, step))) })
	}},
	{"drifting counters", 8, 4, func(r *rand.Rand, size, step int) []byte {
		start := seeded(7)
		return fill(size, func(int) uint64 { return start.Uint64() + uint64(step*1000+r.IntN(8)) })
	}},
	{"resent noise", 1, 8, func(_ *rand.Rand, size, _ int) []byte { return noise(seeded(7), size) }},
	{"smooth in space", 8, 2, func(r *rand.Rand, size, _ int) []byte {
		phase := 6 * r.Float64()
		return fill(size, func(i int) float64 { return 5 + math.Sin(phase+float64(i)/500) })
	}},
	{"sorted indices", 4, 4, func(r *rand.Rand, size, _ int) []byte {
		at := r.Uint32()
		return fill(size, func(int) uint32 { at += r.Uint32N(20); return at })
	}},
	{"random doubles", 8, 1.05, func(r *rand.Rand, size, _ int) []byte {
		return fill(size, func(int) float64 { return r.NormFloat64() })
	}},
	{"special values", 8, 1, func(r *rand.Rand, size, step int) []byte {
		special := []uint64{0, 1 << 63, 1, 0x7ff0 << 48, 0xfff0 << 48, 0x7ff0<<48 | 1, 0xfff8<<48 | 0xbad, 0x7fef<<48 | 5}
		return fill(size, func(i int) uint64 {
			if r.IntN(50) == 0 {
				return special[r.IntN(len(special))]
			}
			return math.Float64bits(orbit(i, step))
		})
	}},
	{"8-bit noise", 1, 1.2, func(r *rand.Rand, size, _ int) []byte {
		b := make([]byte, size)
		for i := range b {
			b[i] = byte(int(20 * r.NormFloat64()))
		}
		return b
	}},
	{"zeros", 8, 500, func(_ *rand.Rand, size, _ int) []byte { return make([]byte, size) }},
	{"sparse integers", 4, 20, func(r *rand.Rand, size, _ int) []byte {
		return fill(size, func(int) uint32 { return r.Uint32N(1000) * (r.Uint32N(100) / 99) })
	}},
	{"repeated pattern", 0, 2, func(r *rand.Rand, size, _ int) []byte {
		pattern := noise(r, 1+r.IntN(size/2))
		return bytes.Repeat(pattern, size/len(pattern)+1)[:size]
	}},
	{"scattered repeats", 0, 1, func(r *rand.Rand, size, _ int) []byte {
		b := noise(r, size)
		copy(b[size/2+r.IntN(size/4):], b[size/8:size/3])
		return b
	}},
	{"table of doubles", 8, 2, func(r *rand.Rand, size, _ int) []byte {
		return fill(size, func(int) float64 { return orbit(r.IntN(200), 0) })
	}},
	{"text", 1, 3, func(r *rand.Rand, size, _ int) []byte {
		var b []byte
		for len(b) < size {
			b = fmt.Appendf(b, "rank %d %s after %.2f s\n", r.IntN(64), []string{"converged", "wrote a checkpoint"}[r.IntN(2)], r.Float64())
		}
		return b[:size]
	}},
	{"structs", 20, 1.5, func(r *rand.Rand, size, _ int) []byte {
		var b []byte
		for id := uint32(0); len(b) < size; id++ {
			b = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(b, id), r.Uint32N(3))
			b = append(binary.LittleEndian.AppendUint64(b, math.Float64bits(r.Float64())), "Fe  "...)
		}
		return b[:size]
	}},
	{"noise", 0, 1, func(r *rand.Rand, size, _ int) []byte { return noise(r, size) }},
}

// A pair is both ends of a link with nothing between them.
type pair struct {
	*Encoder
	*Decoder
	buf []byte
}

func newPair() *pair { return &pair{Encoder: NewEncoder(), Decoder: NewDecoder()} }

// send checks b's round trip, and returns the bytes that crossed.
func (p *pair) send(tb testing.TB, b Block, linkRate float64) int {
	var ok bool
	if p.buf, ok = p.Encode(p.buf[:0], b, linkRate); !ok {
		return len(b.Data)
	}
	if got, err := p.Decode(b.Flow, p.buf); err != nil || !bytes.Equal(got, b.Data) {
		tb.Fatalf("a block of %d bytes encoded as % x... came back different; error: %v", len(b.Data), p.buf[:4], err)
	}
	return len(p.buf)
}
