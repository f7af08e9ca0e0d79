// Package site lets the communicator's core reach the ranks of its site through the native MPI.
package site

import (
	"errors"

	"github.com/farspan-hpc/farspan/globalcomm/internal/insite"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A Resolver returns the native communicator of a user's context, and the global rank of each of its native ranks.
type Resolver func(context uint64) (handle native.Comm, members []int)

// A Transport is the one rank of an MPI process. It is its own endpoint.
//
// Messages of collectives all travel on one private communicator; see letters.go.
// Of a user's messages it sees only the receives from any source, which it posts on the
// user's own communicator. The others go straight to the native MPI.
type Transport struct {
	first   int // the global rank of native rank 0
	resolve Resolver
	bell    *Bell
	polls   *poller
	status  native.Status

	wildcards map[*message.Transfer]*pending
	post      postOffice
}

// New is a collective of the site's processes.
func New(resolve Resolver) *Transport {
	t := &Transport{resolve: resolve, status: native.NewStatus(1), wildcards: map[*message.Transfer]*pending{}}
	private := native.MPI.World.Private()
	t.bell = newBell(private)
	t.polls = newPoller()
	t.openPost(private)
	return t
}

// Place tells t the global rank of the site's first rank, and returns t.
func (t *Transport) Place(first int) insite.Transport {
	t.first = first
	return t
}

// Close is a collective of the site's processes, once they have all finished.
func (t *Transport) Close() {
	t.closePost()
	t.bell.close()
}

// Bell returns the rank's bell.
func (t *Transport) Bell() *Bell { return t.bell }

// Attach implements insite.Transport.
func (t *Transport) Attach(int32) (insite.Endpoint, insite.Bell) { return t, t.bell }

// NewBlock implements insite.Transport.
func (*Transport) NewBlock(size int) *message.Block {
	if size <= maxEnclosed {
		return message.NewBlock(size) // which is copied on its way
	}
	return native.NewBlock(size)
}

// Networked implements insite.Transport. The native MPI does not say what joins its ranks.
func (*Transport) Networked() bool { return false }

// Stop implements insite.Transport. There is nothing to wait for: the process exits when its job fails.
func (*Transport) Stop() {}

// Retire implements insite.Endpoint. What becomes of a user's unreceived message is the native MPI's affair.
func (*Transport) Retire() error { return nil }

// Poll implements insite.Endpoint. It avoids polls that find nothing, in which an MPI may give up the processor.
func (t *Transport) Poll() {
	expecting := t.post.posted.First() != nil || t.bell.transfers.Load() > 0 || len(t.wildcards) > 0
	if (t.bell.pollDue.Swap(false) || expecting) && t.polls.poll() {
		t.bell.Ring()
	}
}

// Send implements insite.Endpoint.
func (t *Transport) Send(send *message.Transfer) error {
	if !send.Collective() {
		return errors.New("a user's message within the site was not given to the native MPI")
	}
	t.sendLetter(send)
	return nil
}

// Recv implements insite.Endpoint.
func (t *Transport) Recv(recv *message.Transfer) {
	if recv.Collective() {
		t.recvLetter(recv)
		return
	}
	handle, members := t.resolve(recv.Context)
	request := native.Must(native.WithPacked(recv.Data, func(d native.Data) (native.Request, error) {
		return handle.Irecv(d, native.MPI.AnySource, nativeTag(recv.Tag))
	}))
	t.bell.Hurry(+1)
	t.wildcards[recv] = t.polls.add(request, func(status native.Status, err error) {
		t.forget(recv)
		e := envelope(recv.Context, members, status.Get())
		if err != nil { // a posted receive can fail in no other way
			e.Size = max(e.Size, len(recv.Data)+1)
		}
		recv.Received(e)
	})
}

func (t *Transport) forget(wildcard *message.Transfer) {
	delete(t.wildcards, wildcard)
	t.bell.Hurry(-1)
}

// Cancel implements insite.Endpoint.
func (t *Transport) Cancel(recv *message.Transfer) bool {
	p := t.wildcards[recv]
	if p == nil {
		return false
	}
	cancelled, err := t.withdraw(p)
	if cancelled {
		t.forget(recv)
	} else {
		p.finished(t.status, err)
	}
	return cancelled
}

// withdraw completes a receive at once, and leaves its status in t.status.
func (t *Transport) withdraw(p *pending) (cancelled bool, err error) {
	t.polls.remove(p)
	native.Sure(p.request.Cancel())
	err = p.request.Wait(t.status)
	return t.status.Get().Cancelled, err
}

// Probe implements insite.Endpoint.
func (t *Transport) Probe(pattern message.Key) (message.Envelope, bool) {
	handle, members := t.resolve(pattern.Context)
	if !native.Must(handle.Iprobe(native.MPI.AnySource, nativeTag(pattern.Tag), 0, t.status)) {
		return message.Envelope{}, false
	}
	return envelope(pattern.Context, members, t.status.Get()), true
}

func nativeTag(tag int32) int {
	if tag == message.Any {
		return native.MPI.AnyTag
	}
	return int(tag)
}

func envelope(context uint64, members []int, r native.Receipt) message.Envelope {
	return message.Envelope{Key: message.Key{Context: context, Source: int32(members[r.Source]), Tag: int32(r.Tag)}, Size: r.Bytes}
}
