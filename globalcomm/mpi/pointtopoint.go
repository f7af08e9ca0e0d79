package mpi

import (
	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A peer within the site gets here only as one half of a Sendrecv, or in a
// blocking call that must advance other work. Its message is still the native MPI's.

func (l *Layer) checkTag(tag int) int {
	if limit := int(l.shared.TagUB); tag < 0 || tag > limit {
		reject(mpi.ErrTag, "the tag %d is outside 0 to %d", tag, limit)
	}
	return tag
}

// pattern returns a receive's source and tag as the core has them.
func (l *Layer) pattern(c *comm, from source, tag int) (coreSource, coreTag int) {
	coreSource, coreTag = core.AnySource, core.AnyTag
	if int(from) != mpi.AnySource {
		coreSource = c.peer(mpi.ErrRank, "source", int(from))
	}
	if tag != mpi.AnyTag {
		coreTag = l.checkTag(tag)
	}
	return coreSource, coreTag
}

// sender returns the launch of a send.
func (t *task) sender(d native.Data, to dest, tag int, handle native.Comm, near native.Send, mode message.Mode) func() operation {
	if t.comm = t.lookup(handle); !t.comm.far(int(to)) {
		return func() operation { return t.native(near.Start(d, int(to), tag, handle)) }
	}
	peer, tag := t.comm.peer(mpi.ErrRank, "destination", int(to)), t.checkTag(tag)
	b := t.input(t.part(d.At, d.Count, d.Type))
	return func() operation { return t.core(t.comm.core.Isend(b.in(b.unit), peer, tag, mode)) }
}

// receiver returns the launch of a receive.
func (t *task) receiver(d native.Data, from source, tag int, handle native.Comm) func() operation {
	if t.comm = t.lookup(handle); int(from) == mpi.ProcNull {
		return func() operation { return nobody{} }
	} else if !t.comm.far(int(from)) {
		return func() operation { return t.native(handle.Irecv(d, int(from), tag)) }
	}
	peer, tag := t.pattern(t.comm, from, tag)
	b := t.output(t.part(d.At, d.Count, d.Type))
	t.receives, t.needy = true, peer == core.AnySource
	return func() operation { return t.core(t.comm.core.Irecv(b.in(1), peer, tag)) }
}

// send serves for a ready send too.
func (t *task) send(at address, n int, typ native.Datatype, to dest, tag int, handle native.Comm) {
	t.launch = t.sender(native.Data{At: at, Count: n, Type: typ}, to, tag, handle, native.Isend, message.Standard)
}

func (t *task) ssend(at address, n int, typ native.Datatype, to dest, tag int, handle native.Comm) {
	t.launch = t.sender(native.Data{At: at, Count: n, Type: typ}, to, tag, handle, native.Issend, message.Synchronous)
}

// bsend sends a copy in memory of its own, and leaves the attached buffer to the native MPI.
func (t *task) bsend(at address, n int, typ native.Datatype, to dest, tag int, handle native.Comm) {
	t.launch = t.sender(native.Data{At: at, Count: n, Type: typ}, to, tag, handle, native.Ibsend, message.Standard)
	b := t.in
	if b == nil {
		return
	}
	peer := t.comm.peer(mpi.ErrRank, "destination", int(to))
	t.launch = func() operation {
		t.abandon(t.prepare(false, func(copied *task) {
			data := core.Buffer{Bytes: copied.space(len(b.bytes)), Elem: max(b.unit, 1)}
			copy(data.Bytes, b.bytes)
			copied.launch = func() operation { return t.core(t.comm.core.Isend(data, peer, tag, message.Standard)) }
		}))
		return nothing{}
	}
}

func (t *task) recv(at address, n int, typ native.Datatype, from source, tag int, handle native.Comm) {
	t.launch = t.receiver(native.Data{At: at, Count: n, Type: typ}, from, tag, handle)
}

func (t *task) sendrecv(sendAt address, sendCount int, sendType native.Datatype, to dest, sendTag int,
	recvAt address, recvCount int, recvType native.Datatype, from source, recvTag int, handle native.Comm,
) {
	send := t.sender(native.Data{At: sendAt, Count: sendCount, Type: sendType}, to, sendTag, handle, native.Isend, message.Standard)
	recv := t.receiver(native.Data{At: recvAt, Count: recvCount, Type: recvType}, from, recvTag, handle)
	t.launch = func() operation { return both{recv(), send()} }
}

func (t *task) sendrecvReplace(at address, n int, typ native.Datatype, to dest, sendTag int, from source, recvTag int, handle native.Comm) {
	saved := t.buffer([]part{t.part(at, n, typ)}, true)
	t.load(saved)
	recv := t.receiver(native.Data{At: at, Count: n, Type: typ}, from, recvTag, handle)
	t.launch = func() operation {
		// The type of a packed buffer of over 2 GiB lasts only as long as this call.
		op, _ := native.WithPacked(saved.bytes, func(d native.Data) (operation, error) {
			send := t.sender(d, to, sendTag, handle, native.Isend, message.Standard)
			t.load(t.in)
			return both{recv(), send()}, nil
		})
		return op
	}
}
