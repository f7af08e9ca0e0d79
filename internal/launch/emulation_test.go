package launch

import (
	"math"
	"testing"

	"github.com/farspan-hpc/farspan/sites"
)

func TestSlowdownsKeepSpeedsInProportionAndWithinTheCores(t *testing.T) {
	for _, c := range []struct {
		name  string
		sites []sites.Site
		ranks int
		want  []float64
	}{
		{"one fast rank gets a whole core", []sites.Site{{Ranks: 1, Speed: 10}, {Ranks: 2, Speed: 1}}, 0, []float64{1, 10}},
		{"many ranks share the cores", []sites.Site{{Ranks: 4, Speed: 2}, {Ranks: 6, Speed: 1}}, 0, []float64{5, 10}},
		{"ranks given for the job count", []sites.Site{{Ranks: 1, Speed: 900}, {Ranks: 1, Speed: 900}}, 7, []float64{10, 10}},
	} {
		got := Job{Sites: &sites.File{Sites: c.sites}, Ranks: c.ranks}.slowdowns()
		for i, want := range c.want {
			if math.Abs(got[i]-want) > 1e-9 {
				t.Errorf("%s: got %v, want %v", c.name, got, c.want)
			}
		}
	}
}
