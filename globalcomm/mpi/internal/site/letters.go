package site

import (
	"unsafe"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A collective's message is a letter on the private communicator, with tag 0. A small
// one encloses its data. A large one names the tag under which the data follows, straight
// from buffer to buffer. Matching happens here, since a context does not fit a native
// tag, and a native communicator for each would halve the number that a program can have.
const (
	letterSize  = 4000 // which the vendors send eagerly
	headSize    = int(unsafe.Sizeof(head{}))
	maxEnclosed = letterSize - headSize
)

type head struct {
	message.Envelope
	dataTag int // 0 if the data is enclosed
}

// A letter has arrived before its receive.
type letter struct {
	head
	entry    message.Entry[*letter]
	enclosed *message.Block
}

type postOffice struct {
	comm            native.Comm
	maxTag, lastTag int
	tray            native.Address // where the next letter lands
	listening       *pending
	stationery      []native.Address

	posted  message.Queue[*message.Transfer]
	letters message.Queue[*letter]
}

func (t *Transport) openPost(comm native.Comm) {
	t.post = postOffice{comm: comm, maxTag: native.MPI.World.Attribute(native.MPI.TagUB), tray: native.Allocate(letterSize)}
	t.listen()
}

func (t *Transport) closePost() {
	_, err := t.withdraw(t.post.listening)
	native.Sure(err)
}

func (t *Transport) listen() {
	o := &t.post
	request := native.Must(o.comm.Irecv(native.Data{At: o.tray, Count: letterSize, Type: native.MPI.Packed}, native.MPI.AnySource, 0))
	o.listening = t.polls.add(request, func(_ native.Status, err error) {
		native.Sure(err)
		h := *native.At[head](o.tray)
		var enclosed []byte
		if h.dataTag == 0 {
			enclosed = o.tray.Bytes(headSize + h.Size)[headSize:]
		}
		if e := o.posted.ReceiveFor(h.Key); e != nil {
			o.posted.Remove(e)
			t.deliver(h, enclosed, e.Value)
		} else {
			l := &letter{head: h, enclosed: message.CopyBlock(enclosed)}
			o.letters.Push(&l.entry, h.Key, l)
		}
		t.listen()
	})
}

func (t *Transport) sendLetter(send *message.Transfer) {
	o, to := &t.post, int(send.To)-t.first
	var sheet native.Address
	if last := len(o.stationery) - 1; last >= 0 {
		sheet, o.stationery = o.stationery[last], o.stationery[:last]
	} else {
		sheet = native.Allocate(letterSize)
	}
	h, size := head{Envelope: send.Envelope}, headSize
	if send.Size <= maxEnclosed {
		size += copy(sheet.Bytes(letterSize)[headSize:], send.Data)
	} else {
		o.lastTag = o.lastTag%o.maxTag + 1
		h.dataTag = o.lastTag
	}
	*native.At[head](sheet) = h

	t.transfer(to, sheet.Bytes(size), t.sender(to, 0), func() {
		if o.stationery = append(o.stationery, sheet); h.dataTag == 0 {
			send.Owner.Finished()
		}
	})
	if h.dataTag != 0 {
		t.transfer(to, send.Data, t.sender(to, h.dataTag), send.Owner.Finished)
	}
}

func (t *Transport) sender(to, tag int) func(native.Data) (native.Request, error) {
	return func(d native.Data) (native.Request, error) { return native.Isend.Start(d, to, tag, t.post.comm) }
}

func (t *Transport) recvLetter(recv *message.Transfer) {
	o := &t.post
	e := o.letters.MessageFor(recv.Key)
	if e == nil {
		o.posted.Push(&recv.Near, recv.Key, recv)
		return
	}
	o.letters.Remove(e)
	t.deliver(e.Value.head, e.Value.enclosed.Data, recv)
	e.Value.enclosed.Release()
}

func (t *Transport) deliver(h head, enclosed []byte, recv *message.Transfer) {
	if h.dataTag == 0 || h.Size != len(recv.Data) { // the collective reports a wrong size
		copy(recv.Data, enclosed)
		recv.Received(h.Envelope)
		return
	}
	from := int(h.Source) - t.first
	receive := func(d native.Data) (native.Request, error) { return t.post.comm.Irecv(d, from, h.dataTag) }
	t.transfer(from, recv.Data, receive, func() { recv.Received(h.Envelope) })
}

// transfer starts a send or a receive. The native MPI may need the peer to be awake at its start and its end.
func (t *Transport) transfer(peer int, data []byte, start func(native.Data) (native.Request, error), finished func()) {
	large := len(data) > letterSize
	t.bell.transfers.Add(+1)
	t.polls.add(native.Must(native.WithPacked(data, start)), func(_ native.Status, err error) {
		native.Sure(err)
		t.bell.transfers.Add(-1)
		if finished(); large {
			t.bell.ringPeer(peer)
		}
	})
	t.bell.ringPeer(peer)
}
