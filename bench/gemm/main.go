//go:build openblas

// Command gemm times package gemm beside OpenBLAS, on one core. It needs libopenblas-dev:
//
//	go run -tags openblas ./bench/gemm
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
)

// shapes are rows, depth and columns.
var shapes = [][3]int{
	{64, 64, 64}, {256, 256, 256}, {1024, 1024, 1024}, {2048, 2048, 2048}, {1531, 1777, 1283},
	{1, 2048, 2048}, {16, 2048, 2048}, {2048, 16, 2048}, {2048, 2048, 16}, {2048, 2048, 1}, {32, 100000, 32}, {100000, 3, 3},
}

func main() {
	span := flag.Duration("time", time.Second, "how long to repeat each case")
	flag.Parse()
	fmt.Printf("%s against %s\n\n", gemm.NewMultiplier[float32]().Kernel(), startOpenBLAS())
	fmt.Println("| m × k × n | float32, Gflop/s | SGEMM | Ratio | float64, Gflop/s | DGEMM | Ratio |\n|---|--:|--:|--:|--:|--:|--:|")
	for _, s := range shapes {
		fmt.Printf("| %d × %d × %d | %s | %s |\n", s[0], s[1], s[2], compare(s, sgemm, *span), compare(s, dgemm, *span))
	}
}

// compare has the two take turns on the same matrices, at least three times, and gives the best speed of each.
func compare[T gemm.Float](shape [3]int, peer func(c, a, b gemm.Matrix[T]), span time.Duration) string {
	m, k, n := shape[0], shape[1], shape[2]
	a, b, ours, theirs := wholeNumbers[T](m, k), wholeNumbers[T](k, n), gemm.New[T](m, n), gemm.New[T](m, n)
	multiplier := gemm.NewMultiplier[T]()
	gflops := func(multiply func(c, a, b gemm.Matrix[T]), c gemm.Matrix[T]) float64 {
		start := time.Now()
		multiply(c, a, b)
		return gemm.Flops(m, k, n) / time.Since(start).Seconds() / 1e9
	}
	var ourBest, theirBest float64
	for turn, start := 0, time.Now(); turn < 3 || time.Since(start) < span; turn++ {
		ourBest = max(ourBest, gflops(multiplier.Multiply, ours))
		theirBest = max(theirBest, gflops(peer, theirs))
	}
	if !slices.Equal(ours.Data, theirs.Data) {
		log.Fatalf("the products of %v differ", shape)
	}
	return fmt.Sprintf("%.1f | %.1f | %.0f%%", ourBest, theirBest, 100*ourBest/theirBest)
}

// wholeNumbers returns a matrix whose products are exact, so that both sides must give the same bits.
func wholeNumbers[T gemm.Float](rows, cols int) gemm.Matrix[T] {
	m := gemm.New[T](rows, cols)
	for i := range m.Data {
		m.Data[i] = T(rand.IntN(17) - 8)
	}
	return m
}
