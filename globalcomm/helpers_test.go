package globalcomm_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

type program = func(ctx context.Context, world *globalcomm.Comm) error

const oneWay = 20 * time.Millisecond

// wideArea is 200 Mbit/s with a round trip of 40 ms.
var wideArea = emulate.Shape{Delay: oneWay, BytesPerSecond: 25e6}

func sitesOf(ranks ...int) testbed.Layout { return testbed.Layout{Ranks: ranks, Shape: wideArea} }

// asNodes makes a process of each rank.
func asNodes(layout testbed.Layout) testbed.Layout {
	layout.Nodes = true
	return layout
}

// eachTransport calls f with a site's ranks in one process, and then in one each.
func eachTransport(t *testing.T, layout testbed.Layout, f func(t *testing.T, layout testbed.Layout)) {
	t.Run("goroutines", func(t *testing.T) { f(t, layout) })
	t.Run("nodes", func(t *testing.T) { f(t, asNodes(layout)) })
}

func runOnEachTransport(t *testing.T, layout testbed.Layout, p program) {
	eachTransport(t, layout, func(t *testing.T, layout testbed.Layout) { run(t, layout, p) })
}

// hangLimit turns a deadlock into an error; gateways keep virtual time going for ever.
const hangLimit = 10 * time.Minute

// outcomes runs p on virtual time and returns each site's outcome. One process runs without a gateway.
func outcomes(t *testing.T, layout testbed.Layout, p program) (errs []error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
		defer cancel()
		if len(layout.Ranks) == 1 && !layout.Nodes {
			errs = []error{globalcomm.Config{Ranks: layout.Ranks[0]}.Run(ctx, p)}
		} else {
			errs = testbed.New(t, layout).RunEach(ctx, p)
		}
	})
	return errs
}

func run(t *testing.T, layout testbed.Layout, p program) {
	t.Helper()
	for _, err := range outcomes(t, layout, p) {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// eachPairing calls f with two ranks in one process, on two nodes of a site, and at two sites.
func eachPairing(t *testing.T, f func(t *testing.T, layout testbed.Layout)) {
	t.Run("one site", func(t *testing.T) { f(t, sitesOf(2)) })
	t.Run("two nodes", func(t *testing.T) { f(t, asNodes(sitesOf(2))) })
	t.Run("two sites", func(t *testing.T) { f(t, sitesOf(1, 1)) })
}

// runPair runs one function as rank 0 and another as rank 1, in each pairing.
func runPair(t *testing.T, zero, one program) {
	eachPairing(t, func(t *testing.T, layout testbed.Layout) { run(t, layout, byRank(zero, one)) })
}

func byRank(programs ...program) program {
	return func(ctx context.Context, world *globalcomm.Comm) error { return programs[world.Rank()](ctx, world) }
}

func idle(context.Context, *globalcomm.Comm) error { return nil }

// In a rank, a failed check panics: that ends the job, with the check's line in the cause.

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	ok(err)
	return v
}

func equal[T comparable](got, want T) {
	if got != want {
		panic(fmt.Sprintf("got %v, want %v", got, want))
	}
}

func equalSlices[T comparable](got, want []T) {
	equal(len(got), len(want))
	if !slices.Equal(got, want) {
		for i := range got {
			if got[i] != want[i] {
				panic(fmt.Sprintf("element %d of %d is %v, want %v", i, len(got), got[i], want[i]))
			}
		}
	}
}

// failure returns a complaint unless err matches target and mentions some text.
func failure(err, target error, text string) error {
	if !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		return fmt.Errorf("got %q, want %q mentioning %q", fmt.Sprint(err), target.Error(), text)
	}
	return nil
}

// noise returns incompressible words that depend on all the seeds.
func noise(n int, seeds ...int) []uint64 {
	source := sourceOf(seeds...)
	words := make([]uint64, n)
	for i := range words {
		words[i] = source.Uint64()
	}
	return words
}

func sourceOf(seeds ...int) *rand.PCG {
	var state uint64
	for _, seed := range seeds {
		state = rand.NewPCG(state, uint64(seed)).Uint64()
	}
	return rand.NewPCG(state, 1)
}
