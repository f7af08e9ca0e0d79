package core

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"unsafe"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// Special ranks and tags.
const (
	AnySource = message.Any
	AnyTag    = message.Any
	ProcNull  = -2
	MaxTag    = math.MaxInt32
)

// A Buffer is the memory of a whole number of elements.
type Buffer struct {
	Bytes []byte
	Elem  int // bytes in an element; at least 1
}

// Len returns the number of elements.
func (b Buffer) Len() int { return len(b.Bytes) / b.Elem }

// elemHint returns an element size as a frame can carry it.
func elemHint(elem int) uint8 {
	if elem > math.MaxUint8 {
		return 0
	}
	return uint8(elem)
}

func (c *Comm) checkSend(dst, tag int) error {
	if tag < 0 || tag > MaxTag {
		return Invalid("tag %d is outside 0 to %d", tag, MaxTag)
	}
	if dst == ProcNull {
		return c.checkLive()
	}
	return c.checkRank("destination", dst)
}

// pattern returns the key of a receive. Its source is meaningless for ProcNull.
func (c *Comm) pattern(src, tag int) (message.Key, error) {
	key := message.Key{Context: c.context, Source: message.Any, Tag: int32(tag)}
	if tag < AnyTag || tag > MaxTag {
		return key, Invalid("tag %d is neither AnyTag nor within 0 to %d", tag, MaxTag)
	}
	if src == AnySource || src == ProcNull {
		return key, c.checkLive()
	}
	if err := c.checkRank("source", src); err != nil {
		return key, err
	}
	key.Source = c.group.globals[src]
	return key, nil
}

// Isend starts a send.
func (c *Comm) Isend(data Buffer, dst, tag int, mode message.Mode) *Request {
	return c.isend(new(Request), data, dst, tag, mode)
}

func (c *Comm) isend(q *Request, data Buffer, dst, tag int, mode message.Mode) *Request {
	q.comm, q.call, q.kind = c, "send", sending
	if err := c.checkSend(dst, tag); err != nil || dst == ProcNull {
		q.settle(err)
		return q
	}
	t := &q.transfer
	t.Context, t.Tag, t.To = c.context, int32(tag), c.group.globals[dst]
	t.Data, t.Mode, t.Elem = data.Bytes, mode, elemHint(data.Elem)
	t.Hint = message.Mix(message.Mix(uint32(tag), c.context), uint64(len(t.Data)))

	r := c.rank
	r.Brake.Enter()
	defer r.Brake.Leave()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.startSend(q) {
		r.sending.Add(1)
	}
	return q
}

// Irecv starts a receive.
func (c *Comm) Irecv(buf Buffer, src, tag int) *Request { return c.irecv(new(Request), buf, src, tag) }

func (c *Comm) irecv(q *Request, buf Buffer, src, tag int) *Request {
	q.comm, q.call, q.kind, q.elem = c, "recv", receiving, buf.Elem
	key, err := c.pattern(src, tag)
	if err != nil || src == ProcNull {
		q.settle(err)
		return q
	}
	q.transfer.Key, q.transfer.Data = key, buf.Bytes

	r := c.rank
	r.Brake.Enter()
	defer r.Brake.Leave()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.startRecv(q)
	return q
}

// Interrupted returns the job's failure or the end of ctx. A blocking call then starts nothing.
func (c *Comm) Interrupted(ctx context.Context) error { return c.rank.process.interruption(ctx) }

// Send is Isend and Complete, without allocating.
func (c *Comm) Send(ctx context.Context, data Buffer, dst, tag int, mode message.Mode) error {
	if err := c.Interrupted(ctx); err != nil {
		return err
	}
	q := c.isend(requests.Get(), data, dst, tag, mode)
	defer q.recycle()
	_, err := q.Complete(ctx)
	return err
}

// Recv is Irecv and Complete, without allocating.
func (c *Comm) Recv(ctx context.Context, buf Buffer, src, tag int) (Status, error) {
	if err := c.Interrupted(ctx); err != nil {
		return NoMessage(), err
	}
	q := c.irecv(requests.Get(), buf, src, tag)
	defer q.recycle()
	return q.Complete(ctx)
}

// Sendrecv sends and receives at once. The buffers may overlap.
func (c *Comm) Sendrecv(ctx context.Context, data Buffer, dst, sendTag int, buf Buffer, src, recvTag int) (Status, error) {
	_, err := c.pattern(src, recvTag)
	if err = cmp.Or(c.checkSend(dst, sendTag), err); err != nil {
		return NoMessage(), fmt.Errorf("sendrecv: %w", err)
	}
	if err := c.Interrupted(ctx); err != nil {
		return NoMessage(), err
	}
	if overlap(data.Bytes, buf.Bytes) {
		saved := message.CopyBlock(data.Bytes)
		defer saved.Release()
		data.Bytes = saved.Data
	}
	recv := c.irecv(requests.Get(), buf, src, recvTag)
	defer recv.recycle()
	send := c.isend(requests.Get(), data, dst, sendTag, message.Standard)
	defer send.recycle()
	if _, err := send.Complete(ctx); err != nil {
		recv.Cancel()
		status, _ := recv.Wait(context.Background())
		return status, err
	}
	return recv.Complete(ctx)
}

// overlap reports whether a and b share memory.
func overlap(a, b []byte) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	startA, startB := uintptr(unsafe.Pointer(&a[0])), uintptr(unsafe.Pointer(&b[0]))
	return startA < startB+uintptr(len(b)) && startB < startA+uintptr(len(a))
}
