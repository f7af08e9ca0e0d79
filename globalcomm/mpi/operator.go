package mpi

import (
	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// foldSize is how many bytes the native MPI combines at a time, which bounds the copies and keeps them in the cache.
const foldSize = 64 << 10

// An operator is an operation on one datatype, applied to packed elements by the native MPI.
type operator struct {
	core.Op
	typ *datatype
}

func (t *task) operator(op native.Op, handle native.Datatype) operator {
	if op == mpi.OpNull {
		reject(mpi.ErrOp, "the operation is null")
	}
	typ := t.datatype(handle)
	// Reducing nothing has the native MPI say whether the operation is defined for the type.
	raise(op.Reduce(mpi.Shared, native.Data{At: mpi.Shared + 1, Type: handle}))
	commutative, err := op.Commutative()
	raise(err)
	t.hold(int(op))

	fold := foldDense
	if !typ.dense {
		fold = t.foldUnpacked
	}
	return operator{typ: typ, Op: core.Op{Commutative: commutative, Reduce: func(into, left, right []byte) {
		step := max(foldSize/typ.size, 1) * typ.size
		for from := 0; from < len(into); from += step {
			to := min(from+step, len(into))
			fold(op, typ, into[from:to], left[from:to], right[from:to])
		}
	}}}
}

func (o operator) elements(b *buffer) core.Buffer { return b.in(o.typ.size) }

func foldDense(op native.Op, typ *datatype, into, left, right []byte) {
	if &into[0] == &left[0] { // the native MPI overwrites the right operand
		saved := message.CopyBlock(left)
		defer saved.Release()
		left = saved.Data
	}
	copy(into, right)
	native.Sure(op.Reduce(native.AddressOf(left), native.Data{At: native.AddressOf(into), Count: len(into) / typ.size, Type: typ.handle}))
}

func (l *Layer) foldUnpacked(op native.Op, typ *datatype, into, left, right []byte) {
	n := len(into) / typ.size
	stride := (n - 1) * typ.extent // which may be negative
	unpacked := func(packed []byte) (part, func()) {
		// A user's operation may copy whole elements, gaps included.
		const margin = 64
		start := (typ.lower + min(stride, 0)) &^ (margin - 1)
		space := native.Allocate(max(stride, -stride) + max(typ.reach, typ.extent) + 3*margin)
		p := part{space + address(margin-start), n, typ}
		l.unpack(p, packed)
		return p, space.Free
	}
	a, freeA := unpacked(left)
	defer freeA()
	b, freeB := unpacked(right)
	defer freeB()
	native.Sure(op.Reduce(a.at, b.data()))
	l.pack(into, b)
}
