// Pi integrates 4/(1+x²) from 0 to 1, sharing the work among the ranks of every
// site in proportion to their speed. Run it alone, or on three emulated sites:
//
//	go run ./examples/pi
//	go run ./cmd/farspan run --sites examples/pi/sites.toml --local -- go run ./examples/pi
package main

import (
	"context"
	"fmt"
	"math"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const intervals = 100_000_000

func main() { globalcomm.Main(integrate) }

// integrate runs once on each rank.
func integrate(ctx context.Context, world *globalcomm.Comm) error {
	first, last := share(world, world.Rank())
	work := world.StartWork(globalcomm.Plan{Unit: "intervals", Amount: float64(last - first)}) // for --record
	sum := 0.0
	for i := first; i < last; i++ {
		x := (float64(i) + 0.5) / intervals
		sum += 4 / (1 + x*x)
	}
	work.Finish(float64(last - first))

	pi := make([]float64, 1)
	if err := globalcomm.Reduce(ctx, world, []float64{sum / intervals}, pi, globalcomm.Sum[float64](), 0); err != nil {
		return err
	}
	if world.Rank() != 0 {
		return nil
	}
	for _, site := range world.Sites() {
		first, last := share(world, site.Ranks[0])
		fmt.Printf("%s: %d ranks, %d intervals each\n", site.Name, len(site.Ranks), last-first)
	}
	fmt.Printf("pi = %.10f\n", pi[0])
	return nil
}

// share returns the intervals of a rank, from first up to last.
func share(world *globalcomm.Comm, rank int) (first, last int) {
	sites := world.Sites()
	var before, through, total float64
	for r := range world.Size() {
		if r == rank {
			before = total
		}
		total += sites[world.SiteOf(r)].Speed
		if r == rank {
			through = total
		}
	}
	return int(math.Round(before / total * intervals)), int(math.Round(through / total * intervals))
}
