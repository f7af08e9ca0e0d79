package partition

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/loadbalance"
)

// tolerance is how far a site's work may stray from its share, to save surface or a split.
const tolerance = 0.03

// A goal is what a division among sites should come near to. Its slices follow the sites.
type goal struct {
	shares []int64
	room   []int64 // at most the whole job
	slowness
}

// A score says how good a division is. Less is better.
type score struct {
	overflow int64   // units beyond the sites' memory
	stray    float64 // the worst site's distance from its share, as a part of it
	surface  float64 // faces between sites, each times its link's slowness
}

// beats ranks surface above a difference of less than the tolerance in balance.
func (s score) beats(other score) bool {
	band := func(stray float64) float64 { return max(1, math.Ceil(stray/tolerance)) }
	return cmp.Or(
		cmp.Compare(s.overflow, other.overflow), cmp.Compare(band(s.stray), band(other.stray)),
		cmp.Compare(s.surface, other.surface), cmp.Compare(s.stray, other.stray),
	) < 0
}

// weigh scores the units that the sites get. Only too many count, since the fullest site ends last.
func (g goal) weigh(units []int64) (s score) {
	for site, got := range units {
		if got > g.shares[site] {
			s.overflow += max(0, got-g.room[site])
			s.stray = max(s.stray, float64(got-g.shares[site])/float64(g.shares[site]))
		}
	}
	return s
}

// fitTries is how often shares are lowered to make room for coarse cuts.
const fitTries = 8

// fit shares out the units and calls divide, which returns what each site got.
// Cuts cannot fall just anywhere, so a site that was to be full may get too
// much. Then its share is lowered, and divide is called again.
func (m Machine) fit(units int64, load Load, divide func(goal) []int64) error {
	times, err := m.finishTimes(load)
	if err != nil {
		return err
	}
	g := goal{room: make([]int64, len(times))}
	if g.slowness, err = m.slowness(); err != nil {
		return err
	}
	for site := range times {
		g.room[site] = min(units, times[site].Most)
	}
	if g.shares, err = load.equalise(units, times); err != nil {
		return err
	}
	for try := 0; ; try++ {
		full := -1
		for site, got := range divide(g) {
			if over := got - g.room[site]; over > 0 {
				full, times[site].Most = site, max(0, g.shares[site]-over<<(try/2))
			}
		}
		if full < 0 {
			return nil
		}
		if g.shares, err = load.equalise(units, times); err != nil || try == fitTries {
			return fmt.Errorf("%w: the sites are so nearly full that no cuts were found that leave %q within its memory",
				loadbalance.ErrNoRoom, m.Sites[full].Name)
		}
	}
}

// firstTree returns a tree of the sites that have a share, whose first cuts part the slowest links.
func (g goal) firstTree() *tree {
	var sites []int
	for site, share := range g.shares {
		if share > 0 {
			sites = append(sites, site)
		}
	}
	g.chain(sites)
	return g.bisect(sites)
}

// bisect breaks a chain of sites where the links across are slow and the sides even.
func (g goal) bisect(chain []int) *tree {
	if len(chain) == 1 {
		return leaf(chain[0])
	}
	low, high := int64(0), (&tree{sites: chain}).sum(g.shares)
	var across, best float64
	at := 1
	for n := 1; n < len(chain); n++ {
		moved := chain[n-1]
		low, high = low+g.shares[moved], high-g.shares[moved]
		for _, site := range chain[:n] {
			across -= g.slowness[moved][site]
		}
		for _, site := range chain[n:] {
			across += g.slowness[moved][site]
		}
		mean := across / float64(n*(len(chain)-n))
		if merit := mean * mean * float64(low) * float64(high); merit > best {
			best, at = merit, n
		}
	}
	return join(g.bisect(chain[:at]), g.bisect(chain[at:]), anyAxis)
}

// search returns the best tree that it finds in about so many trials. From each
// start, the best first, it takes any variation that is better, until none is.
func search(starts []*tree, axes []int, trials int, judge func(*tree) score) *tree {
	judge = remembered(judge)
	type judged struct {
		*tree
		score
	}
	var found []judged
	for _, t := range starts {
		found = append(found, judged{t, judge(t)})
	}
	bestFirst := func(a, b judged) int {
		switch {
		case a.beats(b.score):
			return -1
		case b.beats(a.score):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(found, bestFirst)

	sweep := func(best *judged, far bool) (improved bool) {
		for node := 0; node < 2*len(best.sites)-1 && trials > 0; node++ {
			for t := range best.variations(node, axes, far) {
				if s := judge(t); s.beats(best.score) {
					*best, improved = judged{t, s}, true
				}
				if trials--; trials == 0 {
					break
				}
			}
		}
		return improved
	}
	for i := range found {
		for improved := true; improved; {
			improved = sweep(&found[i], false) || sweep(&found[i], true)
		}
	}
	return slices.MinFunc(found, bestFirst).tree
}

// remembered spares a judge the trees that it has seen, which many variations lead back to.
func remembered(judge func(*tree) score) func(*tree) score {
	scores := make(map[string]score)
	return func(t *tree) score {
		key := string(t.appendKey(nil))
		if _, ok := scores[key]; !ok {
			scores[key] = judge(t)
		}
		return scores[key]
	}
}
