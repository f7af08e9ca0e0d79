// Package report holds the results of a comparison, and turns them into Markdown and a chart.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// A Role says what part a figure plays in its row's ratios.
type Role string

// Each Farspan figure of a row is compared with each Peer.
const (
	Farspan Role = "farspan"
	Peer    Role = "peer"
	Detail  Role = "detail"
)

// A Figure is one cell of a table.
type Figure struct {
	Column string  `json:"column"`
	Role   Role    `json:"role"`
	Value  float64 `json:"value"`
	Note   string  `json:"note,omitempty"`
}

// A Row is one thing measured in several ways.
type Row struct {
	Table         string   `json:"table"` // its title, with the unit
	Name          string   `json:"name"`
	LowerIsBetter bool     `json:"lower_is_better"`
	ChartLabel    string   `json:"chart_label,omitempty"` // a row with none is left out of the chart
	Figures       []Figure `json:"figures"`
}

// Add appends a figure.
func (r *Row) Add(role Role, column string, value float64) {
	r.Figures = append(r.Figures, Figure{Column: column, Role: role, Value: value})
}

func (r Row) with(role Role) []Figure {
	return slices.DeleteFunc(slices.Clone(r.Figures), func(f Figure) bool { return f.Role != role })
}

// advantage is how many times better ours is than the peer's.
func (r Row) advantage(ours, peer Figure) float64 {
	if r.LowerIsBetter {
		return peer.Value / ours.Value
	}
	return ours.Value / peer.Value
}

// GeometricMean returns the mean of each column of rows that all have the same columns.
func GeometricMean(rows []Row) []Figure {
	var means []Figure
	for i, first := range rows[0].Figures {
		sum := 0.0
		for _, row := range rows {
			sum += math.Log(row.Figures[i].Value)
		}
		means = append(means, Figure{Column: first.Column, Role: first.Role, Value: math.Exp(sum / float64(len(rows)))})
	}
	return means
}

// A Report is the outcome of a comparison.
type Report struct {
	Machine string `json:"machine"`
	Rows    []Row  `json:"rows"`
}

// Put adds rows, each in place of any with the same table and name.
func (r *Report) Put(rows ...Row) {
	for _, row := range rows {
		if i := slices.IndexFunc(r.Rows, func(old Row) bool { return old.Table == row.Table && old.Name == row.Name }); i >= 0 {
			r.Rows[i] = row
		} else {
			r.Rows = append(r.Rows, row)
		}
	}
}

// Merge joins the results.json files of several runs on one machine. Later rows replace earlier ones.
func Merge(paths ...string) (*Report, error) {
	merged := new(Report)
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var part Report
		switch err := json.Unmarshal(text, &part); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case len(part.Rows) == 0:
			return nil, fmt.Errorf("%s holds no results", path)
		case i > 0 && part.Machine != merged.Machine:
			return nil, fmt.Errorf("%s is from another machine (%s) than %s (%s)", path, part.Machine, paths[0], merged.Machine)
		}
		merged.Machine = part.Machine
		merged.Put(part.Rows...)
	}
	return merged, nil
}

// Save writes results.json, results.md and chart.png into a folder.
func (r *Report) Save(dir string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "results.json"), append(text, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, "results.md"), []byte(r.Markdown()), 0o644),
		r.saveChart(filepath.Join(dir, "chart.png")),
	)
}
