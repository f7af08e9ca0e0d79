package tune

import (
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// order is that of the matrices: enough for the kernel to reach its speed, in half a megabyte for each rank.
const order = 192

// Calibrate is a collective that has every rank multiply matrices for about d. A site's ranks do
// so at once, and compete for their machines as they will in earnest. Every rank gets the result,
// whose rates are floating-point operations, and whose scale is that of the job's speeds.
func Calibrate(ctx context.Context, world *globalcomm.Comm, d time.Duration) ([]Site, error) {
	rate, err := timeProducts(ctx, world, d)
	if err != nil {
		return nil, err
	}
	rates, here := make([]float64, len(world.Sites())), world.SiteOf(world.Rank())
	rates[here] = rate / float64(len(world.Sites()[here].Ranks))
	if err := globalcomm.Allreduce(ctx, world, rates, rates, globalcomm.Sum[float64]()); err != nil {
		return nil, err
	}
	sites := make([]Site, len(rates))
	for i, s := range world.Sites() {
		sites[i] = Site{Name: s.Name, Ranks: len(s.Ranks), Speed: s.Speed, Rate: rates[i]}
	}
	rescale(sites)
	return sites, nil
}

// timeProducts returns the caller's operations a second.
func timeProducts(ctx context.Context, world *globalcomm.Comm, d time.Duration) (float64, error) {
	a, b, c := gemm.New[float32](order, order), gemm.New[float32](order, order), gemm.New[float32](order, order)
	for i := range a.Data {
		a.Data[i], b.Data[i] = float32(i%7)-3.1, float32(i%11)-5.3
	}
	multiplier := gemm.NewMultiplier[float32]()
	multiply := func() error {
		multiplier.Multiply(c, a, b)
		// Entering the communicator is where an emulated rank is slowed, and where a failure is noticed.
		return globalcomm.Send[byte](ctx, world, nil, globalcomm.ProcNull, 0)
	}
	if err := multiply(); err != nil { // the first runs cold
		return 0, err
	}
	if err := world.Barrier(ctx); err != nil {
		return 0, err
	}
	for done, start := 1.0, time.Now(); ; done++ {
		if err := multiply(); err != nil {
			return 0, err
		}
		if took := time.Since(start); took >= d {
			return done * gemm.Flops(order, order, order) / took.Seconds(), nil
		}
	}
}
