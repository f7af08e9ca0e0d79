package mpi

import (
	"errors"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/site"
)

// A part is some elements in the program's memory. The zero part is empty.
type part struct {
	at    address
	count int
	typ   *datatype
}

func (p part) size() int {
	if p.count == 0 {
		return 0
	}
	return p.count * p.typ.size
}

func (p part) data() native.Data { return native.Data{At: p.at, Count: p.count, Type: p.typ.handle} }

func count(n int) int {
	if n < 0 {
		reject(mpi.ErrCount, "the count %d is negative", n)
	}
	return n
}

// datatype describes a type, and keeps it for as long as t lasts.
func (t *task) datatype(handle native.Datatype) *datatype {
	typ := t.types.describe(handle)
	if raise(typ.unfit); typ.derived {
		t.hold(int(handle))
	}
	return typ
}

func (t *task) part(at address, n int, typ native.Datatype) part {
	if count(n) == 0 {
		return part{} // whose type may be null
	}
	return part{at, n, t.datatype(typ)}
}

// pack fills packed, which has p's size.
func (l *Layer) pack(packed []byte, p part) {
	if len(packed) > 0 && p.typ.dense {
		copy(packed, p.at.Bytes(len(packed)))
	} else if len(packed) > 0 {
		l.convert(packed, func(d native.Data) error { return l.self.Copy(d, p.data(), l.selfTag()) })
	}
}

// unpack fills the start of p.
func (l *Layer) unpack(p part, packed []byte) {
	if len(packed) > 0 && p.typ.dense {
		copy(p.at.Bytes(len(packed)), packed)
	} else if len(packed) > 0 {
		l.convert(packed, func(d native.Data) error { return l.self.Copy(p.data(), d, l.selfTag()) })
	}
}

func (*Layer) convert(packed []byte, f func(native.Data) error) {
	if _, err := native.WithPacked(packed, func(d native.Data) (struct{}, error) { return struct{}{}, f(d) }); err != nil {
		reject(mpi.ErrType, "the datatype cannot be used: %v", err)
	}
}

// A buffer is some parts end to end: the program's own memory if they lie that way, and otherwise a copy.
type buffer struct {
	parts  []part
	bytes  []byte
	staged bool
	unit   int // 0 if it is empty
}

func (t *task) buffer(parts []part, stage bool) *buffer {
	b := &buffer{parts: parts, staged: stage}
	var start address
	var size int
	for _, p := range parts {
		if p.size() == 0 {
			continue
		}
		if size == 0 {
			start = p.at
			checkAddress(p)
		}
		b.staged = b.staged || !p.typ.dense || p.at != start+address(size)
		b.unit, size = commonUnit(b.unit, p.typ.unit), size+p.size()
	}
	if b.staged {
		b.bytes = t.space(size)
	} else {
		b.bytes = start.Bytes(size)
	}
	return b
}

func checkAddress(p part) {
	start := p.at + address(p.typ.lower)
	if start == 0 || p.at == mpi.InPlace {
		reject(mpi.ErrBuffer, "a buffer is null, or is MPI_IN_PLACE where that has no meaning")
	}
	if !site.Readable(uintptr(start)) {
		raise(errors.New("a buffer is not in host memory; GPU buffers cannot cross between sites, so turn off the program's use of GPU-aware MPI"))
	}
}

// input returns a buffer that is filled whenever t starts.
func (t *task) input(parts ...part) *buffer {
	t.in = t.buffer(parts, false)
	return t.in
}

// output returns a buffer that is emptied into its parts whenever t finishes.
func (t *task) output(parts ...part) *buffer {
	t.out = t.buffer(parts, false)
	return t.out
}

func (l *Layer) load(b *buffer) {
	if b == nil || !b.staged {
		return
	}
	rest := b.bytes
	for _, p := range b.parts {
		l.pack(rest[:p.size()], p)
		rest = rest[p.size():]
	}
}

// store is given how many of the bytes have come.
func (l *Layer) store(b *buffer, size int) {
	if b == nil || !b.staged {
		return
	}
	rest := b.bytes[:min(size, len(b.bytes))]
	for _, p := range b.parts {
		n := min(p.size(), len(rest))
		l.unpack(p, rest[:n])
		rest = rest[n:]
	}
}

// in returns b as elements of a size that divides its parts'.
func (b *buffer) in(unit int) core.Buffer { return core.Buffer{Bytes: b.bytes, Elem: max(unit, 1)} }

// counts returns how many such elements each part has.
func (b *buffer) counts(unit int) []int {
	counts := make([]int, len(b.parts))
	for i, p := range b.parts {
		counts[i] = p.size() / max(unit, 1)
	}
	return counts
}
