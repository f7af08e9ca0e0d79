package mpi

import (
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// collective begins the description of one.
func (t *task) collective(handle native.Comm) *comm {
	t.comm, t.needy = t.spanning(handle), true
	return t.comm
}

// offshoot returns a core communicator for this collective alone, of some members or, if nil, of all.
func (c *comm) offshoot(members []int) *core.Comm {
	c.offshoots++
	return c.core.Offshoot(members, forCollective, c.offshoots)
}

// everyone returns the core communicator of a collective in which all ranks take part.
// A persistent one has its own, since ranks may start those in different orders.
func (t *task) everyone(handle native.Comm) (*comm, *core.Comm) {
	c := t.collective(handle)
	if t.persistent {
		return c, c.offshoot(nil)
	}
	return c, c.core
}

// rooted is where a collective with a root runs.
type rooted struct {
	on     *core.Comm
	root   int
	isRoot bool
	// On an intercommunicator, on is the root and then the other group, and the root has no block of its own.
	inter bool
}

// rooted reports false for a rank that takes no part.
func (t *task) rooted(handle native.Comm, root int) (rooted, bool) {
	c := t.collective(handle)
	switch {
	case !c.inter():
		_, on := t.everyone(handle)
		return rooted{on: on, root: c.peer(mpi.ErrRoot, "root", root), isRoot: root == c.rank()}, true
	case root == mpi.ProcNull:
		c.offshoots++
		t.launch = func() operation { return nothing{} }
		return rooted{}, false
	case root == mpi.Root:
		members := slices.Concat([]int{c.members[c.core.Rank()]}, c.remote.of(c.members))
		return rooted{on: c.offshoot(members), isRoot: true, inter: true}, true
	}
	members := slices.Concat([]int{c.members[c.peer(mpi.ErrRoot, "root", root)]}, c.local.of(c.members))
	return rooted{on: c.offshoot(members), inter: true}, true
}

func (t *task) launchCore(start func() *core.Request) {
	t.launch = func() operation { return t.core(start()) }
}

// blocks describes a buffer with a block for each peer, which is only looked at where it counts.
type blocks struct {
	at             address
	count          int           // of each, if equal
	counts, displs native.Counts // otherwise
	equal          bool
	typ            native.Datatype
	types          native.Handles[native.Datatype] // if not 0, one for each, with displacements in bytes
}

func equalBlocks(at address, n int, typ native.Datatype) blocks {
	return blocks{at: at, count: n, typ: typ, equal: true}
}

func (t *task) parts(b blocks) []part {
	parts := make([]part, t.comm.remote.size)
	var shared *datatype
	for i := range parts {
		n, displacement := b.count, i*b.count
		if !b.equal {
			n, displacement = b.counts.Get(i), b.displs.Get(i)
		}
		switch {
		case count(n) == 0:
		case b.types != 0:
			parts[i] = t.part(b.at+address(displacement), n, b.types.At(i).Get())
		default:
			if shared == nil {
				shared = t.datatype(b.typ)
			}
			parts[i] = part{b.at + address(displacement*shared.extent), n, shared}
		}
	}
	return parts
}

// unitOf returns an element size for both buffers of a collective.
func unitOf(send, recv *buffer) int {
	if recv.unit == 0 {
		return send.unit
	}
	return commonUnit(send.unit, recv.unit)
}

func (t *task) barrier(handle native.Comm) {
	_, on := t.everyone(handle)
	t.launchCore(on.Ibarrier)
}

func (t *task) bcast(at address, n int, typ native.Datatype, root int, handle native.Comm) {
	r, takesPart := t.rooted(handle, root)
	if !takesPart {
		return
	}
	buffer := t.output
	if r.isRoot {
		buffer = t.input
	}
	b := buffer(t.part(at, n, typ))
	t.launchCore(func() *core.Request { return r.on.Ibcast(b.in(b.unit), r.root) })
}

// rootParts returns the root's part for each rank of r, and this rank's own, which is inPlace if that is one of the former.
func (t *task) rootParts(r rooted, whole blocks, own native.Data) (all []part, one part, inPlace bool) {
	if r.isRoot {
		all = t.parts(whole)
	}
	switch {
	case r.isRoot && r.inter:
		return slices.Insert(all, 0, part{}), part{}, false
	case r.isRoot && own.At == mpi.InPlace:
		return all, all[r.root], true
	}
	return all, t.part(own.At, own.Count, own.Type), false
}

func (t *task) gather(sendAt address, sendCount int, sendType native.Datatype,
	recvAt address, recvCount int, recvType native.Datatype, root int, handle native.Comm,
) {
	t.gatherBlocks(native.Data{At: sendAt, Count: sendCount, Type: sendType}, equalBlocks(recvAt, recvCount, recvType), root, handle)
}

func (t *task) gatherv(sendAt address, sendCount int, sendType native.Datatype,
	recvAt address, counts, displs native.Counts, recvType native.Datatype, root int, handle native.Comm,
) {
	whole := blocks{at: recvAt, counts: counts, displs: displs, typ: recvType}
	t.gatherBlocks(native.Data{At: sendAt, Count: sendCount, Type: sendType}, whole, root, handle)
}

func (t *task) gatherBlocks(own native.Data, whole blocks, root int, handle native.Comm) {
	r, takesPart := t.rooted(handle, root)
	if !takesPart {
		return
	}
	all, one, _ := t.rootParts(r, whole, own)
	send, recv := t.input(one), t.output(all...)
	unit := unitOf(send, recv)
	t.launchCore(func() *core.Request {
		if whole.equal && !r.inter {
			return r.on.Igather(send.in(unit), recv.in(unit), r.root)
		}
		return r.on.Igatherv(send.in(unit), recv.in(unit), recv.counts(unit), r.root)
	})
}

func (t *task) scatter(sendAt address, sendCount int, sendType native.Datatype,
	recvAt address, recvCount int, recvType native.Datatype, root int, handle native.Comm,
) {
	t.scatterBlocks(equalBlocks(sendAt, sendCount, sendType), native.Data{At: recvAt, Count: recvCount, Type: recvType}, root, handle)
}

func (t *task) scatterv(sendAt address, counts, displs native.Counts, sendType native.Datatype,
	recvAt address, recvCount int, recvType native.Datatype, root int, handle native.Comm,
) {
	whole := blocks{at: sendAt, counts: counts, displs: displs, typ: sendType}
	t.scatterBlocks(whole, native.Data{At: recvAt, Count: recvCount, Type: recvType}, root, handle)
}

func (t *task) scatterBlocks(whole blocks, own native.Data, root int, handle native.Comm) {
	r, takesPart := t.rooted(handle, root)
	if !takesPart {
		return
	}
	all, one, inPlace := t.rootParts(r, whole, own)
	send, recv := t.input(all...), t.buffer([]part{one}, inPlace)
	if !inPlace { // or the block lands in a copy, since the send buffer may be read-only
		t.out = recv
	}
	unit := unitOf(send, recv)
	t.launchCore(func() *core.Request {
		if whole.equal && !r.inter {
			return r.on.Iscatter(send.in(unit), recv.in(unit), r.root)
		}
		return r.on.Iscatterv(send.in(unit), recv.in(unit), send.counts(unit), r.root)
	})
}

func (t *task) allgather(sendAt address, sendCount int, sendType native.Datatype,
	recvAt address, recvCount int, recvType native.Datatype, handle native.Comm,
) {
	t.allgatherBlocks(native.Data{At: sendAt, Count: sendCount, Type: sendType}, equalBlocks(recvAt, recvCount, recvType), handle)
}

func (t *task) allgatherv(sendAt address, sendCount int, sendType native.Datatype,
	recvAt address, counts, displs native.Counts, recvType native.Datatype, handle native.Comm,
) {
	whole := blocks{at: recvAt, counts: counts, displs: displs, typ: recvType}
	t.allgatherBlocks(native.Data{At: sendAt, Count: sendCount, Type: sendType}, whole, handle)
}

func (t *task) allgatherBlocks(own native.Data, whole blocks, handle native.Comm) {
	c, on := t.everyone(handle)
	all := t.parts(whole)
	if c.inter() { // where a rank does not know the counts of its own group
		t.exchange(on, slices.Repeat([]part{t.part(own.At, own.Count, own.Type)}, len(all)), all, false)
		return
	}
	one := all[c.rank()]
	if own.At != mpi.InPlace {
		one = t.part(own.At, own.Count, own.Type)
	}
	send, recv := t.input(one), t.output(all...)
	unit := unitOf(send, recv)
	t.launchCore(func() *core.Request {
		if whole.equal {
			return on.Iallgather(send.in(unit), recv.in(unit))
		}
		return on.Iallgatherv(send.in(unit), recv.in(unit), recv.counts(unit))
	})
}

func (t *task) alltoall(sendAt address, sendCount int, sendType native.Datatype,
	recvAt address, recvCount int, recvType native.Datatype, handle native.Comm,
) {
	t.alltoallBlocks(equalBlocks(sendAt, sendCount, sendType), equalBlocks(recvAt, recvCount, recvType), handle)
}

func (t *task) alltoallv(sendAt address, sendCounts, sendDispls native.Counts, sendType native.Datatype,
	recvAt address, recvCounts, recvDispls native.Counts, recvType native.Datatype, handle native.Comm,
) {
	t.alltoallBlocks(
		blocks{at: sendAt, counts: sendCounts, displs: sendDispls, typ: sendType},
		blocks{at: recvAt, counts: recvCounts, displs: recvDispls, typ: recvType}, handle)
}

func (t *task) alltoallw(sendAt address, sendCounts, sendDispls native.Counts, sendTypes native.Handles[native.Datatype],
	recvAt address, recvCounts, recvDispls native.Counts, recvTypes native.Handles[native.Datatype], handle native.Comm,
) {
	t.alltoallBlocks(
		blocks{at: sendAt, counts: sendCounts, displs: sendDispls, types: sendTypes},
		blocks{at: recvAt, counts: recvCounts, displs: recvDispls, types: recvTypes}, handle)
}

func (t *task) alltoallBlocks(send, recv blocks, handle native.Comm) {
	c, on := t.everyone(handle)
	if send.at == mpi.InPlace {
		send = recv
	}
	t.exchange(on, t.parts(send), t.parts(recv), recv.equal && !c.inter())
}

// exchange is given a part to send and one to receive for each peer.
func (t *task) exchange(on *core.Comm, sendParts, recvParts []part, equal bool) {
	byCoreRank := func(parts []part) []part {
		all := make([]part, on.Size())
		copy(all[t.comm.remote.first:], parts)
		return all
	}
	send, recv := t.input(byCoreRank(sendParts)...), t.output(byCoreRank(recvParts)...)
	unit := unitOf(send, recv)
	t.launchCore(func() *core.Request {
		if equal {
			return on.Ialltoall(send.in(unit), recv.in(unit))
		}
		return on.Ialltoallv(send.in(unit), send.counts(unit), recv.in(unit), recv.counts(unit))
	})
}
