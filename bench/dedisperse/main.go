//go:build fftw

// Command dedisperse times the pulsar search's Engine beside a C loop on FFTW, on one core,
// from raw bytes to binned power. It needs Linux, a C compiler and libfftw3-dev:
//
//	go run -tags fftw ./bench/dedisperse [flags] [base-2 logarithms of the transforms' lengths]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

var (
	trials = flag.Int("trials", 16, "the number of trial DMs")
	width  = flag.Int("bin", 64, "the samples in a bin")
	isReal = flag.Bool("real", false, "take real samples rather than complex ones")
	span   = flag.Duration("time", 3*time.Second, "how long to repeat each length")
)

func main() {
	flag.Parse()
	lengths := flag.Args()
	if len(lengths) == 0 {
		lengths = []string{"12", "16", "20"}
	}
	runtime.LockOSThread()
	fmt.Printf("%s against %s, in millions of samples × trial DMs a second\n\n", fft.NewPlan(4).Kernel(), fftwVersion())
	fmt.Println("| Length | farspan | FFTW in place | FFTW out of place | Ratio to the better |\n|---|--:|--:|--:|--:|")
	product := 1.0
	for _, word := range lengths {
		log2, err := strconv.Atoi(word)
		if err != nil || log2 < 12 || log2 > 25 {
			log.Fatalf("%q is not a length's logarithm, from 12 to 25", word)
		}
		speeds := compare(planFor(1 << log2))
		ratio := speeds[0] / max(speeds[1], speeds[2])
		fmt.Printf("| 2^%d | %.0f | %.0f | %.0f | %.2f |\n", log2, speeds[0], speeds[1], speeds[2], ratio)
		product *= ratio
	}
	fmt.Printf("\nGeometric mean: %.2f\n", math.Pow(product, 1/float64(len(lengths))))
}

// planFor returns a plan whose largest DM sweeps across an eighth of the wanted length.
func planFor(length int) dedisperse.Plan {
	f := recording.Format{Centre: 408, Bandwidth: 1, Channels: 1, Polarisations: 1, Real: *isReal}
	step := float64(length/8) / f.Rate() / f.Sweep(1) / float64(*trials)
	dms := dedisperse.Trials{From: step, Step: step, Count: *trials}
	p, err := dedisperse.NewPlan(f, dedisperse.Endless, dms, time.Duration(*width)*time.Microsecond)
	if err != nil {
		log.Fatal(err)
	}
	if p.BlockSize != length {
		log.Fatalf("bins of %d samples take transforms of %d, not %d", *width, p.BlockSize, length)
	}
	return p
}

// compare has the Engine and the two loops take turns on the same bytes, at least five times, and gives the best speed of each.
func compare(p dedisperse.Plan) (best [3]float64) {
	blocks := max(2, 1<<18/p.BlockSize) // so that each turn runs mostly with its own data in the cache
	_, size := p.Span(0, blocks)
	raw := make([]byte, size)
	for i := range raw {
		raw[i] = byte(int8(10 * rand.NormFloat64()))
	}
	h := filters(p)
	engine, inPlace, outOfPlace := dedisperse.NewEngine(p), newLoop(p, h, true), newLoop(p, h, false)
	defer inPlace.free()
	defer outOfPlace.free()
	ours := func(dst []float32, raw []byte, blocks int) {
		if err := engine.Process(context.Background(), dst, raw, blocks); err != nil {
			log.Fatal(err)
		}
	}

	var series [3][]float32
	for i := range series {
		series[i] = make([]float32, p.Trials.Count*blocks*p.BlockBins)
	}
	millions := float64(len(series[0])*p.BinSamples) / 1e6
	for turn, start := 0, time.Now(); turn < 5 || time.Since(start) < *span; turn++ {
		for i, process := range []func([]float32, []byte, int){ours, inPlace.process, outOfPlace.process} {
			before := threadTime()
			process(series[i], raw, blocks)
			best[i] = max(best[i], millions/(threadTime()-before).Seconds())
		}
	}
	mustAgree(series[0], series[1])
	mustAgree(series[0], series[2])
	return best
}

// threadTime leaves out the time that other programs have had the core.
func threadTime() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t); err != nil {
		log.Fatal(err)
	}
	return time.Duration(t.Nano())
}

// mustAgree allows each bin to differ by 10⁻⁴ of the mean power.
func mustAgree(ours, theirs []float32) {
	var mean float64
	for _, v := range theirs {
		mean += float64(v) / float64(len(theirs))
	}
	for i := range ours {
		if !(math.Abs(float64(ours[i]-theirs[i])) < 1e-4*mean) {
			log.Fatalf("bin %d is %v, and %v with FFTW", i, ours[i], theirs[i])
		}
	}
}
