package globalcomm

import (
	"context"
	"fmt"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/grid"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A Cart arranges the ranks of a communicator in a grid, in row-major order: the
// last coordinate varies fastest. The world's sites thus divide the first dimension.
type Cart struct {
	*Comm
	grid grid.Grid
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
	if cells, ok := grid.Cells(dims, c.Size()); !ok || cells != c.Size() {
		return nil, fmt.Errorf("cart: %w", core.Invalid("a grid of %v does not have %d ranks", dims, c.Size()))
	}
	twin, err := c.Dup(ctx)
	if err != nil {
		return nil, err
	}
	return &Cart{twin, grid.Grid{Dims: slices.Clone(dims), Periodic: slices.Clone(periodic)}}, nil
}

// Dims returns the extent of each dimension.
func (g *Cart) Dims() []int { return slices.Clone(g.grid.Dims) }

// Coords returns the coordinates of a rank. It panics if the grid has no such rank.
func (g *Cart) Coords(rank int) []int {
	if rank < 0 || rank >= g.Size() {
		panic(fmt.Sprintf("globalcomm: no rank %d in a grid of %v", rank, g.grid.Dims))
	}
	return g.grid.Coords(rank)
}

// RankAt returns the rank at some coordinates, or [ProcNull] beyond an edge that does
// not wrap. It panics unless there is one coordinate for each dimension.
func (g *Cart) RankAt(coords ...int) int {
	if len(coords) != len(g.grid.Dims) {
		panic(fmt.Sprintf("globalcomm: %d coordinates for a grid of %v", len(coords), g.grid.Dims))
	}
	if rank, inside := g.grid.RankAt(coords); inside {
		return rank
	}
	return ProcNull
}

// Shift returns the caller's partners in a [Sendrecv] that moves data by some
// steps along a dimension. Either may be [ProcNull]. It panics if there is no such dimension.
func (g *Cart) Shift(dim, steps int) (src, dst int) {
	return g.grid.Step(g.Rank(), dim, -steps, ProcNull), g.grid.Step(g.Rank(), dim, steps, ProcNull)
}

// Sub is a collective that returns the caller's slice of the grid along the
// dimensions to keep, such as its row, on a new communicator.
func (g *Cart) Sub(ctx context.Context, keep ...bool) (*Cart, error) {
	if len(keep) != len(g.grid.Dims) {
		return nil, fmt.Errorf("sub: %w", core.Invalid("%d dimensions, but %d entries in keep", len(g.grid.Dims), len(keep)))
	}
	sub, corner := g.grid.Sub(g.Rank(), keep)
	slice, err := g.Split(ctx, corner, 0)
	if err != nil {
		return nil, err
	}
	return &Cart{slice, sub}, nil
}

// Dims returns extents for a grid of some ranks. It keeps the positive entries of
// fixed, and replaces the zeroes by descending extents that are as equal as can be.
func Dims(ranks int, fixed ...int) ([]int, error) {
	if ranks <= wire.MaxRanks {
		if dims, ok := grid.Dims(ranks, fixed); ok {
			return dims, nil
		}
	}
	return nil, fmt.Errorf("dims: %w", core.Invalid("no grid of the form %v has %d ranks", fixed, ranks))
}
