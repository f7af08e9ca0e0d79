package matmul

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// offers holds what ranks are showing to others in this process, by random keys.
var offers sync.Map

// showInProcess is a collective. It returns the first rank's value at the ranks in the same process, and nil at others.
func showInProcess[T any](ctx context.Context, c *globalcomm.Comm, value *T) (*T, error) {
	key := []uint64{rand.Uint64()}
	if c.Rank() == 0 {
		offers.Store(key[0], value)
		defer offers.Delete(key[0])
	}
	if err := globalcomm.Bcast(ctx, c, key, 0); err != nil {
		return nil, err
	}
	offer, _ := offers.Load(key[0])
	shown, _ := offer.(*T)
	return shown, c.Barrier(ctx)
}

// joinCrew returns the ranks of this site that can share memory with the caller:
// all of them if they are goroutines, and the caller alone if a launcher started each.
func joinCrew(ctx context.Context, world *globalcomm.Comm) (*globalcomm.Comm, error) {
	site, err := world.SplitBySite(ctx)
	if err != nil {
		return nil, err
	}
	shown, err := showInProcess(ctx, site, new(int))
	if err != nil {
		return nil, err
	}
	if shown != nil {
		return site.Split(ctx, 0, 0)
	}
	return site.Split(ctx, site.Rank(), 0)
}
