//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"

	"github.com/farspan-hpc/farspan/bench/internal/report"
)

// collectives are the operations whose geometric mean sums up a layout.
var (
	collectives = []string{"barrier", "allreduce-8B", "allreduce-1MiB", "bcast-1MiB", "allgather-32KiB"}
	operations  = slices.Concat([]string{"send-8B", "send-256KiB", "overlap-1MiB"}, collectives, []string{"alltoall-1KiB"})
)

// An opsCase times each operation on one layout.
type opsCase struct {
	sites, links string // in words
	layout       layout
	repetitions  int
	chartEach    bool // the chart shows each operation, and not just their mean
	layered      bool // farspan runs the peer's MPI program, and not its own in Go
}

func opsCases() []benchCase {
	shape := link(40, 200, 0)
	alike := func(name, sites string, ranks ...int) benchCase {
		c := opsCase{sites: sites, links: describe(shape), layout: uniform(shape, ranks...), repetitions: 5, chartEach: name == "3x3"}
		return benchCase{name: "ops/" + name, peers: []tool{mpirun, mpicc}, measure: c.measure}
	}
	return []benchCase{
		alike("3x3", "3 sites of 3 ranks", 3, 3, 3),
		alike("2x2", "2 sites of 2 ranks", 2, 2),
		alike("4x2", "4 sites of 2 ranks", 2, 2, 2, 2),
		alike("8x2", "8 sites of 2 ranks", 2, 2, 2, 2, 2, 2, 2, 2),
		alike("unequal", "sites of 1, 2 and 6 ranks", 1, 2, 6),
		{name: "ops/sc99", peers: []tool{mpirun, mpicc}, measure: measureSC99},
	}
}

func measureSC99(ctx context.Context, l *lab) ([]report.Row, error) {
	path, err := sourceFile(ctx, "sites/sc99.toml")
	if err != nil {
		return nil, err
	}
	lay, err := loadLayout(path, 2)
	if err != nil {
		return nil, err
	}
	return opsCase{sites: "the SC99 sites", links: "2 ranks each, the links of sites/sc99.toml", layout: lay, repetitions: 3}.measure(ctx, l)
}

// An opsRun is the times of all operations under one setting.
type opsRun struct {
	setting string
	opsResult
}

func (c opsCase) measure(ctx context.Context, l *lab) ([]report.Row, error) {
	repetitions := strconv.Itoa(c.repetitions)
	if l.short {
		repetitions = "1"
	}
	program := []string{l.mpiFile("ops"), repetitions, l.operation}
	measureOurs := func(flags ...string) (opsResult, error) {
		if c.layered {
			return decode[opsResult](runLayered(ctx, l, c.layout, flags, program...))
		}
		return measureFarspan[opsResult](ctx, l, c.layout, flags, "ops", "--reps", repetitions, "--only", l.operation)
	}
	var ours, peers []opsRun
	for _, s := range []struct{ name, flag string }{{"farspan", "--compress=true"}, {"farspan, no compression", "--compress=false"}} {
		result, err := measureOurs(s.flag)
		if err != nil {
			return nil, err
		}
		log.Printf("  %s: %v", s.name, result.Milliseconds)
		ours = append(ours, opsRun{s.name, result})
	}
	if l.peer {
		for _, t := range slices.Concat([]tuning{{name: "as shipped"}}, tunings()) {
			result, err := decode[opsResult](runFlat(ctx, l, c.layout, t, program...))
			if err != nil {
				return nil, fmt.Errorf("the peer, %s: %w", t.name, err)
			}
			log.Printf("  Open MPI, %s: %v", t.name, result.Milliseconds)
			peers = append(peers, opsRun{t.name, result})
		}
	}
	return c.rows(ours, peers)
}

// rows tabulates the runs. The first of the peer's is Open MPI as shipped, which
// is also its best tuning in a row where no other helps.
func (c opsCase) rows(ours, peers []opsRun) ([]report.Row, error) {
	table := fmt.Sprintf("Operations on %s (%s), in milliseconds", c.sites, c.links)
	var rows, averaged []report.Row
	for _, name := range operations {
		if _, timed := ours[0].Milliseconds[name]; !timed {
			continue
		}
		for _, run := range slices.Concat(ours, peers) {
			if run.Milliseconds[name] <= 0 {
				return nil, fmt.Errorf("the run %q gave no time for %s", run.setting, name)
			}
		}
		row := report.Row{Table: table, Name: name, LowerIsBetter: true}
		if c.chartEach {
			row.ChartLabel = name + ", " + c.sites
		}
		for _, run := range ours {
			row.Add(report.Farspan, run.setting, run.Milliseconds[name])
		}
		if len(peers) > 0 {
			best := slices.MinFunc(peers, func(a, b opsRun) int { return cmp.Compare(a.Milliseconds[name], b.Milliseconds[name]) })
			row.Add(report.Peer, "Open MPI", peers[0].Milliseconds[name])
			row.Figures = append(row.Figures, report.Figure{Role: report.Peer, Column: "Open MPI, tuned", Value: best.Milliseconds[name], Note: best.setting})
		}
		if rows = append(rows, row); slices.Contains(collectives, name) {
			averaged = append(averaged, row)
		}
	}
	if len(averaged) == len(collectives) {
		rows = append(rows, report.Row{
			Table: table, Name: "geometric mean, barrier to allgather", LowerIsBetter: true,
			ChartLabel: "mean of collectives, " + c.sites, Figures: report.GeometricMean(averaged),
		})
	}
	return rows, nil
}
