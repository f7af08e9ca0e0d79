package grid

import (
	"fmt"
	"slices"
	"testing"
)

func TestArrange(t *testing.T) {
	for _, test := range []struct {
		dims, ranks []int // ranks at each site
		periodic    bool
		cuts        int
	}{
		{[]int{2, 16}, []int{16, 16}, false, 2},
		{[]int{2, 16}, []int{16, 16}, true, 4},
		{[]int{8, 8}, []int{16, 16, 16, 16}, false, 16},
		{[]int{4, 4, 8}, []int{32, 96}, false, 16},
		{[]int{2, 9}, []int{6, 6, 6}, true, 6},
		{[]int{5}, []int{5}, true, 0},
		{nil, []int{1}, false, 0},
	} {
		g := Grid{test.dims, slices.Repeat([]bool{test.periodic}, len(test.dims))}
		var siteOf []int
		for site, ranks := range test.ranks {
			siteOf = append(siteOf, slices.Repeat([]int{site}, ranks)...)
		}
		cellOf := g.Arrange(siteOf)
		if !slices.Equal(slices.Sorted(slices.Values(cellOf)), sequence(len(siteOf))) {
			t.Errorf("%v: %v is no permutation", test, cellOf)
		}
		if cuts := g.Cuts(cellOf, siteOf); cuts != test.cuts {
			t.Errorf("%v: %d cuts", test, cuts)
		}
	}
}

func TestDimsAreAsEqualAsCanBe(t *testing.T) {
	for cells, want := range map[int]string{5040: "[21 16 15]", 7488: "[26 18 16]", 1<<31 - 1: "[2147483647 1 1]", 1 << 30: "[1024 1024 1024]", 2095133040: "[1292 1287 1260]"} {
		if dims, _ := Dims(cells, make([]int, 3)); fmt.Sprint(dims) != want {
			t.Errorf("%d cells: %v, want %s", cells, dims, want)
		}
	}
}
