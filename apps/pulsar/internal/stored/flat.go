package stored

import (
	"fmt"
	"sort"
	"sync/atomic"
)

// A Piece is a file that holds nothing but samples from some byte on.
type Piece struct {
	File   File
	Header int64 // the bytes before its samples
	At     int64 // the bytes of samples in the pieces before it
}

// flat presents pieces as one run of bytes, of which the last may grow.
type flat struct {
	pieces []Piece
	bytes  atomic.Int64
}

// SetFlat makes the samples of pieces c's data. Its layout and Bits must be set.
// Values of under 8 bits are taken from each byte's lowest bits first.
func (c *Contents) SetFlat(pieces ...Piece) {
	f, last := &flat{pieces: pieces}, pieces[len(pieces)-1]
	unpacker := NewUnpacker(min(c.Bits, 8))
	perByte, sampleBytes := int64(unpacker.PerByte), int64(c.Format.SampleBytes())
	c.Data = Rows{Size: unpacker.PerByte, Count: f.bytes.Load, Read: func(dst []byte, first int64) error {
		packed := dst[len(dst)-len(dst)/unpacker.PerByte:]
		err := f.read(packed, first)
		if perByte > 1 {
			unpacker.Unpack(dst, packed)
		}
		return err
	}}
	c.Grow = func() (int64, error) {
		size, err := Size(last.File)
		if err != nil {
			return 0, err
		}
		f.bytes.Store(last.At + max(0, size-last.Header))
		return f.bytes.Load() * perByte / sampleBytes, nil
	}
	c.Damage = func() []string {
		if extra := f.bytes.Load() * perByte % sampleBytes / perByte; extra > 0 {
			return []string{fmt.Sprintf("%s is cut off at byte %d of a sample; it is used up to the cut", last.File.Name(), extra)}
		}
		return nil
	}
}

func (f *flat) read(dst []byte, at int64) error {
	for len(dst) > 0 {
		next := sort.Search(len(f.pieces), func(i int) bool { return f.pieces[i].At > at })
		piece, n := f.pieces[next-1], int64(len(dst))
		if next < len(f.pieces) {
			n = min(n, f.pieces[next].At-at)
		}
		if err := Fill(piece.File, dst[:n], piece.Header+at-piece.At); err != nil {
			return err
		}
		dst, at = dst[n:], at+n
	}
	return nil
}

// Promise has c.Damage say so if the file holds fewer samples than its header promises.
func (c *Contents) Promise(file File, key string, samples int64) {
	damage, grow := c.Damage, c.Grow
	var held atomic.Int64
	c.Grow = func() (int64, error) {
		n, err := grow()
		held.Store(n)
		return n, err
	}
	c.Damage = func() []string {
		if held.Load() < samples {
			return []string{fmt.Sprintf("%s is cut off: it holds %d of the %d samples that %s promises; it is used up to the cut", file.Name(), held.Load(), samples, key)}
		}
		return damage()
	}
}
