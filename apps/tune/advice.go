package tune

import "math"

const (
	maxPerCore = 4
	// sharingCost is what ranks are taken to lose by sharing cores: caches, switches, and more messages.
	sharingCost = 0.1
	// worthwhile is the least gain that justifies a change, given the error in the speeds.
	worthwhile = 1.1
)

// A Layout is a number of ranks for each site.
type Layout struct {
	Ranks   []int   // 0 leaves the site out
	PerCore []int   // how many of them take the place of each present rank
	Gain    float64 // how many times faster the computing would be than now
}

// Advice is for a program that gives every rank the same work, and so goes at its slowest rank's pace.
// It takes each present rank to have a core of its own, and ignores communication.
type Advice struct {
	// Fewer leaves out slow sites. Shared also runs several ranks on the cores of fast ones.
	// Each is nil unless it is worth doing, and Shared must be worth more than Fewer.
	Fewer, Shared *Layout
	// Ideal is the gain if the work could be split by speed, which no layout can pass.
	Ideal float64
}

// Advise returns the best layouts for sites whose ranks each get the same work.
func Advise(sites []Site) Advice {
	slowest, ranks, capacity := math.Inf(1), 0.0, 0.0
	for _, s := range sites {
		slowest, ranks, capacity = min(slowest, s.Speed), ranks+float64(s.Ranks), capacity+float64(s.Ranks)*s.Speed
	}
	now := slowest * ranks
	advice, toBeat := Advice{Ideal: capacity / now}, worthwhile
	if fewer := bestLayout(sites, 1, now); fewer.Gain >= toBeat {
		advice.Fewer, toBeat = &fewer, worthwhile*fewer.Gain
	}
	if shared := bestLayout(sites, maxPerCore, now); shared.Gain >= toBeat {
		advice.Shared = &shared
	}
	return advice
}

// bestLayout tries every pace that the slowest rank can have. At a given pace, each core takes
// as many ranks as can keep it. All of a site's cores take as many, or the fuller would set the pace.
func bestLayout(sites []Site, perCore int, now float64) (best Layout) {
	for _, pacer := range sites {
		for n := 1; n <= perCore; n++ {
			pace, efficiency := pacer.Speed/float64(n), 1.0
			l := Layout{Ranks: make([]int, len(sites)), PerCore: make([]int, len(sites))}
			for i, s := range sites {
				l.PerCore[i] = int(min(s.Speed/pacer.Speed*float64(n), float64(perCore)))
				l.Ranks[i] = s.Ranks * l.PerCore[i]
				l.Gain += float64(l.Ranks[i]) * pace / now
				if l.PerCore[i] > 1 {
					efficiency = 1 - sharingCost
				}
			}
			if l.Gain *= efficiency; l.Gain > best.Gain {
				best = l
			}
		}
	}
	return best
}
