package globalcomm

import (
	"context"
	"fmt"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A Cart arranges the ranks of a communicator in a grid, in row-major order: the
// last coordinate varies fastest. The world's sites thus divide the first dimension.
type Cart struct {
	*Comm
	dims     []int
	periodic []bool
}

// Cart is a collective that returns a grid of exactly c's ranks, in their order, on a
// new communicator. periodic says which dimensions wrap around; nil means none.
func (c *Comm) Cart(ctx context.Context, dims []int, periodic []bool) (*Cart, error) {
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	if len(periodic) != len(dims) {
		return nil, fmt.Errorf("cart: %w", core.Invalid("%d dimensions, but %d entries in periodic", len(dims), len(periodic)))
	}
	if rest, ok := divideOut(c.Size(), dims); !ok || rest != 1 || slices.Contains(dims, 0) {
		return nil, fmt.Errorf("cart: %w", core.Invalid("a grid of %v does not have %d ranks", dims, c.Size()))
	}
	twin, err := c.Dup(ctx)
	if err != nil {
		return nil, err
	}
	return &Cart{twin, slices.Clone(dims), slices.Clone(periodic)}, nil
}

// Dims returns the extent of each dimension.
func (g *Cart) Dims() []int { return slices.Clone(g.dims) }

// Coords returns the coordinates of a rank. It panics if the grid has no such rank.
func (g *Cart) Coords(rank int) []int {
	if rank < 0 || rank >= g.Size() {
		panic(fmt.Sprintf("globalcomm: no rank %d in a grid of %v", rank, g.dims))
	}
	coords := make([]int, len(g.dims))
	for d, extent := range slices.Backward(g.dims) {
		coords[d], rank = rank%extent, rank/extent
	}
	return coords
}

// RankAt returns the rank at some coordinates, or [ProcNull] beyond an edge that does
// not wrap. It panics unless there is one coordinate for each dimension.
func (g *Cart) RankAt(coords ...int) int {
	if len(coords) != len(g.dims) {
		panic(fmt.Sprintf("globalcomm: %d coordinates for a grid of %v", len(coords), g.dims))
	}
	rank := 0
	for d, extent := range g.dims {
		wrapped := (coords[d]%extent + extent) % extent
		if wrapped != coords[d] && !g.periodic[d] {
			return ProcNull
		}
		rank = rank*extent + wrapped
	}
	return rank
}

// Shift returns the caller's partners in a [Sendrecv] that moves data by some
// steps along a dimension. Either may be [ProcNull]. It panics if there is no such dimension.
func (g *Cart) Shift(dim, steps int) (src, dst int) {
	coords := g.Coords(g.Rank())
	coords[dim] -= steps
	src = g.RankAt(coords...)
	coords[dim] += 2 * steps
	return src, g.RankAt(coords...)
}

// Sub is a collective that returns the caller's slice of the grid along the
// dimensions to keep, such as its row, on a new communicator.
func (g *Cart) Sub(ctx context.Context, keep ...bool) (*Cart, error) {
	if len(keep) != len(g.dims) {
		return nil, fmt.Errorf("sub: %w", core.Invalid("%d dimensions, but %d entries in keep", len(g.dims), len(keep)))
	}
	var sub Cart
	corner := g.Coords(g.Rank())
	for d, kept := range keep {
		if kept {
			sub.dims, sub.periodic, corner[d] = append(sub.dims, g.dims[d]), append(sub.periodic, g.periodic[d]), 0
		}
	}
	var err error
	if sub.Comm, err = g.Split(ctx, g.RankAt(corner...), 0); err != nil {
		return nil, err
	}
	return &sub, nil
}

// Dims returns extents for a grid of some ranks. It keeps the positive entries of
// fixed, and replaces the zeroes by descending extents that are as equal as can be.
func Dims(ranks int, fixed ...int) ([]int, error) {
	free := 0
	for _, extent := range fixed {
		if extent == 0 {
			free++
		}
	}
	var factors []int
	rest, ok := divideOut(ranks, fixed)
	if ok = ok && ranks > 0 && ranks <= wire.MaxRanks; ok {
		factors, ok = evenFactors(rest, free, rest)
	}
	if !ok {
		return nil, fmt.Errorf("dims: %w", core.Invalid("no grid of the form %v has %d ranks", fixed, ranks))
	}
	dims := slices.Clone(fixed)
	for d := range dims {
		if dims[d] == 0 {
			dims[d], factors = factors[0], factors[1:]
		}
	}
	return dims, nil
}

// divideOut divides n by each extent but the zeroes, and reports whether they all go into it.
func divideOut(n int, extents []int) (rest int, ok bool) {
	for _, extent := range extents {
		if extent < 0 || extent > 0 && n%extent != 0 {
			return 0, false
		}
		n /= max(extent, 1)
	}
	return n, true
}

// evenFactors writes n as count descending factors up to limit, the larger ones as small as possible.
func evenFactors(n, count, limit int) ([]int, bool) {
	if n == 1 || count == 0 {
		return slices.Repeat([]int{1}, count), n == 1
	}
	for first := 2; first <= min(n, limit); first++ {
		if n%first == 0 {
			if others, ok := evenFactors(n/first, count-1, first); ok {
				return append([]int{first}, others...), true
			}
		}
	}
	return nil, false
}
