package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Markdown returns the tables, in the order of their first rows.
func (r *Report) Markdown() string {
	var titles []string
	tables := map[string][]Row{}
	for _, row := range r.Rows {
		titles = include(titles, row.Table)
		tables[row.Table] = append(tables[row.Table], row)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Measured on %s. A ratio above 1× is in farspan's favour; there is one for each of its columns.\n", r.Machine)
	for _, title := range titles {
		fmt.Fprintf(&b, "\n### %s\n\n", title)
		writeTable(&b, tables[title])
	}
	return b.String()
}

func writeTable(b *strings.Builder, rows []Row) {
	var figures, ratios []string
	cells := make([]map[string]string, len(rows))
	for i, row := range rows {
		cells[i] = map[string]string{}
		for _, f := range row.Figures {
			figures = include(figures, f.Column)
			cells[i][f.Column] = number(f.Value)
			if f.Note != "" {
				cells[i][f.Column] += " (" + f.Note + ")"
			}
		}
		for _, peer := range row.with(Peer) {
			var each []string
			for _, ours := range row.with(Farspan) {
				each = append(each, number(row.advantage(ours, peer))+"×")
			}
			column := "against " + peer.Column
			ratios = include(ratios, column)
			cells[i][column] = strings.Join(each, ", ")
		}
	}
	columns := slices.Concat(figures, ratios)
	fmt.Fprintf(b, "| | %s |\n|---|%s\n", strings.Join(columns, " | "), strings.Repeat("--:|", len(columns)))
	for i, row := range rows {
		fmt.Fprintf(b, "| %s |", row.Name)
		for _, column := range columns {
			fmt.Fprintf(b, " %s |", cells[i][column])
		}
		b.WriteByte('\n')
	}
}

func include(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// number gives three digits, but none beyond the hundredths, and never an exponent.
func number(v float64) string {
	decimals := 0
	switch {
	case math.IsInf(v, 1):
		return "∞"
	case v < 9.995:
		decimals = 2
	case v < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}
