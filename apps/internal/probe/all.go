package probe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// sameRate is the part of one direction's rate that the other must reach to count as no slower.
const sameRate = 0.9

// A Survey says how to measure all the links of a communicator.
type Survey struct {
	Effort Effort
	// After Limit no further round is begun, unless it is zero. Links that lack a figure go first.
	Limit time.Duration
	// OneAtATime is for emulated sites, whose links all share one machine.
	OneAtATime bool
	// Progress, if set, is called at each site's first rank before each round.
	Progress func(round, rounds int, pairs [][2]int)
}

// A Result is the slower direction of the link between two sites.
type Result struct {
	Sites [2]int // indices in [globalcomm.Comm.Sites], the lower first
	Path
}

// Run is a collective that measures the links and gives every rank the results, in the sites' order.
// The links of a round have no site in common, so n sites need about n rounds.
func (s Survey) Run(ctx context.Context, comm *globalcomm.Comm) ([]Result, error) {
	first := comm.Sites()[comm.SiteOf(comm.Rank())].Ranks[0] == comm.Rank()
	color := globalcomm.Undefined
	if first {
		color = 0
	}
	heads, err := comm.Split(ctx, color, comm.SiteOf(comm.Rank()))
	if err != nil {
		return nil, err
	}
	var mine []Result
	if first {
		if mine, err = s.runRounds(ctx, heads); err != nil {
			return nil, err
		}
	}
	counts, total := make([]int, comm.Size()), 0
	if err := globalcomm.Allgather(ctx, comm, []int{len(mine)}, counts); err != nil {
		return nil, err
	}
	for _, count := range counts {
		total += count
	}
	all := make([]Result, total)
	if err := globalcomm.Allgatherv(ctx, comm, mine, all, counts); err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b Result) int { return slices.Compare(a.Sites[:], b.Sites[:]) })
	return all, nil
}

// runRounds returns the links from the caller's site to later ones. heads has one rank at each site.
func (s Survey) runRounds(ctx context.Context, heads *globalcomm.Comm) (mine []Result, err error) {
	rounds, start := s.schedule(heads), time.Now()
	for n, pairs := range rounds {
		// This also waits for the last round to end everywhere.
		late := []bool{n > 0 && s.Limit > 0 && time.Since(start) > s.Limit}
		if err := globalcomm.Allreduce(ctx, heads, late, late, globalcomm.Or()); err != nil || late[0] {
			return mine, err
		}
		if s.Progress != nil {
			s.Progress(n+1, len(rounds), pairs)
		}
		for _, pair := range pairs {
			if !slices.Contains(pair[:], heads.Rank()) {
				continue
			}
			path, err := bothWays(ctx, heads, pair[0], pair[1], s.Effort)
			if err != nil {
				return nil, err
			}
			if heads.Rank() == pair[0] {
				mine = append(mine, Result{pair, path})
			}
		}
	}
	return mine, nil
}

// bothWays measures one direction and then the other, which stops as soon as it proves no slower.
func bothWays(ctx context.Context, heads *globalcomm.Comm, a, b int, effort Effort) (Path, error) {
	there, err := Pair(ctx, heads, a, b, 0, effort)
	if err != nil {
		return Path{}, err
	}
	effort.enough = sameRate * there.Goodput
	back, err := Pair(ctx, heads, b, a, 0, effort)
	slower := back
	if back.Goodput >= effort.enough {
		slower = there
	}
	slower.Latency = min(there.Latency, back.Latency) // both timed the same round trip
	return slower, err
}

func (s Survey) schedule(heads *globalcomm.Comm) [][][2]int {
	rounds := tournament(heads.Size())
	if s.OneAtATime {
		rounds = slices.Collect(slices.Chunk(slices.Concat(rounds...), 1))
	}
	unknown := func(pairs [][2]int) (n int) {
		for _, pair := range pairs {
			if link := heads.Link(pair[0], pair[1]); link.Latency == 0 || link.BytesPerSecond == 0 {
				n++
			}
		}
		return n
	}
	slices.SortStableFunc(rounds, func(a, b [][2]int) int { return cmp.Compare(unknown(b), unknown(a)) })
	return rounds
}

// tournament returns the fewest rounds in which each of n players meets every other.
// In round r those meet whose numbers add up to r, modulo an odd number. That leaves
// one out, who meets the last player if n is even.
func tournament(n int) [][][2]int {
	if n < 2 {
		return nil
	}
	odd := n - 1 + n%2
	rounds := make([][][2]int, odd)
	for a := range odd {
		for b := a; b < odd; b++ {
			r := (a + b) % odd
			if a != b {
				rounds[r] = append(rounds[r], [2]int{a, b})
			} else if odd < n {
				rounds[r] = append(rounds[r], [2]int{a, odd})
			}
		}
	}
	return rounds
}
