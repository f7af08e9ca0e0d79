package mpi

import (
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/grid"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A topology is a cart or a graph.
type topology interface {
	// apply returns a copy of a native communicator that has the topology.
	apply(native.Comm) (native.Comm, error)
}

type cart struct{ grid.Grid }

func (g cart) apply(c native.Comm) (native.Comm, error) { return c.Cart(g.Dims, g.Periodic) }

// A graph's index gives, for each rank, where its neighbours end among the edges.
type graph struct{ index, edges []int }

func (g graph) apply(c native.Comm) (native.Comm, error) { return c.Graph(g.index, g.edges) }

func topologyOf[T topology](l *Layer, handle native.Comm) (*comm, T) {
	c := l.spanning(handle)
	t, ok := c.topology.(T)
	if !ok {
		reject(mpi.ErrTopology, "the communicator does not have this kind of topology")
	}
	return c, t
}

// arrange returns a handle for the ranks of c that have a place in t. This rank's may be Undefined.
func (l *Layer) arrange(c *comm, t topology, color, place int) native.Comm {
	if place == mpi.Undefined {
		color = core.Undefined
	}
	arranged := l.split(c, color, place)
	if arranged != nil {
		arranged.topology = t
	}
	return l.adopt(arranged, l.bySplit(c.handle))
}

// placeAmong returns c's rank if it is one of the first n.
func placeAmong(c *comm, n int) int {
	if c.rank() < n {
		return c.rank()
	}
	return mpi.Undefined
}

func (l *Layer) topoTest(handle native.Comm, kind ints) {
	switch l.spanning(handle).topology.(type) {
	case cart:
		kind.Set(mpi.Cart)
	case graph:
		kind.Set(mpi.Graph)
	default:
		kind.Set(mpi.Undefined)
	}
}

func (*Layer) dimsCreate(ranks, ndims int, dims ints) {
	fixed := dims.Read(dimensions(ndims))
	extents, ok := grid.Dims(ranks, fixed)
	if !ok {
		reject(mpi.ErrDims, "no grid of the form %v has %d ranks", fixed, ranks)
	}
	dims.Write(extents)
}

func dimensions(n int) int {
	if n < 0 {
		reject(mpi.ErrDims, "the number of dimensions, %d, is negative", n)
	}
	return n
}

func flags(p ints, n int) []bool {
	values := make([]bool, n)
	for i := range values {
		values[i] = p.At(i).Get() != 0
	}
	return values
}

// newCart returns a grid for c, and this rank's place in it.
func newCart(c *comm, ndims int, dims, periods ints, reorder bool) (g cart, place int) {
	g.Dims, g.Periodic = dims.Read(dimensions(ndims)), flags(periods, ndims)
	cells, ok := grid.Cells(g.Dims, c.local.size)
	if !ok {
		reject(mpi.ErrArg, "%d ranks cannot fill a grid of %v", c.local.size, g.Dims)
	}
	if place = placeAmong(c, cells); !reorder || place == mpi.Undefined {
		return g, place
	}
	siteOf := make([]int, cells)
	for rank := range siteOf {
		siteOf[rank] = c.core.SiteOf(rank)
	}
	return g, g.Arrange(siteOf)[place]
}

func (l *Layer) cartCreate(handle native.Comm, ndims int, dims, periods ints, reorder int, result comms) {
	c := l.intra(handle)
	g, place := newCart(c, ndims, dims, periods, reorder != 0)
	result.Set(l.arrange(c, g, 0, place))
}

func (l *Layer) cartMap(handle native.Comm, ndims int, dims, periods, rank ints) {
	_, place := newCart(l.intra(handle), ndims, dims, periods, true)
	rank.Set(place)
}

func (l *Layer) cartSub(handle native.Comm, keep ints, result comms) {
	c, g := topologyOf[cart](l, handle)
	sub, corner := g.Sub(c.rank(), flags(keep, len(g.Dims)))
	place := c.rank()
	if len(sub.Dims) == 0 && place > 0 && mpi.MPICH != 0 {
		place = mpi.Undefined // MPICH makes one grid of no dimensions, and others one for each rank
	}
	result.Set(l.arrange(c, cart{sub}, corner, place))
}

func (l *Layer) cartdimGet(handle native.Comm, ndims ints) {
	_, g := topologyOf[cart](l, handle)
	ndims.Set(len(g.Dims))
}

func (l *Layer) cartGet(handle native.Comm, space int, dims, periods, coords ints) {
	c, g := topologyOf[cart](l, handle)
	dims.Write(first(space, g.Dims))
	coords.Write(first(space, g.Coords(c.rank())))
	for d, periodic := range first(space, g.Periodic) {
		periods.At(d).SetFlag(periodic)
	}
}

// first returns as many values as there is space for.
func first[T any](space int, values []T) []T { return values[:min(count(space), len(values))] }

func (l *Layer) cartRank(handle native.Comm, coords, rank ints) {
	_, g := topologyOf[cart](l, handle)
	at := coords.Read(len(g.Dims))
	found, inside := g.RankAt(at)
	if !inside {
		reject(mpi.ErrArg, "%v lies outside a grid of %v", at, g.Dims)
	}
	rank.Set(found)
}

func (l *Layer) cartCoords(handle native.Comm, rank, space int, coords ints) {
	c, g := topologyOf[cart](l, handle)
	coords.Write(first(space, g.Coords(c.peer(mpi.ErrRank, "rank", rank))))
}

func (l *Layer) cartShift(handle native.Comm, dim, steps int, from, to ints) {
	c, g := topologyOf[cart](l, handle)
	if dim < 0 || dim >= len(g.Dims) {
		reject(mpi.ErrDims, "a grid of %v has no dimension %d", g.Dims, dim)
	}
	from.Set(g.Step(c.rank(), dim, -steps, mpi.ProcNull))
	to.Set(g.Step(c.rank(), dim, steps, mpi.ProcNull))
}

func newGraph(c *comm, nodes int, index, edges ints) (g graph) {
	if nodes < 0 || nodes > c.local.size {
		reject(mpi.ErrArg, "%d ranks cannot fill a graph of %d nodes", c.local.size, nodes)
	}
	if g.index = index.Read(nodes); nodes == 0 {
		return g
	}
	if g.index[0] < 0 || !slices.IsSorted(g.index) {
		reject(mpi.ErrArg, "the index is not ascending from 0")
	}
	g.edges = edges.Read(g.index[nodes-1])
	if slices.ContainsFunc(g.edges, func(node int) bool { return node < 0 || node >= nodes }) {
		reject(mpi.ErrArg, "an edge leads outside the graph's %d nodes", nodes)
	}
	return g
}

func (l *Layer) graphCreate(handle native.Comm, nodes int, index, edges ints, _ int, result comms) {
	c := l.intra(handle)
	result.Set(l.arrange(c, newGraph(c, nodes, index, edges), 0, placeAmong(c, nodes)))
}

func (l *Layer) graphMap(handle native.Comm, nodes int, index, edges, rank ints) {
	c := l.intra(handle)
	rank.Set(placeAmong(c, len(newGraph(c, nodes, index, edges).index)))
}

func (l *Layer) graphdimsGet(handle native.Comm, nodes, edges ints) {
	_, g := topologyOf[graph](l, handle)
	nodes.Set(len(g.index))
	edges.Set(len(g.edges))
}

func (l *Layer) graphGet(handle native.Comm, indexSpace, edgeSpace int, index, edges ints) {
	_, g := topologyOf[graph](l, handle)
	index.Write(first(indexSpace, g.index))
	edges.Write(first(edgeSpace, g.edges))
}

func (l *Layer) neighbors(handle native.Comm, rank int) []int {
	c, g := topologyOf[graph](l, handle)
	if c.peer(mpi.ErrRank, "rank", rank) == 0 {
		return g.edges[:g.index[0]]
	}
	return g.edges[g.index[rank-1]:g.index[rank]]
}

func (l *Layer) graphNeighborsCount(handle native.Comm, rank int, n ints) {
	n.Set(len(l.neighbors(handle, rank)))
}

func (l *Layer) graphNeighbors(handle native.Comm, rank, space int, neighbors ints) {
	neighbors.Write(first(space, l.neighbors(handle, rank)))
}
