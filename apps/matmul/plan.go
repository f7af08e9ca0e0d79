package matmul

import (
	"fmt"
	"slices"

	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

const (
	// A block of B is no larger than this, unless it would then be too shallow to compute with at speed.
	maxBlockBytes = 32 << 20
	minBlockRows  = 64

	kernelBytes = 512 << 10 // a rank's scratch space, generously
)

// A plan says who has which rows, and who sends which block of B when. Every rank makes the same.
type plan struct {
	job
	rows     []partition.Range // of A and C, by rank
	siteRows []int
	// holders are the sites that take part: those with rows, and that with the files.
	holders []int
	turns   []turn
}

// A turn is the broadcast of some rows of B.
type turn struct {
	owner       int // index in holders
	first, rows int
}

// newPlan shares the rows by speed, within the memory that B leaves at each site.
// Each of a site's processes needs its own room for blocks.
func newPlan(j job, m partition.Machine, processes []int) (plan, error) {
	// A site that is left out leaves the others more of B to hold, so they are planned for again.
	for holders := len(m.Sites); ; {
		p := plan{job: j}
		if err := p.share(m, processes, holders); err != nil {
			return p, err
		}
		if len(p.holders) >= holders {
			p.turns = j.cut(len(p.holders))
			return p, nil
		}
		holders = len(p.holders)
	}
}

func (p *plan) share(m partition.Machine, processes []int, holders int) error {
	load := partition.Load{UnitBytes: int64(p.K+p.N) * p.elementBytes(), RankBytes: kernelBytes}
	blocks := 2 * float64(deepest(p.cut(holders))) * p.rowBytes()
	m.Sites = slices.Clone(m.Sites)
	for i := range m.Sites {
		site := &m.Sites[i]
		if site.Memory == 0 {
			continue
		}
		receivers := processes[i]
		if holders == 1 || i == 0 && !p.Generated {
			receivers-- // one of them owns every block
		}
		reserved := float64(receivers) * blocks
		switch {
		case p.Generated:
			reserved += float64(ceilDiv(p.K, holders)) * p.rowBytes()
		case i == 0:
			if reserved += p.wholeBytes(); reserved > float64(site.Memory) {
				return fmt.Errorf("site %q must hold the three matrices, which takes %.3g GB, but its memory is %.3g GB",
					site.Name, reserved/1e9, float64(site.Memory)/1e9)
			}
			// Its first process computes in place, and any others get copies of their rows.
			if processes[i] == 1 {
				site.Memory = 0
				continue
			}
		}
		site.Memory = int64(max(float64(site.Memory)-reserved, 1))
	}
	var err error
	if p.rows, err = m.Ranges(int64(p.M), load); err != nil {
		return fmt.Errorf("sharing out %d rows, beside B: %w", p.M, err)
	}
	for i, site := range m.Sites {
		rows := int(p.rows[site.Ranks[len(site.Ranks)-1]].End - p.rows[site.Ranks[0]].Start)
		if p.siteRows = append(p.siteRows, rows); rows > 0 || i == 0 && !p.Generated {
			p.holders = append(p.holders, i)
		}
	}
	return nil
}

// cut divides B equally, into a block for each holder or, if those would be large, several.
// Generated blocks belong to the holders in rotation. A file's are all at the first.
func (j job) cut(holders int) []turn {
	most := max(int(maxBlockBytes/max(j.rowBytes(), 1)), minBlockRows)
	turns := make([]turn, min(holders*ceilDiv(j.K, holders*most), j.K))
	for i := range turns {
		first := i * j.K / len(turns)
		if turns[i] = (turn{first: first, rows: (i+1)*j.K/len(turns) - first}); j.Generated {
			turns[i].owner = i % holders
		}
	}
	return turns
}

func deepest(turns []turn) (rows int) {
	for _, t := range turns {
		rows = max(rows, t.rows)
	}
	return rows
}

// Sizes are floats, since a header can claim more bytes than an integer counts.

// rowBytes returns the size of a row of B or C.
func (j job) rowBytes() float64 { return float64(j.N) * float64(j.elementBytes()) }

// wholeBytes returns the size of the three matrices.
func (j job) wholeBytes() float64 {
	return float64(j.M)*float64(j.K)*float64(j.elementBytes()) + float64(j.K+j.M)*j.rowBytes()
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
