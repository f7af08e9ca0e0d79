// Package report draws a run's record, and the verdict on it, as one HTML page.
//
// The page has no scripts and loads nothing. Its charts are SVG without text,
// stretched to fit, so that names are only ever HTML text and wrap as such.
// Its size is bounded: past a few dozen sites or links, the unremarkable ones share a row.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
	"github.com/farspan-hpc/farspan/internal/report/words"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string
)

// signature is near the top of every page, in every release.
const signature = `<meta name="generator" content="farspan report">`

// IsPage reports whether a file is a report, from how it begins.
func IsPage(file io.Reader) (bool, error) {
	head, err := io.ReadAll(io.LimitReader(file, 256))
	return bytes.Contains(head, []byte(signature)), err
}

// A page is all that the template shows.
type page struct {
	*record.Record
	Verdict     verdict.Verdict
	TuneCommand string
	Style       template.CSS
	StyleHash   string

	RankCount  int
	Worthwhile int   // how many sites were worth adding
	Rows       []row // the sites, or the notable ones and the rest
	EverySite  []row // without charts, and only if Rows has merged some
	Ticks      []tick
	ShareScale float64 // the share that fills a bar
	Traffic    traffic
	Energy     energy
}

// Write writes the page of a record. It shows tuneCommand if the verdict advises tuning.
func Write(w io.Writer, r *record.Record, v verdict.Verdict, tuneCommand string) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"name": words.Name, "number": words.Number, "count": words.Count, "seconds": words.Seconds, "percent": words.Percent,
		"bytes": words.Bytes, "rate": words.Rate, "joules": words.Joules, "ratio": verdict.Ratio, "along": along,
	}).Parse(pageText)
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(style))
	p := page{
		Record: r, Verdict: v, TuneCommand: tuneCommand,
		Style: template.CSS(style), StyleHash: base64.StdEncoding.EncodeToString(hash[:]),
		Ticks: ticks(r.Seconds), Traffic: trafficOf(r), Energy: energyOf(r.Sites),
	}
	every := make([]row, len(r.Sites))
	for i := range every {
		every[i] = rowOf(r.Sites[i:i+1], v.Sites[i:i+1])
		p.RankCount += every[i].RankCount
		if v.Sites[i].Worth == verdict.Yes {
			p.Worthwhile++
		}
	}
	if p.Rows = notable(every, v.At); len(p.Rows) < len(every) {
		p.EverySite = every
	}
	for i := range p.Rows {
		row := &p.Rows[i]
		row.draw(r.Seconds)
		p.ShareScale = max(p.ShareScale, row.Share.Predicted, row.Share.Actual, row.Share.Balanced)
	}
	return t.Execute(w, p)
}

// energy is the whole job's, as far as it is known.
type energy struct {
	record.Energy
	Missing int // sites
}

func energyOf(sites []record.Site) (e energy) {
	for _, s := range sites {
		e.Joules += s.Energy.Joules
		e.Estimated = e.Estimated || s.Energy.Estimated
		if s.Energy.Joules == 0 {
			e.Missing++
		}
	}
	return e
}
