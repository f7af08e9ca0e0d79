//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/farspan-hpc/farspan/bench/internal/report"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var (
	loopTime   = regexp.MustCompile(`Loop time of (\S+)`)
	onlyNumber = regexp.MustCompile(`^(\S+)\n$`)
)

// mpiCases run the same MPI programs through farspan and as one Open MPI job.
func mpiCases() []benchCase {
	shape, tools := link(40, 200, 0), []tool{mpirun, mpicc, lammps}
	ops := opsCase{sites: "3 sites of 3 MPI ranks", links: describe(shape), layout: uniform(shape, 3, 3, 3), repetitions: 5, layered: true}
	melt := func(name string, s emulate.Shape) benchCase {
		return benchCase{name: "mpi/lammps-" + name, tools: tools, measure: func(ctx context.Context, l *lab) ([]report.Row, error) {
			return measureMelt(ctx, l, s)
		}}
	}
	return []benchCase{
		{name: "mpi/ops", tools: []tool{mpirun, mpicc}, measure: ops.measure},
		melt("40ms", shape), melt("10ms", link(10, 50, 0)),
		{name: "mpi/within", tools: tools, measure: measureWithinSite},
		{name: "mpi/record", tools: tools, measure: measureRecording},
	}
}

func (l *lab) melt() []string {
	return []string{lammps.program, "-log", "none", "-in", l.mpiFile("melt.in")}
}

// A contender is one way to run an MPI program.
type contender struct {
	role   report.Role
	column string
	run    func() ([]byte, error)
}

// race runs the contenders in turn, several times over, and adds each one's least figure to row.
func race(l *lab, row report.Row, rounds int, figure *regexp.Regexp, contenders []contender) (report.Row, error) {
	if l.short {
		rounds = 1
	}
	if !l.peer {
		contenders = slices.DeleteFunc(contenders, func(c contender) bool { return c.role == report.Peer })
	}
	for _, c := range contenders {
		row.Add(c.role, c.column, math.Inf(1))
	}
	for range rounds {
		for i, c := range contenders {
			text, err := c.run()
			match := figure.FindSubmatch(text)
			if err != nil || match == nil {
				return row, fmt.Errorf("%s gave no figure: %w\n%s", c.column, err, text)
			}
			value, err := strconv.ParseFloat(string(match[1]), 64)
			if err != nil {
				return row, err
			}
			log.Printf("  %s, %s: %g", row.Name, c.column, value)
			row.Figures[i].Value = min(row.Figures[i].Value, value)
		}
	}
	return row, nil
}

func measureMelt(ctx context.Context, l *lab, s emulate.Shape) ([]report.Row, error) {
	lay := uniform(s, 1, 1)
	row, err := race(l, report.Row{
		Table: "LAMMPS on 2 sites of 1 rank, in seconds", Name: describe(s), LowerIsBetter: true, ChartLabel: "LAMMPS, " + describe(s),
	}, 3, loopTime, []contender{
		{report.Farspan, "farspan", func() ([]byte, error) { return runLayered(ctx, l, lay, nil, l.melt()...) }},
		{report.Peer, "Open MPI", func() ([]byte, error) { return runFlat(ctx, l, lay, tuning{}, l.melt()...) }},
		{report.Peer, "Open MPI, tuned", func() ([]byte, error) { return runFlat(ctx, l, lay, tunings()[0], l.melt()...) }},
	})
	return []report.Row{row}, err
}

// measureWithinSite times two ranks of one site. For the message, a third at another site makes their world span.
func measureWithinSite(ctx context.Context, l *lab) ([]report.Row, error) {
	alone, spanning := uniform(emulate.Shape{}, 2), uniform(emulate.Shape{}, 2, 1)
	spin := tuning{parameters: []string{"mpi_yield_when_idle=0"}} // as with a core for each rank
	alone.env, spanning.env = spin.env(), spin.env()
	measure := func(name string, lay layout, rounds int, figure *regexp.Regexp, program ...string) (report.Row, error) {
		return race(l, report.Row{Table: "Two ranks of one site", Name: name, LowerIsBetter: true}, rounds, figure, []contender{
			{report.Farspan, "farspan", func() ([]byte, error) { return runLayered(ctx, l, lay, nil, program...) }},
			{report.Peer, "Open MPI", func() ([]byte, error) { return runFlat(ctx, l, alone, spin, program...) }},
		})
	}
	message, err := measure("8 bytes one way, µs", spanning, 5, onlyNumber, l.mpiFile("pingpong"), "8", "5000")
	if err != nil {
		return nil, err
	}
	melt, err := measure("LAMMPS, s", alone, 9, loopTime, l.melt()...)
	return []report.Row{message, melt}, err
}

// measureRecording times the same two ranks with and without --record.
func measureRecording(ctx context.Context, l *lab) ([]report.Row, error) {
	measure := func(name string, lay layout, rounds int, figure *regexp.Regexp, program ...string) (report.Row, error) {
		lay.env = tuning{parameters: []string{"mpi_yield_when_idle=0"}}.env()
		recorded := lay
		recorded.recorded = true
		return race(l, report.Row{Table: "The cost of a record, for two ranks of one site", Name: name, LowerIsBetter: true}, rounds, figure, []contender{
			{report.Farspan, "with --record", func() ([]byte, error) { return runLayered(ctx, l, recorded, nil, program...) }},
			{report.Farspan, "without", func() ([]byte, error) { return runLayered(ctx, l, lay, nil, program...) }},
		})
	}
	message, err := measure("8 bytes one way, µs", uniform(emulate.Shape{}, 2, 1), 9, onlyNumber, l.mpiFile("pingpong"), "8", "5000")
	if err != nil {
		return nil, err
	}
	melt, err := measure("LAMMPS, s", uniform(emulate.Shape{}, 2), 9, loopTime, l.melt()...)
	return []report.Row{message, melt}, err
}
