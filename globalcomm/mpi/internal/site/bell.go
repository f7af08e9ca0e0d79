package site

import (
	"sync/atomic"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// Nothing rings for the native MPI's own work, or for a letter from another node. A caller that waits for
// those is hurried: it first only yields the processor, and then takes short naps. Any other wakes
// ever more rarely, for the sake of native requests that the program is not waiting for yet.
const (
	hurriedYields = 200
	shortNap      = 50 * time.Microsecond
	firstIdleNap  = 500 * time.Microsecond
	idleDoublings = 3
)

// chimeSize keeps each rank's chime on a cache line of its own.
const chimeSize = 128

// A chime is the part of a bell that a node's ranks share.
type chime struct {
	rings    atomic.Uint32
	sleepers atomic.Int32
}

func (c *chime) ring() {
	if c.rings.Add(1); c.sleepers.Load() > 0 {
		wakeAll(&c.rings)
	}
}

// A Bell is an insite.Bell that the other ranks of the node can ring too. Ranks can so
// sleep through a crossing of the wide area, and leave the cores to the gateway.
type Bell struct {
	own       atomic.Pointer[chime]
	peers     map[int]*chime // by native rank
	oneNode   bool           // every rank of the site can ring it
	hurrying  atomic.Int32
	transfers atomic.Int32 // of letters and their data
	pollDue   atomic.Bool  // for the native MPI's own sake
	counter   native.Address
	release   func()
}

func newBell(site native.Comm) *Bell {
	node := native.Must(site.SplitType(native.MPI.TypeShared, 0, native.MPI.InfoNull))
	defer func() { native.Sure(node.Free()) }()
	segments, release, ok := node.Share(chimeSize)
	if !ok {
		return bellAt(native.Allocate(chimeSize), func() {})
	}
	b := bellAt(segments[node.Rank()], release)
	b.oneNode = node.Size() == site.Size()
	for i, rank := range node.Allgather(site.Rank()) {
		b.peers[rank] = native.At[chime](segments[i])
	}
	return b
}

func bellAt(own native.Address, release func()) *Bell {
	clear(own.Bytes(chimeSize))
	b := &Bell{peers: map[int]*chime{}, counter: own, release: release}
	b.own.Store(native.At[chime](own))
	return b
}

func (b *Bell) close() {
	b.own.Store(new(chime))
	b.release()
}

// Hurry counts what waits for the native MPI to be polled. While anything does, naps stay short.
func (b *Bell) Hurry(change int32) { b.hurrying.Add(change) }

// Ring implements insite.Bell.
func (b *Bell) Ring() { b.own.Load().ring() }

func (b *Bell) ringPeer(rank int) {
	if c := b.peers[rank]; c != nil {
		c.ring()
	}
}

// Rings implements insite.Bell.
func (b *Bell) Rings() uint64 { return uint64(b.own.Load().rings.Load()) }

// Counter returns where the rings are counted, as 32 bits.
func (b *Bell) Counter() native.Address { return b.counter }

// Sleep implements insite.Bell.
func (b *Bell) Sleep(heard uint64, naps int, _ <-chan struct{}) {
	nap := firstIdleNap << min(max(naps-1, 0), idleDoublings)
	switch hurried := b.hurrying.Load() > 0 || !b.oneNode; {
	case naps == 0: // Open MPI reports what one poll has brought in only at the next
		return
	case hurried && naps < hurriedYields:
		b.Yield()
		return
	case hurried:
		nap = shortNap
	case b.transfers.Load() > 0: // which may take many turns of both ranks
		nap = min(nap, shortNap*time.Duration(naps))
	}
	c := b.own.Load()
	c.sleepers.Add(1)
	defer c.sleepers.Add(-1)
	if sleepWhile(&c.rings, uint32(heard), nap); b.Rings() == heard {
		b.pollDue.Store(true)
	}
}

// Yield lets another thread have the processor, and the native MPI the next poll.
func (b *Bell) Yield() {
	yield()
	b.pollDue.Store(true)
}
