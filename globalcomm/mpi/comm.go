package mpi

import (
	"slices"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A comm is a communicator that spans sites. An intercommunicator is a core
// communicator of both its groups, one after the other.
type comm struct {
	shape
	core *core.Comm

	handle native.Comm
	// nativeRanks is the table that the C layer reads: see fs_comms in layer.h.
	nativeRanks ints
	atSite      []int              // by native rank, the global rank
	offshoots   int                // made by collectives, which all ranks call in one order
	twins       []*nativeOperation // the native halves of Idups
	freed       atomic.Bool
}

// A shape is what a duplicate has in common with its original.
type shape struct {
	members       []int // by core rank, the global rank
	local, remote side  // which are equal in an intracommunicator
	topology      topology
}

// A side is a range of ranks.
type side struct{ first, size int }

func (s side) holds(rank int) bool    { return rank >= s.first && rank < s.first+s.size }
func (s side) of(members []int) []int { return members[s.first:][:s.size:s.size] }

func newComm(c *core.Comm) *comm {
	all := side{0, c.Size()}
	return &comm{core: c, shape: shape{members: c.Members(), local: all, remote: all}}
}

func (c *comm) inter() bool { return c.local != c.remote }
func (c *comm) rank() int   { return c.core.Rank() - c.local.first }

// far reports whether a peer is for the core to reach, as fs_far does. c is nil within one site.
func (c *comm) far(peer int) bool {
	return c != nil && (peer == mpi.AnySource || peer >= c.remote.size || peer >= 0 && c.nativeRanks.At(1+peer).Get() < 0)
}

// peer returns a peer's core rank.
func (c *comm) peer(class native.Code, role string, rank int) int {
	if rank < 0 || rank >= c.remote.size {
		reject(class, "%s %d is not among the communicator's ranks, 0 to %d", role, rank, c.remote.size-1)
	}
	return c.remote.first + rank
}

func (c *comm) receipt(s core.Status) native.Receipt {
	return native.Receipt{Source: s.Source - c.remote.first, Tag: s.Tag, Bytes: s.Count}
}

// register gives c its handle, which holds its ranks at this site, in order.
func (l *Layer) register(c *comm, handle native.Comm) {
	c.handle = handle
	ranks := slices.Repeat([]int{-1}, 1+c.remote.size)
	ranks[0] = c.remote.size
	for rank, global := range c.members {
		if !l.home.holds(global) {
			continue
		}
		if c.remote.holds(rank) {
			ranks[1+rank-c.remote.first] = len(c.atSite)
		}
		c.atSite, ranks = append(c.atSite, global), append(ranks, rank-c.remote.first)
	}
	c.nativeRanks = native.NewInts(ranks)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.comms[c.nativeRanks], l.contexts[c.core.Context()] = c, c
	mpi.Comms.Set(int(handle), int(c.nativeRanks))
}

// lookup returns nil for a communicator within one site.
func (l *Layer) lookup(handle native.Comm) *comm {
	key := ints(mpi.Comms.Get(int(handle)))
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.comms[key]
}

// spanning is for functions that get here only if their communicator or their group spans sites.
func (l *Layer) spanning(handle native.Comm) *comm {
	c := l.lookup(handle)
	if c == nil {
		reject(mpi.ErrGroup, "the group has ranks that the communicator does not")
	}
	return c
}

func (l *Layer) intra(handle native.Comm) *comm {
	c := l.spanning(handle)
	if c.inter() {
		reject(mpi.ErrComm, "this is not defined for an intercommunicator")
	}
	return c
}

func (l *Layer) inter(handle native.Comm) *comm {
	c := l.spanning(handle)
	if !c.inter() {
		reject(mpi.ErrComm, "this needs an intercommunicator")
	}
	return c
}

func (l *Layer) resolve(context uint64) (native.Comm, []int) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	c := l.contexts[context]
	return c.handle, c.atSite
}

func (l *Layer) commFree(handle comms) {
	c := l.spanning(handle.Get())
	if c.handle == mpi.World {
		reject(mpi.ErrComm, "MPI_COMM_WORLD cannot be freed")
	}
	raise(l.holds.free(int(c.handle), func() error {
		// The attributes' callbacks may still use c.
		if err := c.handle.Free(); err != nil {
			return err
		}
		c.freed.Store(true)
		l.mu.Lock()
		defer l.mu.Unlock()
		if ints(mpi.Comms.Get(int(c.handle))) == c.nativeRanks { // or another thread has the handle already
			mpi.Comms.Set(int(c.handle), 0)
		}
		delete(l.comms, c.nativeRanks)
		delete(l.contexts, c.core.Context())
		c.nativeRanks.Free()
		return nil
	}))
	handle.Set(mpi.CommNull)
}

func (l *Layer) commRank(handle native.Comm, rank ints) { rank.Set(l.spanning(handle).rank()) }
func (l *Layer) commSize(handle native.Comm, size ints) { size.Set(l.spanning(handle).local.size) }

func (l *Layer) commRemoteSize(handle native.Comm, size ints) { size.Set(l.inter(handle).remote.size) }
func (l *Layer) commTestInter(handle native.Comm, flag ints) {
	flag.SetFlag(l.spanning(handle).inter())
}

func (l *Layer) commGroup(handle native.Comm, group groups) {
	c := l.spanning(handle)
	group.Set(l.newGroup(c.local.of(c.members)))
}

func (l *Layer) commRemoteGroup(handle native.Comm, group groups) {
	c := l.inter(handle)
	group.Set(l.newGroup(c.remote.of(c.members)))
}

func (l *Layer) commCompare(first, second native.Comm, result ints) {
	if first == mpi.CommNull || second == mpi.CommNull {
		reject(mpi.ErrComm, "a communicator is null")
	}
	a, b := l.lookup(first), l.lookup(second)
	if a == b {
		result.Set(mpi.Ident)
		return
	}
	result.Set(mpi.Unequal)
	if a == nil || b == nil {
		return
	}
	local, remote := compare(a.local.of(a.members), b.local.of(b.members)), compare(a.remote.of(a.members), b.remote.of(b.members))
	if local == mpi.Ident && remote == mpi.Ident {
		result.Set(mpi.Congruent)
	} else if local != mpi.Unequal && remote != mpi.Unequal {
		result.Set(mpi.Similar)
	}
}
