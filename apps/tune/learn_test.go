package tune

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/record"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*b }

// unmarked is a run of 10 s in which sites a, b, ... were told the speeds 1, 2, ... and computed for these times.
func unmarked(compute ...float64) *record.Record {
	r := &record.Record{Seconds: 10}
	for i, seconds := range compute {
		r.Sites = append(r.Sites, record.Site{Name: string(rune('a' + i)), Speed: float64(i + 1), RankCount: 3, Times: record.Times{Compute: seconds}})
	}
	return r
}

// marked is a run whose sites each have an idle rank, and two that did so many rows in two seconds.
func marked(rows ...float64) *record.Record {
	r := unmarked(slices.Repeat([]float64{9}, len(rows))...)
	for i, done := range rows {
		worker := record.Rank{Work: record.Work{Done: done, Times: record.Times{Compute: 2, WideWait: float64(i)}}}
		idler := record.Rank{Work: record.Work{Times: record.Times{Compute: 5}}}
		r.Sites[i].Work, r.Sites[i].Ranks = record.Work{Unit: "rows", Done: 2 * done}, []record.Rank{idler, worker, worker}
	}
	return r
}

func TestLearn(t *testing.T) {
	for name, c := range map[string]struct {
		run       *record.Record
		split     Split
		old, want []float64
	}{
		"even":                     {unmarked(8, 4, 2), Even, []float64{1, 1, 1}, []float64{0.5, 1, 2}},
		"by the job's own weights": {unmarked(6, 6, 3), Weighted, []float64{10, 10, 10}, []float64{5, 10, 30}},
		"marks overrule the split": {marked(100, 200, 400), Weighted, []float64{1, 1, 1}, []float64{0.5, 1, 2}},
		"only the wrong one moves": {marked(12, 9, 3, 45), Even, []float64{1200, 900, 900, 4500}, []float64{1200, 900, 300, 4500}},
		"of two, the laggard":      {marked(10, 30), Even, []float64{600, 600}, []float64{200, 600}},
		"a site with no work":      {marked(10, 0, 30), Even, []float64{600, 7, 600}, []float64{200, 7, 600}},
		"a site that only waited":  {unmarked(8, 0.1, 4), Even, []float64{1, 7, 1}, []float64{0.5, 7, 1}},
	} {
		for _, old := range [][]float64{c.old, c.want} { // learning it again changes nothing
			l, err := Learn(c.run, old, c.split)
			if err != nil || !slices.EqualFunc(l.Sites, c.want, func(s Site, want float64) bool { return near(s.Speed, want) }) {
				t.Errorf("%s: from %v got %+v, %v; want %v", name, old, l, err, c.want)
			}
		}
	}
}

func TestLearnRefuses(t *testing.T) {
	mixed := marked(1, 1)
	mixed.Sites[1].Work.Unit = "cells"
	for fault, run := range map[string]*record.Record{
		`only the site "a"`:      unmarked(5),
		"too short":              unmarked(0.1, 0.05),
		"too little computing":   unmarked(0.4, 0.3),
		"only one site did":      marked(5, 0),
		"did enough of the work": marked(5e-324, 5e-324),
		`"cells" and another in`: mixed,
	} {
		if _, err := Learn(run, []float64{1, 1}, Even); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, not %q", err, fault)
		}
	}
}
