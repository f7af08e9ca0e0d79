package partition

import (
	"math"
	"math/rand/v2"

	"github.com/farspan-hpc/farspan/internal/testbed"
)

// trials spares the race detector most of the costliest cases.
func trials(n int) int {
	if testbed.RaceDetectorIsOn() {
		return n / 20
	}
	return n
}

// randomMachine has sites of unequal speed whose ranks interleave, and links over orders of magnitude.
func randomMachine(r *rand.Rand, sites, maxRanks int) Machine {
	var m Machine
	counts, size := make([]int, sites), 0
	for i := range counts {
		counts[i] = 1 + r.IntN(maxRanks)
		size += counts[i]
	}
	ranks, links := r.Perm(size), square[Link](sites)
	for i, n := range counts {
		m.Sites = append(m.Sites, Site{Name: string(rune('a' + i)), Ranks: ranks[:n], Speed: float64(1 + r.IntN(4))})
		ranks = ranks[n:]
		for a := range i {
			links[a][i] = Link{Latency: float64(1+r.IntN(100)) / 1000, BytesPerSecond: math.Ldexp(1e6, r.IntN(10))}
		}
	}
	m.Link = func(a, b int) Link { return links[a][b] }
	return m
}

// evenMachine has so many ranks at each site, all alike.
func evenMachine(sites, ranks int) Machine {
	var m Machine
	for i := range sites {
		s := Site{Speed: 1}
		for k := range ranks {
			s.Ranks = append(s.Ranks, i*ranks+k)
		}
		m.Sites = append(m.Sites, s)
	}
	return m
}

// limitMemory leaves some sites room for less than their shares, at a byte a unit. The first has no limit.
func limitMemory(r *rand.Rand, m Machine, units int64) Load {
	for i := 1; i < len(m.Sites); i++ {
		m.Sites[i].Memory = r.Int64N(2) * (1 + r.Int64N(1+units/int64(len(m.Sites))))
	}
	return Load{UnitBytes: 1}
}

func (m Machine) siteOfRanks() []int {
	siteOf := make([]int, m.Size())
	for i, s := range m.Sites {
		for _, rank := range s.Ranks {
			siteOf[rank] = i
		}
	}
	return siteOf
}

func (s Site) overfull(units int64) bool { return s.Memory > 0 && units > s.Memory }

// cost adds up faces, each times its link's time for a typical halo.
func (m Machine) cost(faces Faces) (cost float64) {
	for b := range faces {
		for a := range b {
			cost += float64(faces[a][b]) * m.Link(a, b).time(typicalHalo)
		}
	}
	return cost
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachCell(b Box, do func(cell [3]int)) {
	for x := b.Lo[0]; x < b.Hi[0]; x++ {
		for y := b.Lo[1]; y < b.Hi[1]; y++ {
			for z := b.Lo[2]; z < b.Hi[2]; z++ {
				do([3]int{x, y, z})
			}
		}
	}
}

// tooThin reports whether a cut has left a box thinner than allowed.
func tooThin(b, whole Box, thinnest int) bool {
	for axis := range 3 {
		if b.Len(axis) < min(thinnest, whole.Len(axis)) {
			return true
		}
	}
	return false
}
