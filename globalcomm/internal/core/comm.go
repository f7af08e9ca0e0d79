package core

import (
	"slices"
	"sync/atomic"
)

// A Comm is one rank's view of a communicator.
type Comm struct {
	rank    *Rank
	group   *group
	me      int
	context uint64
	freed   atomic.Bool

	// Guarded by rank.mu.
	started uint16              // collectives, modulo the numbers that a tag holds
	running map[uint16]struct{} // the numbers of the unfinished ones
}

// Owner returns the rank whose view c is.
func (c *Comm) Owner() *Rank { return c.rank }

// Rank returns the owner's rank in c.
func (c *Comm) Rank() int { return c.me }

// Size returns the number of ranks in c.
func (c *Comm) Size() int { return len(c.group.globals) }

// Members returns the global rank of each of c's ranks.
func (c *Comm) Members() []int {
	members := make([]int, c.Size())
	for rank, global := range c.group.globals {
		members[rank] = int(global)
	}
	return members
}

// Context returns the number that keeps c's messages apart from those of the owner's other communicators.
func (c *Comm) Context() uint64 { return c.context }

// Sites returns the sites at which c has ranks, in the job's order.
func (c *Comm) Sites() []Site { return slices.Clone(c.group.public()) }

// SiteOf returns the index in Sites of a rank's site.
func (c *Comm) SiteOf(rank int) int { return int(c.group.places[rank].site) }

// Link returns the figures for two indices in Sites.
func (c *Comm) Link(a, b int) Link { return Link(c.group.network()[a][b]) }

// Free makes later calls on c fail. What has been started goes on.
func (c *Comm) Free() { c.freed.Store(true) }

func (c *Comm) checkLive() error {
	if c.freed.Load() {
		return Invalid("the communicator has been freed")
	}
	return nil
}

func (c *Comm) checkRank(role string, rank int) error {
	if rank < 0 || rank >= c.Size() {
		return Invalid("%s %d is not among the communicator's ranks, 0 to %d", role, rank, c.Size()-1)
	}
	return c.checkLive()
}
