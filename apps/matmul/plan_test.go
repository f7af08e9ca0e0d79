package matmul

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/loadbalance"
	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

// planFor plans for equal sites of one rank, with these memories.
func planFor(j job, memories ...int64) (plan, error) {
	var m partition.Machine
	for i, memory := range memories {
		m.Sites = append(m.Sites, partition.Site{Name: string(rune('a' + i)), Ranks: []int{i}, Speed: 1, Memory: memory})
	}
	return newPlan(j, m, slices.Repeat([]int{1}, len(memories)))
}

func TestSharesFitBesideB(t *testing.T) {
	const n, row = 3000, 4 * 3000
	j := job{M: n, K: n, N: n, Generated: true}

	// A site holds its third of B, and two more in passing.
	p, err := planFor(j, 0, kernelBytes+n*row+100*2*row, 0)
	if err != nil || !slices.Equal(p.siteRows, []int{1450, 100, 1450}) {
		t.Errorf("with little memory: rows %v, %v", p.siteRows, err)
	}
	p, err = planFor(j, 1<<20, 0, 0)
	if err != nil || !slices.Equal(p.holders, []int{1, 2}) || len(p.turns) != 2 {
		t.Errorf("with too little: holders %v, turns %v, %v", p.holders, p.turns, err)
	}
	if _, err = planFor(j, 50<<20, 50<<20); !errors.Is(err, loadbalance.ErrNoRoom) {
		t.Errorf("with too little everywhere: %v", err)
	}
	if _, err = planFor(job{M: n, K: n, N: n}, 100e6, 0); err == nil || !strings.Contains(err.Error(), `site "a" must hold the three matrices`) {
		t.Errorf("with too little for the files: %v", err)
	}
}

func TestLargeBsTakeMoreTurnsInRotation(t *testing.T) {
	j, next := job{K: 10_001, N: 10_000, Generated: true}, 0
	turns := j.cut(3)
	for i, turn := range turns {
		if turn.owner != i%3 || turn.first != next || float64(turn.rows)*j.rowBytes() > maxBlockBytes {
			t.Errorf("turn %d is %+v", i, turn)
		}
		next += turn.rows
	}
	if len(turns) != 12 || next != j.K {
		t.Errorf("%d turns cover %d rows", len(turns), next)
	}
}
