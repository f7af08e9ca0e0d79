package stored

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// Rows makes an io.ReaderAt of data that can only be decoded a whole row at a time.
type Rows struct {
	Size  int                                 // of a decoded row, in bytes
	Count func() int64                        // the rows that can be read by now
	Read  func(dst []byte, first int64) error // fills dst with whole rows
}

// ReadAt reads from any offset. It is as safe for concurrent use as Count and Read are.
func (r Rows) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	size := int64(r.Size)
	if left := max(0, r.Count()*size-offset); left < int64(len(dst)) {
		dst, err = dst[:left], io.EOF
	}
	for n < len(dst) {
		row, skip := (offset+int64(n))/size, (offset+int64(n))%size
		if whole := (len(dst) - n) / r.Size * r.Size; skip == 0 && whole > 0 {
			if err := r.Read(dst[n:n+whole], row); err != nil {
				return n, err
			}
			n += whole
			continue
		}
		one := make([]byte, size)
		if err := r.Read(one, row); err != nil {
			return n, err
		}
		n += copy(dst[n:], one[skip:])
	}
	return n, err
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Borrow returns n bytes of any content, and the function that gives them back.
func Borrow(n int) (buf []byte, release func()) {
	p := scratch.Get().(*[]byte)
	if cap(*p) < n {
		*p = make([]byte, n)
	}
	return (*p)[:n], func() { scratch.Put(p) }
}

// An Unpacker gives each value of 1, 2, 4 or 8 bits a byte of its own.
type Unpacker struct {
	PerByte int
	table   [256]uint64
}

// NewUnpacker returns an Unpacker of bytes whose first value is in their lowest bits.
func NewUnpacker(bits int) *Unpacker {
	u := &Unpacker{PerByte: 8 / bits}
	for b := range u.table {
		for i := range u.PerByte {
			u.table[b] |= uint64(b>>(i*bits)&(1<<bits-1)) << (8 * i)
		}
	}
	return u
}

// NewHighFirstUnpacker returns an Unpacker of bytes, of several values, whose first is in their
// highest bits. It flips the bits of each value that are set in flip.
func NewHighFirstUnpacker(bits, flip int) *Unpacker {
	u := &Unpacker{PerByte: 8 / bits}
	for b := range u.table {
		for i := range u.PerByte {
			u.table[b] |= uint64(b>>(8-(i+1)*bits)&(1<<bits-1)^flip) << (8 * i)
		}
	}
	return u
}

// Unpack writes the values of src to dst. src may be the end of the bytes written.
func (u *Unpacker) Unpack(dst, src []byte) {
	t, put := &u.table, binary.LittleEndian
	switch u.PerByte {
	case 1:
		copy(dst, src)
		return
	case 2:
		for ; len(src) >= 4 && len(dst) >= 8; src, dst = src[4:], dst[8:] {
			put.PutUint64(dst, t[src[0]]|t[src[1]]<<16|t[src[2]]<<32|t[src[3]]<<48)
		}
	case 4:
		for ; len(src) >= 4 && len(dst) >= 16; src, dst = src[4:], dst[16:] {
			low, high := t[src[0]]|t[src[1]]<<32, t[src[2]]|t[src[3]]<<32
			put.PutUint64(dst, low)
			put.PutUint64(dst[8:], high)
		}
	default:
		for ; len(src) >= 1 && len(dst) >= 8; src, dst = src[1:], dst[8:] {
			put.PutUint64(dst, t[src[0]])
		}
	}
	for i, b := range src {
		for j := range u.PerByte {
			dst[i*u.PerByte+j] = byte(t[b] >> (8 * j))
		}
	}
}

// Scatter copies src, in groups of some bytes, to every stride'th byte of dst.
func Scatter(dst, src []byte, group, stride int) {
	switch group {
	case stride:
		copy(dst, src)
	case 1:
		j := 0
		for _, b := range src {
			dst[j] = b
			j += stride
		}
	case 2:
		for j := 0; len(src) >= 2; src, j = src[2:], j+stride {
			*(*[2]byte)(dst[j : j+2]) = [2]byte(src)
		}
	case 4:
		for j := 0; len(src) >= 4; src, j = src[4:], j+stride {
			*(*[4]byte)(dst[j : j+4]) = [4]byte(src)
		}
	default:
		for i, j := 0, 0; i+group <= len(src); i, j = i+group, j+stride {
			copy(dst[j:], src[i:i+group])
		}
	}
}
