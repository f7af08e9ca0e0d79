// Pingpong is the twin of ../mpi/pingpong.c, in Go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const rounds = 100

func main() {
	var size, trips int
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &size, &trips); err != nil {
		log.Fatal("usage: pingpong BYTES TRIPS")
	}
	globalcomm.Main(func(ctx context.Context, world *globalcomm.Comm) error {
		rank, ball, best := world.Rank(), make([]byte, size), time.Hour
		err := world.Barrier(ctx)
		for round := 0; rank < 2 && round < rounds; round++ {
			start := time.Now()
			for i := 0; i < 2*trips && err == nil; i++ {
				if i%2 == rank {
					err = globalcomm.Send(ctx, world, ball, 1-rank, 0)
				} else {
					_, err = globalcomm.Recv(ctx, world, ball, 1-rank, 0)
				}
			}
			best = min(best, time.Since(start))
		}
		if rank == 0 && err == nil {
			fmt.Printf("%.4f\n", best.Seconds()*1e6/float64(2*trips))
		}
		return err
	})
}
