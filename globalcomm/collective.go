package globalcomm

import (
	"context"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
)

// complete is the blocking form of a collective.
func (c *Comm) complete(ctx context.Context, begin func() *Request) error {
	if err := c.core().Interrupted(ctx); err != nil {
		return err
	}
	_, err := begin().core().Complete(ctx)
	return err
}

// Barrier returns once every rank of c has called it.
func (c *Comm) Barrier(ctx context.Context) error { return c.complete(ctx, c.Ibarrier) }

// Ibarrier starts [Comm.Barrier].
func (c *Comm) Ibarrier() *Request { return (*Request)(c.core().Ibarrier()) }

// Bcast copies the root's buf into every other rank's, which must be as long.
func Bcast[T any](ctx context.Context, c *Comm, buf []T, root int) error {
	return c.complete(ctx, func() *Request { return Ibcast(c, buf, root) })
}

// Ibcast starts [Bcast].
func Ibcast[T any](c *Comm, buf []T, root int) *Request {
	return start[T](c, "bcast", func(c *core.Comm) *core.Request {
		return c.Ibcast(bufferOf(buf), root)
	})
}

// Gather puts every rank's send into the root's recv, in the order of the ranks.
// The sends are equally long. At other ranks recv is ignored.
func Gather[T any](ctx context.Context, c *Comm, send, recv []T, root int) error {
	return c.complete(ctx, func() *Request { return Igather(c, send, recv, root) })
}

// Igather starts [Gather].
func Igather[T any](c *Comm, send, recv []T, root int) *Request {
	return start[T](c, "gather", func(c *core.Comm) *core.Request {
		return c.Igather(bufferOf(send), bufferOf(recv), root)
	})
}

// Gatherv is like [Gather], but rank i sends counts[i] elements.
// At ranks other than the root, recv and counts are ignored.
func Gatherv[T any](ctx context.Context, c *Comm, send, recv []T, counts []int, root int) error {
	return c.complete(ctx, func() *Request { return Igatherv(c, send, recv, counts, root) })
}

// Igatherv starts [Gatherv].
func Igatherv[T any](c *Comm, send, recv []T, counts []int, root int) *Request {
	return start[T](c, "gatherv", func(c *core.Comm) *core.Request {
		return c.Igatherv(bufferOf(send), bufferOf(recv), counts, root)
	})
}

// Scatter cuts the root's send into equal blocks, and puts block i into rank i's recv.
// At other ranks send is ignored.
func Scatter[T any](ctx context.Context, c *Comm, send, recv []T, root int) error {
	return c.complete(ctx, func() *Request { return Iscatter(c, send, recv, root) })
}

// Iscatter starts [Scatter].
func Iscatter[T any](c *Comm, send, recv []T, root int) *Request {
	return start[T](c, "scatter", func(c *core.Comm) *core.Request {
		return c.Iscatter(bufferOf(send), bufferOf(recv), root)
	})
}

// Scatterv is like [Scatter], but rank i receives counts[i] elements.
// At ranks other than the root, send and counts are ignored.
func Scatterv[T any](ctx context.Context, c *Comm, send, recv []T, counts []int, root int) error {
	return c.complete(ctx, func() *Request { return Iscatterv(c, send, recv, counts, root) })
}

// Iscatterv starts [Scatterv].
func Iscatterv[T any](c *Comm, send, recv []T, counts []int, root int) *Request {
	return start[T](c, "scatterv", func(c *core.Comm) *core.Request {
		return c.Iscatterv(bufferOf(send), bufferOf(recv), counts, root)
	})
}

// Allgather is like [Gather], but fills every rank's recv.
func Allgather[T any](ctx context.Context, c *Comm, send, recv []T) error {
	return c.complete(ctx, func() *Request { return Iallgather(c, send, recv) })
}

// Iallgather starts [Allgather].
func Iallgather[T any](c *Comm, send, recv []T) *Request {
	return start[T](c, "allgather", func(c *core.Comm) *core.Request {
		return c.Iallgather(bufferOf(send), bufferOf(recv))
	})
}

// Allgatherv is like [Allgather], but rank i sends counts[i] elements. All ranks give the same counts.
func Allgatherv[T any](ctx context.Context, c *Comm, send, recv []T, counts []int) error {
	return c.complete(ctx, func() *Request { return Iallgatherv(c, send, recv, counts) })
}

// Iallgatherv starts [Allgatherv].
func Iallgatherv[T any](c *Comm, send, recv []T, counts []int) *Request {
	return start[T](c, "allgatherv", func(c *core.Comm) *core.Request {
		return c.Iallgatherv(bufferOf(send), bufferOf(recv), counts)
	})
}

// Alltoall cuts send and recv into a block for each rank.
// Block j of rank i's send becomes block i of rank j's recv.
func Alltoall[T any](ctx context.Context, c *Comm, send, recv []T) error {
	return c.complete(ctx, func() *Request { return Ialltoall(c, send, recv) })
}

// Ialltoall starts [Alltoall].
func Ialltoall[T any](c *Comm, send, recv []T) *Request {
	return start[T](c, "alltoall", func(c *core.Comm) *core.Request {
		return c.Ialltoall(bufferOf(send), bufferOf(recv))
	})
}

// Alltoallv is like [Alltoall], but the caller sends sendCounts[i] elements to
// rank i, and receives recvCounts[i] from it. A count of zero costs no message.
func Alltoallv[T any](ctx context.Context, c *Comm, send, recv []T, sendCounts, recvCounts []int) error {
	return c.complete(ctx, func() *Request { return Ialltoallv(c, send, recv, sendCounts, recvCounts) })
}

// Ialltoallv starts [Alltoallv].
func Ialltoallv[T any](c *Comm, send, recv []T, sendCounts, recvCounts []int) *Request {
	return start[T](c, "alltoallv", func(c *core.Comm) *core.Request {
		return c.Ialltoallv(bufferOf(send), sendCounts, bufferOf(recv), recvCounts)
	})
}
