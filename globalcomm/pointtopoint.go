package globalcomm

import (
	"cmp"
	"context"
	"fmt"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// Special ranks and tags.
const (
	AnySource = core.AnySource // receives from any rank
	AnyTag    = core.AnyTag    // receives any tag
	ProcNull  = core.ProcNull  // a peer with which every transfer is over at once, and moves nothing
	MaxTag    = core.MaxTag    // tags run from 0 to this
)

// A Status describes a received message.
//
//	Source int // the sender's rank in the communicator
//	Tag    int
//	Count  int // elements
//
// Whatever has received nothing reports ProcNull, AnyTag and 0.
type Status = core.Status

// Send sends data to the rank dst, and returns once data may be reused. That is
// usually before the receive is posted, but a correct program does not count on it.
func Send[T any](ctx context.Context, c *Comm, data []T, dst, tag int) error {
	return send(ctx, c, data, dst, tag, message.Standard)
}

// Ssend is like [Send], but returns only once a receive has matched the message.
// Between sites that costs a round trip.
func Ssend[T any](ctx context.Context, c *Comm, data []T, dst, tag int) error {
	return send(ctx, c, data, dst, tag, message.Synchronous)
}

func send[T any](ctx context.Context, c *Comm, data []T, dst, tag int, mode message.Mode) error {
	if err := checkElement[T](); err != nil {
		return fmt.Errorf("send: %w", err)
	}
	return c.core().Send(ctx, bufferOf(data), dst, tag, mode)
}

// Recv waits for a message from the rank src, or [AnySource], with the given tag,
// or [AnyTag]. A message shorter than buf fills its beginning; a longer one is [ErrTruncated].
func Recv[T any](ctx context.Context, c *Comm, buf []T, src, tag int) (Status, error) {
	if err := checkElement[T](); err != nil {
		return core.NoMessage(), fmt.Errorf("recv: %w", err)
	}
	return c.core().Recv(ctx, bufferOf(buf), src, tag)
}

// Sendrecv sends and receives at once, so that ranks in a ring cannot deadlock.
// data and buf may be the same slice.
func Sendrecv[S, R any](ctx context.Context, c *Comm, data []S, dst, sendTag int, buf []R, src, recvTag int) (Status, error) {
	if err := cmp.Or(checkElement[S](), checkElement[R]()); err != nil {
		return core.NoMessage(), fmt.Errorf("sendrecv: %w", err)
	}
	return c.core().Sendrecv(ctx, bufferOf(data), dst, sendTag, bufferOf(buf), src, recvTag)
}

// Isend starts a [Send]. data must not change until the request has finished.
func Isend[T any](c *Comm, data []T, dst, tag int) *Request {
	return start[T](c, "send", func(c *core.Comm) *core.Request { return c.Isend(bufferOf(data), dst, tag, message.Standard) })
}

// Issend starts an [Ssend].
func Issend[T any](c *Comm, data []T, dst, tag int) *Request {
	return start[T](c, "send", func(c *core.Comm) *core.Request { return c.Isend(bufferOf(data), dst, tag, message.Synchronous) })
}

// Irecv starts a [Recv]. buf must not be used until the request has finished.
func Irecv[T any](c *Comm, buf []T, src, tag int) *Request {
	return start[T](c, "recv", func(c *core.Comm) *core.Request { return c.Irecv(bufferOf(buf), src, tag) })
}

// Probe waits for a message that [Recv] would match, and describes it in elements of
// type T without receiving it. The next Recv for its source and tag gets that message.
func Probe[T any](ctx context.Context, c *Comm, src, tag int) (Status, error) {
	if err := checkElement[T](); err != nil {
		return core.NoMessage(), fmt.Errorf("probe: %w", err)
	}
	return c.core().Probe(ctx, src, tag, sizeOf[T]())
}

// Iprobe is like [Probe], but returns at once and reports whether there is such a message.
func Iprobe[T any](c *Comm, src, tag int) (status Status, found bool, err error) {
	if err := checkElement[T](); err != nil {
		return core.NoMessage(), false, fmt.Errorf("probe: %w", err)
	}
	return c.core().Iprobe(src, tag, sizeOf[T]())
}
