package globalcomm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// Each rank integrates its share of 4/(1+x²). Under farspan run, the ranks are those of all the sites.
func Example() {
	globalcomm.Main(func(ctx context.Context, world *globalcomm.Comm) error {
		const steps = 100_000
		pi := []float64{0}
		for i := world.Rank(); i < steps; i += world.Size() {
			x := (float64(i) + 0.5) / steps
			pi[0] += 4 / (1 + x*x) / steps
		}
		if err := globalcomm.Allreduce(ctx, world, pi, pi, globalcomm.Sum[float64]()); err != nil {
			return err
		}
		if world.Rank() == 0 {
			fmt.Printf("%.6f\n", pi[0])
		}
		return nil
	})
	// Output: 3.141593
}

// A halo exchange on a ring.
func ExampleCart_Shift() {
	err := globalcomm.Config{Ranks: 4}.Run(context.Background(), func(ctx context.Context, world *globalcomm.Comm) error {
		ring, err := world.Cart(ctx, []int{world.Size()}, []bool{true})
		if err != nil {
			return err
		}
		left, right := ring.Shift(0, 1)
		edge, halo := []int{10 * world.Rank()}, []int{0}
		if _, err := globalcomm.Sendrecv(ctx, world, edge, right, 0, halo, left, 0); err != nil {
			return err
		}
		if world.Rank() == 0 {
			fmt.Println("rank 0 has", halo, "from rank", left)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 has [30] from rank 3
}

// Receiving a message of unknown length.
func ExampleProbe() {
	err := globalcomm.Config{Ranks: 2}.Run(context.Background(), func(ctx context.Context, world *globalcomm.Comm) error {
		if world.Rank() == 1 {
			return globalcomm.Send(ctx, world, []byte("hello"), 0, 7)
		}
		status, err := globalcomm.Probe[byte](ctx, world, globalcomm.AnySource, globalcomm.AnyTag)
		if err != nil {
			return err
		}
		text := make([]byte, status.Count)
		if _, err := globalcomm.Recv(ctx, world, text, status.Source, status.Tag); err != nil {
			return err
		}
		fmt.Printf("%s %+v\n", text, status)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: hello {Source:1 Tag:7 Count:5}
}

// Joining digits is associative, but the order matters.
func ExampleNewOp() {
	type digits struct{ Value, Scale int }
	join := globalcomm.NewOp(func(a, b digits) digits { return digits{a.Value*b.Scale + b.Value, a.Scale * b.Scale} }, false)

	err := globalcomm.Config{Ranks: 5}.Run(context.Background(), func(ctx context.Context, world *globalcomm.Comm) error {
		number := []digits{{world.Rank() + 1, 10}}
		if err := globalcomm.Reduce(ctx, world, number, number, join, 0); err != nil {
			return err
		}
		if world.Rank() == 0 {
			fmt.Println(number[0].Value)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 12345
}
