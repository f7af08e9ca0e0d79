package globalcomm_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/farspan-hpc/farspan/globalcomm"
)

func TestDims(t *testing.T) {
	for _, test := range []struct {
		ranks int
		fixed []int
		want  string
	}{
		{72, []int{0, 0}, "[9 8]"},
		{7, []int{0, 0}, "[7 1]"},
		{4096, []int{0, 0, 0}, "[16 16 16]"},
		{60, []int{0, 2, 0}, "[6 2 5]"},
		{1, []int{0, 0}, "[1 1]"},
		{7, []int{0, 3}, "[]"},
		{6, []int{3}, "[]"},
		{6, []int{0, -1}, "[]"},
		{0, []int{0}, "[]"},
	} {
		dims, err := globalcomm.Dims(test.ranks, test.fixed...)
		if fmt.Sprint(dims) != test.want || (err != nil) != (test.want == "[]") {
			t.Errorf("Dims(%d, %v) = %v, %v; want %s", test.ranks, test.fixed, dims, err, test.want)
		}
	}
}

func TestCart(t *testing.T) {
	const none = globalcomm.ProcNull
	run(t, sitesOf(6), func(ctx context.Context, world *globalcomm.Comm) error {
		_, err := world.Cart(ctx, []int{2, 2}, nil)
		ok(failure(err, globalcomm.ErrInvalid, "a grid of [2 2] does not have 6 ranks"))

		grid, me := must(world.Cart(ctx, []int{2, 3}, []bool{false, true})), world.Rank()
		equalSlices(grid.Coords(me), []int{me / 3, me % 3})
		equal(grid.RankAt(1, -4), 5)
		above, below := grid.Shift(0, 1)
		equal([2]int{above, below}, [][2]int{{none, 3}, {none, 4}, {none, 5}, {0, none}, {1, none}, {2, none}}[me])
		left, right := grid.Shift(1, 1)
		equal([2]int{left, right}, [][2]int{{2, 1}, {0, 2}, {1, 0}, {5, 4}, {3, 5}, {4, 3}}[me])

		column, members := must(grid.Sub(ctx, true, false)), make([]int, 2)
		equalSlices(column.Dims(), []int{2})
		ok(globalcomm.Allgather(ctx, column.Comm, []int{me}, members))
		equalSlices(members, []int{me % 3, me%3 + 3})
		return nil
	})
}

func TestCartIsACommunicatorOfItsOwn(t *testing.T) {
	swap := func(ctx context.Context, world *globalcomm.Comm) error {
		grid, other, got := must(world.Cart(ctx, []int{2}, nil)), 1-world.Rank(), []int{0}
		onWorld := globalcomm.Isend(world, []int{1}, other, 0)
		must(globalcomm.Sendrecv(ctx, grid.Comm, []int{2}, other, 0, got, other, 0))
		equal(got[0], 2)
		grid.Free()
		must(globalcomm.Recv(ctx, world, got, other, 0))
		equal(got[0], 1)
		return globalcomm.WaitAll(ctx, onWorld)
	}
	runPair(t, swap, swap)
}
