package gateway

import (
	"fmt"
	"sync"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
)

const defaultCreditPool = 128 << 20

// credit bounds what one site's ranks have been sent ahead of their receives.
//
// All borrow from one pool, and none may hold more than the pool has left
// (Choudhury and Hahne, "Dynamic Queue Length Thresholds for Shared-Memory Packet
// Switches"). So a lone receiver can have half of it, enough to fill the path,
// while ranks that have stopped receiving always leave some for the others.
type credit struct {
	first     int   // the site's first rank
	fixedPool int64 // 0 to follow the path
	path      func() relay.Stats

	mu   sync.Mutex
	owed []int64 // by rank within the site
	lent int64   // from the pool
}

func newCredit(first, ranks int, fixedPool int64, path func() relay.Stats) *credit {
	return &credit{first: first, fixedPool: fixedPool, path: path, owed: make([]int64, ranks)}
}

func (c *credit) pool() int64 {
	if c.fixedPool > 0 {
		return c.fixedPool
	}
	path := c.path()
	return max(defaultCreditPool, int64(4*path.BytesPerSecond*path.RTT.Seconds()))
}

// borrowed is the part of a debt that comes from the pool. A rank repays in batches,
// and what it may sit on for ever must not drain the pool.
func borrowed(owed int64) int64 { return max(owed-wire.CreditBatch, 0) }

// lend reports whether a rank has the credit for cost, and charges it if so or if forced.
func (c *credit) lend(rank int, cost int64, force bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	owed := &c.owed[rank-c.first]
	held := borrowed(*owed + cost)
	lent := c.lent + held - borrowed(*owed)
	ok := held == 0 || held <= c.pool()-lent
	if ok || force {
		*owed, c.lent = *owed+cost, lent
	}
	return ok
}

func (c *credit) repay(rank int, amount int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	owed := &c.owed[rank-c.first]
	if amount > *owed {
		return fmt.Errorf("%w: rank %d repays %d bytes of credit and owes %d", wire.ErrMalformed, rank, amount, *owed)
	}
	c.lent += borrowed(*owed-amount) - borrowed(*owed)
	*owed -= amount
	return nil
}
