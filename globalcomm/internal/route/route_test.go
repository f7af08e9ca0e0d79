package route

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

const segment = 64 << 10

func equalLinks(sites int, l Link) Network {
	return slices.Repeat(Network{slices.Repeat([]Link{l}, sites)}, sites)
}

func TestUnknownLinksShareAnUplink(t *testing.T) {
	for _, sites := range []int{3, 4, 8} {
		n := equalLinks(sites, Link{})
		if n.Bcast(0, 16, segment) == nil || n.Allreduce(16, segment) == nil {
			t.Errorf("on %d sites, a megabyte takes the direct route", sites)
		}
	}
}

func TestPlans(t *testing.T) {
	link := func(ms int, mbit float64) Link { return Link{time.Duration(ms) * time.Millisecond, mbit * 1e6 / 8} }
	// The links of Pickles et al., "Metacomputing across intercontinental networks", Table 1.
	ms, mp, sp := link(20, 6.4), link(58, 4), link(78, 1.6)
	sc99 := Network{{{}, ms, mp}, {ms, {}, sp}, {mp, sp, {}}}

	for _, test := range []struct {
		name           string
		network        Network
		segments       int
		bcast, folders string // from site 1
	}{
		{"two sites have no choice", equalLinks(2, link(1, 1)), 100, "[]", "[]"},
		{"latency dominates", equalLinks(3, link(20, 200)), 4, "[]", "[]"},
		{"unknown links, little data", equalLinks(3, Link{}), 4, "[]", "[]"},
		{"equal links share the load", equalLinks(3, link(1, 10)), 6,
			"[[2 1 1] [1 1 0] [2 1 1] [1 1 0] [1 1 1] [1 1 1]]", "[0 1 2 0 1 2]"},
		{"a slow link is relieved", sc99, 4, "[[1 1 0] [1 1 1] [1 1 0] [1 1 0]]", "[0 0 1 0]"},
	} {
		if got := fmt.Sprint(test.network.Bcast(1, test.segments, segment)); got != test.bcast {
			t.Errorf("%s: bcast %s, want %s", test.name, got, test.bcast)
		}
		if got := fmt.Sprint(test.network.Allreduce(test.segments, segment)); got != test.folders {
			t.Errorf("%s: allreduce %s, want %s", test.name, got, test.folders)
		}
	}
}
