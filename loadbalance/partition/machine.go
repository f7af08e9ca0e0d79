// Package partition divides a job among the ranks of unequal sites.
//
// Work goes to sites first, by speed and within their memory, and then evenly
// to each site's ranks. Results are indexed by rank, and a rank may get nothing.
//
//   - [Machine.Ranges] is for items that are independent, such as rows.
//   - [Machine.Boxes] is for a grid, whose neighbouring cells exchange halos.
//   - [Machine.Blocks] is for many grids that are joined at their faces.
//   - [Machine.Points] is for mesh nodes, elements or particles.
//
// The last three also seek the least surface between sites, counting a face by
// the time that its link takes over a message of 1 MiB.
//
// Every rank may call these functions for itself: the same arguments give the
// same result on any processor. Times are in seconds throughout.
package partition

import (
	"errors"
	"fmt"
	"math"
)

// A Machine is the sites that share a job, and the links between them.
type Machine struct {
	Sites []Site

	// Link returns the figures for two indices in Sites, and is called with
	// a < b. If it is nil, all links are alike.
	Link func(a, b int) Link
}

// A Site is a set of identical ranks.
type Site struct {
	Name   string
	Ranks  []int   // sites may interleave, but together they hold each rank from 0 up once
	Speed  float64 // of one rank, relative to other sites
	Memory int64   // bytes at the whole site; 0 is unlimited
}

// A Link joins two sites. Zero means unknown.
type Link struct {
	Latency        float64 // one way
	BytesPerSecond float64
}

// Size returns the number of ranks.
func (m Machine) Size() (ranks int) {
	for _, s := range m.Sites {
		ranks += len(s.Ranks)
	}
	return ranks
}

func (m Machine) validate() error {
	seen := make([]bool, m.Size())
	if len(seen) == 0 {
		return errors.New("the machine has no ranks")
	}
	for _, s := range m.Sites {
		if !isAmount(s.Speed) || s.Speed == 0 || s.Memory < 0 {
			return fmt.Errorf("site %q needs a speed above 0 and a memory of 0 or more, not %g and %d", s.Name, s.Speed, s.Memory)
		}
		for _, rank := range s.Ranks {
			if rank < 0 || rank >= len(seen) || seen[rank] {
				return fmt.Errorf("site %q has rank %d, but the sites must hold each rank from 0 to %d once", s.Name, rank, len(seen)-1)
			}
			seen[rank] = true
		}
	}
	return nil
}

// isAmount reports whether x is finite and not negative.
func isAmount(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }
