package main

import (
	"slices"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/farspan-hpc/farspan/internal/record"
)

// spends checks that in a record a rank has spent at least some seconds on one activity.
func spends(ts *testscript.TestScript, negated bool, args []string) {
	activities := []string{"computing", "on-site", "on-wide-area"}
	if negated || len(args) != 4 || !slices.Contains(activities, args[3]) {
		ts.Fatalf("usage: spends RECORD RANK SECONDS %v", activities)
	}
	r, err := record.Load(ts.MkAbs(args[0]))
	ts.Check(err)
	number, err := strconv.Atoi(args[1])
	ts.Check(err)
	least, err := strconv.ParseFloat(args[2], 64)
	ts.Check(err)
	var ranks []record.Rank
	for _, site := range r.Sites {
		ranks = append(ranks, site.Ranks...)
	}
	t := ranks[number].Times
	ts.Logf("%+v", t)
	if got := []float64{t.Compute, t.SiteWait, t.WideWait}[slices.Index(activities, args[3])]; got < least {
		ts.Fatalf("rank %d has spent %v s of %v s %s", number, got, t.Total(), args[3])
	}
}
