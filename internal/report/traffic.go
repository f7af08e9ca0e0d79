package report

import (
	"cmp"
	"slices"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
)

const mostLinks = 12

// A volume is traffic before and after compression. A sum of many may not fit an int64.
type volume struct{ Before, After float64 }

type trafficRow struct {
	record.Link
	volume
	Sending float64 // seconds, at its bandwidth
}

// traffic is what crossed between sites.
type traffic struct {
	Rows      []trafficRow // the fullest first
	Scale     float64      // the bytes that fill a bar
	Rest      volume       // of the links that have no row
	RestCount int
	Total     volume
}

func trafficOf(r *record.Record) (t traffic) {
	links := slices.DeleteFunc(slices.Clone(r.Links), func(l record.Link) bool { return l.Bytes == 0 && l.WireBytes == 0 })
	slices.SortStableFunc(links, func(a, b record.Link) int {
		return cmp.Or(cmp.Compare(verdict.Sending(b), verdict.Sending(a)), cmp.Compare(b.WireBytes, a.WireBytes))
	})
	for _, l := range links {
		v := volume{float64(l.Bytes), float64(l.WireBytes)}
		t.Total.add(v)
		if len(t.Rows) < mostLinks {
			t.Rows = append(t.Rows, trafficRow{l, v, verdict.Sending(l)})
			t.Scale = max(t.Scale, v.Before, v.After)
		} else {
			t.Rest.add(v)
			t.RestCount++
		}
	}
	return t
}

func (v *volume) add(more volume) {
	v.Before += more.Before
	v.After += more.After
}
