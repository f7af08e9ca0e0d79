package globalcomm

import (
	"context"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
)

// Reduce combines all ranks' send, element by element, into the root's recv.
// They are all equally long. At other ranks recv is ignored.
func Reduce[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T], root int) error {
	return c.complete(ctx, func() *Request { return Ireduce(c, send, recv, op, root) })
}

// Ireduce starts [Reduce].
func Ireduce[T any](c *Comm, send, recv []T, op Op[T], root int) *Request {
	return startReduction(c, "reduce", op, func(c *core.Comm, op core.Op) *core.Request {
		return c.Ireduce(bufferOf(send), bufferOf(recv), op, root)
	})
}

// Allreduce is like [Reduce], but gives every rank the result, with the same bits.
func Allreduce[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T]) error {
	return c.complete(ctx, func() *Request { return Iallreduce(c, send, recv, op) })
}

// Iallreduce starts [Allreduce].
func Iallreduce[T any](c *Comm, send, recv []T, op Op[T]) *Request {
	return startReduction(c, "allreduce", op, func(c *core.Comm, op core.Op) *core.Request {
		return c.Iallreduce(bufferOf(send), bufferOf(recv), op)
	})
}

// ReduceScatter is like [Reduce], but divides the result: rank i's recv gets the
// next counts[i] elements. All ranks give the same counts.
func ReduceScatter[T any](ctx context.Context, c *Comm, send, recv []T, counts []int, op Op[T]) error {
	return c.complete(ctx, func() *Request { return IreduceScatter(c, send, recv, counts, op) })
}

// IreduceScatter starts [ReduceScatter].
func IreduceScatter[T any](c *Comm, send, recv []T, counts []int, op Op[T]) *Request {
	return startReduction(c, "reduce-scatter", op, func(c *core.Comm, op core.Op) *core.Request {
		return c.IreduceScatter(bufferOf(send), bufferOf(recv), counts, op)
	})
}

// Scan gives rank i's recv the combination of the sends of ranks 0 to i.
func Scan[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T]) error {
	return c.complete(ctx, func() *Request { return Iscan(c, send, recv, op) })
}

// Iscan starts [Scan].
func Iscan[T any](c *Comm, send, recv []T, op Op[T]) *Request {
	return startReduction(c, "scan", op, func(c *core.Comm, op core.Op) *core.Request {
		return c.Iscan(bufferOf(send), bufferOf(recv), op, false)
	})
}

// Exscan is like [Scan], but leaves out the rank's own send. Rank 0's recv is not changed.
func Exscan[T any](ctx context.Context, c *Comm, send, recv []T, op Op[T]) error {
	return c.complete(ctx, func() *Request { return Iexscan(c, send, recv, op) })
}

// Iexscan starts [Exscan].
func Iexscan[T any](c *Comm, send, recv []T, op Op[T]) *Request {
	return startReduction(c, "exscan", op, func(c *core.Comm, op core.Op) *core.Request {
		return c.Iscan(bufferOf(send), bufferOf(recv), op, true)
	})
}
