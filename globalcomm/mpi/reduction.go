package mpi

import (
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// operand returns a rank's contribution, which with MPI_IN_PLACE is in the receive buffer.
func (t *task) operand(sendAt, recvAt address, n int, o operator) *buffer {
	if sendAt == mpi.InPlace {
		sendAt = recvAt
	}
	return t.input(part{sendAt, count(n), o.typ})
}

func (t *task) reduce(sendAt, recvAt address, n int, typ native.Datatype, op native.Op, root int, handle native.Comm) {
	r, takesPart := t.rooted(handle, root)
	if !takesPart {
		return
	}
	o := t.operator(op, typ)
	var send, recv *buffer
	if r.isRoot {
		recv = t.output(part{recvAt, count(n), o.typ})
	}
	if !r.isRoot || !r.inter {
		send = t.operand(sendAt, recvAt, n, o)
	}
	if r.inter {
		s := t.sidedReduction(o, n, 1, send, 0, recv, 0, 0)
		t.launchCore(func() *core.Request { return r.on.Ireduce(s.fill(), s.result, s.op, r.root) })
		return
	}
	if recv == nil {
		recv = new(buffer)
	}
	t.launchCore(func() *core.Request { return r.on.Ireduce(o.elements(send), o.elements(recv), o.Op, r.root) })
}

func (t *task) allreduce(sendAt, recvAt address, n int, typ native.Datatype, op native.Op, handle native.Comm) {
	c, on := t.everyone(handle)
	o := t.operator(op, typ)
	send, recv := t.operand(sendAt, recvAt, n, o), t.output(part{recvAt, n, o.typ})
	if c.inter() {
		t.reduceAcross(on, o, n, send, recv, 0)
		return
	}
	t.launchCore(func() *core.Request { return on.Iallreduce(o.elements(send), o.elements(recv), o.Op) })
}

func (t *task) reduceScatter(sendAt, recvAt address, given native.Counts, typ native.Datatype, op native.Op, handle native.Comm) {
	counts := make([]int, t.spanning(handle).local.size)
	for rank := range counts {
		counts[rank] = given.Get(rank)
	}
	t.reduceAndScatter(sendAt, recvAt, counts, typ, op, handle)
}

func (t *task) reduceScatterBlock(sendAt, recvAt address, n int, typ native.Datatype, op native.Op, handle native.Comm) {
	t.reduceAndScatter(sendAt, recvAt, slices.Repeat([]int{n}, t.spanning(handle).local.size), typ, op, handle)
}

func (t *task) reduceAndScatter(sendAt, recvAt address, counts []int, typ native.Datatype, op native.Op, handle native.Comm) {
	c, on := t.everyone(handle)
	o := t.operator(op, typ)
	var before, total int
	for rank, n := range counts {
		if total += count(n); rank < c.rank() {
			before = total
		}
	}
	send, recv := t.operand(sendAt, recvAt, total, o), t.output(part{recvAt, counts[c.rank()], o.typ})
	if c.inter() {
		t.reduceAcross(on, o, total, send, recv, before)
		return
	}
	if o.typ.size == 0 {
		clear(counts)
	}
	t.launchCore(func() *core.Request { return on.IreduceScatter(o.elements(send), o.elements(recv), counts, o.Op) })
}

func (t *task) scan(sendAt, recvAt address, n int, typ native.Datatype, op native.Op, handle native.Comm) {
	t.prefix(sendAt, recvAt, n, typ, op, handle, false)
}

func (t *task) exscan(sendAt, recvAt address, n int, typ native.Datatype, op native.Op, handle native.Comm) {
	t.prefix(sendAt, recvAt, n, typ, op, handle, true)
}

func (t *task) prefix(sendAt, recvAt address, n int, typ native.Datatype, op native.Op, handle native.Comm, exclusive bool) {
	c, on := t.everyone(t.intra(handle).handle)
	o := t.operator(op, typ)
	send := t.operand(sendAt, recvAt, n, o)
	recv := send // rank 0 of an exclusive scan gets nothing, and need have no buffer
	if !exclusive || c.rank() > 0 {
		recv = t.output(part{recvAt, n, o.typ})
	}
	t.launchCore(func() *core.Request { return on.Iscan(o.elements(send), o.elements(recv), o.Op, exclusive) })
}

// reduceAcross gives each group of an intercommunicator the other's result, from element skip on.
func (t *task) reduceAcross(on *core.Comm, o operator, n int, send, recv *buffer, skip int) {
	ours := min(t.comm.local.first, 1)
	s := t.sidedReduction(o, n, 2, send, ours, recv, 1-ours, skip)
	t.launchCore(func() *core.Request { return on.Iallreduce(s.fill(), s.result, s.op) })
}

// A sidedReduction has a slot for each group's operand, which the other ranks leave empty.
type sidedReduction struct {
	op     core.Op
	fill   func() core.Buffer
	result core.Buffer
}

// slotHead says in its first byte whether a slot is full, and keeps the data aligned.
const slotHead = 16

// sidedReduction puts send, if not nil, in one slot of n elements. It fills recv, if not nil, from another.
func (t *task) sidedReduction(o operator, n, slots int, send *buffer, sendSlot int, recv *buffer, recvSlot, skip int) sidedReduction {
	size := n * o.typ.size
	stride := slotHead + (size+slotHead-1)/slotHead*slotHead
	operand, result := t.space(slots*stride), t.space(slots*stride)
	clear(operand)
	if recv != nil {
		t.finish = func(native.Receipt) { copy(recv.bytes, result[recvSlot*stride+slotHead+skip*o.typ.size:]) }
	}
	return sidedReduction{
		result: core.Buffer{Bytes: result, Elem: stride},
		fill: func() core.Buffer {
			if send != nil {
				operand[sendSlot*stride] = 1
				copy(operand[sendSlot*stride+slotHead:], send.bytes)
			}
			return core.Buffer{Bytes: operand, Elem: stride}
		},
		op: core.Op{Commutative: o.Commutative, Reduce: func(into, left, right []byte) {
			for at := 0; at < len(into); at += stride {
				into, left, right := into[at:][:stride], left[at:][:stride], right[at:][:stride]
				switch {
				case left[0] == 0 || size == 0:
					copy(into, right)
				case right[0] == 0:
					copy(into, left)
				default:
					into[0] = 1
					o.Reduce(into[slotHead:][:size], left[slotHead:][:size], right[slotHead:][:size])
				}
			}
		}},
	}
}
