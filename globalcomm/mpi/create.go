package mpi

import (
	"context"
	"fmt"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// The first number in the key of an offshoot says what it is for.
const (
	forCollective = iota
	forGroup
	forIntercomm
	forSite
)

// adopt returns a handle for a new communicator, which may be nil. If it lies within this site, the native MPI takes it over.
func (l *Layer) adopt(c *comm, carve carver) native.Comm {
	switch {
	case c == nil:
		return carve(nil)
	case len(c.core.Sites()) > 1:
		l.register(c, carve(c.members))
		return c.handle
	case c.inter():
		return refine(carve(c.local.of(c.members)), func(local native.Comm) (native.Comm, error) {
			return local.Bridge(l.maker, c.members[c.remote.first]-l.home.first, c.privateTag())
		})
	case c.topology != nil:
		return refine(carve(c.members), c.topology.apply)
	}
	return carve(c.members)
}

// privateTag keeps the making of c's native part apart from other threads' work.
func (c *comm) privateTag() int { return int(c.core.Context() / 2 % leastTagUB) }

// A carver returns a native communicator of those members that are at this site, or null for none.
// It makes the call that the program made, on the program's communicator: Open MPI
// orders such calls by their communicators, and another order can deadlock with a Comm_idup.
type carver func(members []int) native.Comm

// bySplit is for calls that all of parent's ranks make.
func (l *Layer) bySplit(parent native.Comm) carver {
	return func(members []int) native.Comm {
		if members == nil {
			return created(parent.Split(mpi.Undefined, 0))
		}
		return created(parent.Split(members[0], slices.Index(members, l.rank.World().Rank())))
	}
}

// byGroup is for calls that only the members make.
func (l *Layer) byGroup(parent native.Comm, tag int) carver {
	return func(members []int) native.Comm {
		group := l.siteGroup.Include(l.nativeRanks(members))
		defer group.Free()
		return created(parent.CreateGroup(group, tag))
	}
}

// refine replaces a native communicator by one that is made from it.
func refine(base native.Comm, derive func(native.Comm) (native.Comm, error)) native.Comm {
	defer func() { native.Sure(base.Free()) }()
	return created(derive(base))
}

// created ends the job if this site could not make its part of a communicator, since the others have made theirs.
func created(handle native.Comm, err error) native.Comm {
	if err != nil {
		raise(fmt.Errorf("the site's MPI cannot make another communicator: %w", err))
	}
	return handle
}

// split returns nil for the color core.Undefined.
func (l *Layer) split(c *comm, color, key int) *comm {
	l.awaitTwins(c)
	part, err := c.core.Split(context.Background(), color, key)
	if l.survive(err); part == nil {
		return nil
	}
	return newComm(part)
}

// splitSides is split, but keeps an intercommunicator's groups apart.
func (l *Layer) splitSides(c *comm, color, key int) *comm {
	part := l.split(c, color, key)
	if part == nil || !c.inter() {
		return part
	}
	ours := c.local.of(c.members)
	return bridge(part.core, intersection(part.members, ours), difference(part.members, ours))
}

func (l *Layer) commSplit(handle native.Comm, color, key int, result comms) {
	if color == mpi.Undefined {
		color = core.Undefined
	} else if color < 0 {
		reject(mpi.ErrArg, "the color %d is negative", color)
	}
	result.Set(l.adopt(l.splitSides(l.spanning(handle), color, key), l.bySplit(handle)))
}

// commSplitType gets every call, and leaves the hardware to the native MPI: sites share none.
func (l *Layer) commSplitType(handle native.Comm, kind, key int, info native.Info, result comms) {
	if c := l.lookup(handle); c != nil {
		if c.inter() {
			raise(errUnsupported("on an intercommunicator"))
		}
		if kind == mpi.TypeNeighborhood { // which is of file systems and networks
			raise(errUnsupported("with MPIX_COMM_TYPE_NEIGHBORHOOD on a communicator"))
		}
		l.awaitTwins(c)
		l.awaitSite(c.core)
	}
	var part native.Comm
	var err error
	switch {
	case info.Get("farspan_split") != "site":
		part, err = handle.SplitType(kind, key, info)
	case kind == mpi.Undefined:
		part, err = handle.Split(kind, key)
	default:
		part, err = handle.Split(0, key)
	}
	raise(err)
	result.Set(part)
}

func errUnsupported(how string) error {
	return fmt.Errorf("it is not supported %s that spans sites", how)
}

func (l *Layer) commCreate(handle native.Comm, group native.Group, result comms) {
	c := l.spanning(handle)
	members, rank := l.subset(c, group)
	color := core.Undefined
	if rank >= 0 && c.inter() {
		color = 0
	} else if rank >= 0 {
		color = members[0] // ranks may give different groups, if those are disjoint
	}
	result.Set(l.adopt(l.splitSides(c, color, rank), l.bySplit(handle)))
}

func (l *Layer) commCreateGroup(handle native.Comm, group native.Group, tag int, result comms) {
	c := l.intra(handle)
	members, rank := l.subset(c, group)
	if rank < 0 {
		result.Set(mpi.CommNull)
		return
	}
	result.Set(l.adopt(newComm(l.fresh(c.core.Offshoot(members, forGroup, tag))), l.byGroup(handle, tag)))
}

// fresh gives an offshoot a context that a later one with the same key will not have.
func (l *Layer) fresh(offshoot *core.Comm) *core.Comm {
	twin, err := offshoot.Dup(context.Background())
	l.survive(err)
	l.awaitSite(twin)
	return twin
}

// awaitSite is a barrier of c's ranks at this site. It comes before a blocking
// native call, in which this rank could not do what a late one may be waiting for.
func (l *Layer) awaitSite(c *core.Comm) {
	members := slices.DeleteFunc(c.Members(), func(global int) bool { return !l.home.holds(global) })
	l.await(false, c.Offshoot(members, forSite).Ibarrier().Done, onSite)
}

// subset returns the members of a subgroup of c, and this process's rank among them or -1.
func (l *Layer) subset(c *comm, group native.Group) (members []int, rank int) {
	members = l.members(group)
	if len(difference(members, c.local.of(c.members))) > 0 {
		reject(mpi.ErrGroup, "the group has ranks that the communicator does not")
	}
	return members, slices.Index(members, l.rank.World().Rank())
}

func (l *Layer) commDup(handle native.Comm, twin comms) {
	l.duplicate(native.Dup, handle, mpi.InfoNull, twin)
}

func (l *Layer) commDupWithInfo(handle native.Comm, info native.Info, twin comms) {
	l.duplicate(native.DupWithInfo, handle, info, twin)
}

func (l *Layer) duplicate(how native.Duplication, handle native.Comm, info native.Info, twin comms) {
	c := l.spanning(handle)
	l.awaitTwins(c)
	copied := &comm{shape: c.shape, core: l.fresh(c.core)}
	_, err := how.Call(handle, info, twin)
	raise(err)
	l.register(copied, twin.Get())
}

func (l *Layer) commIdup(handle native.Comm, twin comms, request requests) {
	l.issue(request, false, func(t *task) { t.duplicate(native.Idup, handle, mpi.InfoNull, twin) })
}

func (l *Layer) commIdupWithInfo(handle native.Comm, info native.Info, twin comms, request requests) {
	l.issue(request, false, func(t *task) { t.duplicate(native.IdupWithInfo, handle, info, twin) })
}

func (t *task) duplicate(how native.Duplication, handle native.Comm, info native.Info, twin comms) {
	c := t.collective(handle)
	t.launch = func() operation {
		far, copied := c.core.Idup()
		near, err := how.Call(handle, info, twin)
		raise(err)
		twinHandle := twin.Get() // Fortran's bindings do not keep the place
		t.finish = func(native.Receipt) { t.register(&comm{shape: c.shape, core: copied()}, twinHandle) }
		op := t.native(near, nil)
		c.twins = append(slices.DeleteFunc(c.twins, (*nativeOperation).known), op)
		return both{t.core(far), op}
	}
}

// awaitTwins completes the native halves of c's Idups, which every rank has begun by the time of
// a blocking collective. Open MPI deadlocks if they are at different stages when it makes the next communicator.
func (l *Layer) awaitTwins(c *comm) {
	for _, op := range c.twins {
		l.await(true, op.done, onSite)
	}
	c.twins = nil
}
