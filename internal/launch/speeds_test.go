package launch

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

func TestSlowdownsKeepSpeedsInProportionAndWithinTheCores(t *testing.T) {
	type slowdowns = [][]wire.Slowdown
	equal := []sites.Site{{Name: "a", Ranks: 1, Speed: 900}, {Name: "b", Ranks: 1, Speed: 900}}
	for _, c := range []struct {
		name   string
		sites  []sites.Site
		ranks  int
		actual []ActualSpeed
		want   slowdowns
	}{
		{"a fast rank gets most", []sites.Site{{Ranks: 1, Speed: 10}, {Ranks: 2, Speed: 1}}, 0, nil, slowdowns{{{Factor: 1.5}}, {{Factor: 15}}}},
		{"many ranks share the cores", []sites.Site{{Ranks: 4, Speed: 2}, {Ranks: 6, Speed: 1}}, 0, nil, slowdowns{{{Factor: 8.75}}, {{Factor: 17.5}}}},
		{"ranks given for the job count", equal, 7, nil, slowdowns{{{Factor: 17.5}}, {{Factor: 17.5}}}},
		{"actual speeds replace the file's", equal, 0, []ActualSpeed{{"a", 1, 0}, {"b", 4, 0}}, slowdowns{{{Factor: 6.25}}, {{Factor: 1.5625}}}},
		{
			"a later speed has room from the start", equal, 0,
			[]ActualSpeed{{"b", 300, time.Minute}, {"b", 3600, time.Second}},
			slowdowns{{{Factor: 6.25}}, {{Factor: 6.25}, {From: time.Second, Factor: 1.5625}, {From: time.Minute, Factor: 18.75}}},
		},
	} {
		got := Job{Sites: &sites.File{Sites: c.sites}, Ranks: c.ranks}.slowdowns(c.actual)
		for i, want := range c.want {
			if !slices.EqualFunc(got[i], want, func(a, b wire.Slowdown) bool { return a.From == b.From && math.Abs(a.Factor-b.Factor) < 1e-9 }) {
				t.Errorf("%s: got %v, want %v", c.name, got, c.want)
			}
		}
	}
}
