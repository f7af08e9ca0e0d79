package sites

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

// Figures are new values for a site file. Of a link only Latency and Bandwidth count, and both are needed.
type Figures struct {
	Speeds []Speed
	Links  []Link
}

// A Speed is that of one rank at a site.
type Speed struct {
	Site  string
	Speed float64
}

// A Revision is the outcome of [File.Revise].
type Revision struct {
	Changed bool     // whether the file was written
	Skipped []string // the figures that gave way to another edit, in words
}

// CheckRevisable reports whether f's text is of a form that [File.Revise] can edit.
func (f *File) CheckRevisable() error {
	text, _, err := tomlfile.ReadFile(f.Path)
	if err != nil {
		return err
	}
	_, err = scanToRevise(f.Path, text)
	return err
}

func scanToRevise(name string, text []byte) (*document, error) {
	d, err := scan(name, text)
	if err != nil {
		return nil, err
	}
	return d, cmp.Or(d.checkEditable(d.sites), d.checkEditable(d.links))
}

// Revise writes figures into the file from which f was loaded, and adds the links that it
// lacks. All else stays as it is typed by now, as does a figure that has been edited or
// removed since f was loaded. Nothing is written unless the outcome is a valid site file.
func (f *File) Revise(figures Figures) (r Revision, err error) {
	r.Changed, err = rewrite(f.Path, func(text []byte) (edited []byte, err error) {
		edited, r.Skipped, err = f.revised(text, figures)
		return edited, err
	}, func() error { return nil })
	return r, err
}

// revised returns text with the figures in it, or nil if that changes nothing.
func (f *File) revised(text []byte, figures Figures) (edited []byte, skipped []string, err error) {
	now, err := Parse(f.Path, text)
	if err != nil {
		return nil, nil, err
	}
	d, err := scanToRevise(f.Path, text)
	if err != nil {
		return nil, nil, err
	}
	r := reviser{d: d, then: newIndex(f), now: newIndex(now)}
	for _, s := range figures.Speeds {
		r.reviseSpeed(s)
	}
	for _, l := range figures.Links {
		r.reviseLink(l)
	}
	if len(r.newLinks) > 0 {
		r.splices = append(r.splices, d.addTables("link", r.newLinks...))
	}
	if len(r.splices) == 0 {
		return nil, r.skipped, nil
	}
	edited = d.spliced(r.splices)
	if _, err := Parse(f.Path, edited); err != nil {
		return nil, nil, fmt.Errorf("the new figures would leave a fault: %w", err)
	}
	return edited, r.skipped, nil
}

// An index finds a file's sites and links, whose places are also those of their tables.
type index struct {
	*File
	siteAt map[string]int
	linkAt map[[2]string]int // in either order
}

func newIndex(f *File) index {
	x := index{f, make(map[string]int), make(map[[2]string]int)}
	for i, s := range f.Sites {
		x.siteAt[s.Name] = i
	}
	for i, l := range f.Links {
		x.linkAt[l.Between], x.linkAt[[2]string{l.Between[1], l.Between[0]}] = i, i
	}
	return x
}

func (x index) has(site string) bool {
	_, ok := x.siteAt[site]
	return ok
}

type reviser struct {
	d         *document
	then, now index

	splices  []splice
	newLinks [][]setting
	skipped  []string
}

func (r *reviser) reviseSpeed(s Speed) {
	of := fmt.Sprintf("%q", s.Site)
	if !r.now.has(s.Site) || !r.then.has(s.Site) {
		r.skipped = append(r.skipped, "the speed of "+of)
		return
	}
	at := r.now.siteAt[s.Site]
	r.revise(r.d.sites[at], speedFigure, of, r.then.Sites[r.then.siteAt[s.Site]].Speed, r.now.Sites[at].Speed, s.Speed)
}

func (r *reviser) reviseLink(l Link) {
	a, b := l.Between[0], l.Between[1]
	of := fmt.Sprintf("%q to %q", a, b)
	var then Link
	wasAt, was := r.then.linkAt[l.Between]
	if was {
		then = r.then.Links[wasAt]
	}
	switch at, is := r.now.linkAt[l.Between]; {
	case is:
		now := r.now.Links[at]
		r.revise(r.d.links[at], latencyFigure, of, float64(then.Latency), float64(now.Latency), float64(l.Latency))
		r.revise(r.d.links[at], bandwidthFigure, of, float64(then.Bandwidth), float64(now.Bandwidth), float64(l.Bandwidth))
	case was || !r.now.has(a) || !r.now.has(b):
		r.skipped = append(r.skipped, "the link of "+of)
	default:
		r.newLinks = append(r.newLinks, []setting{
			{"between", `["` + a + `", "` + b + `"]`, false},
			latencyFigure.setting(float64(l.Latency)),
			bandwidthFigure.setting(float64(l.Bandwidth)),
		})
	}
}

// revise gives a figure the value want, unless it has changed from then to now.
func (r *reviser) revise(t *tomlfile.Table, f figure, of string, then, now, want float64) {
	switch {
	case math.Abs(want-now) <= f.precision*want:
	case now != then:
		r.skipped = append(r.skipped, "the "+f.key+" of "+of)
	default:
		s := r.d.set(t, f.setting(want))
		if text, ok := f.respell(string(r.d.Text[s.start:s.end]), want); ok {
			s.text = text
		}
		r.splices = append(r.splices, s)
	}
}

// A figure is a key whose value is a number, with or without a unit.
type figure struct {
	key       string
	precision float64 // relative, to which it is written
	spell     func(float64) string
	unit      func(string) (float64, error) // returns its size; nil if there is none
}

const fourDigits = 5e-4

var (
	speedFigure   = figure{key: "speed", spell: plainNumber}
	latencyFigure = figure{"latency", fourDigits,
		func(ns float64) string { return plainNumber(Round(ns/float64(time.Millisecond), 4)) + " ms" },
		func(unit string) (float64, error) { d, err := ParseDuration("1" + unit); return float64(d), err },
	}
	bandwidthFigure = figure{"bandwidth", fourDigits,
		func(rate float64) string { return Rate(rate).String() },
		func(unit string) (float64, error) { var r Rate; err := r.Set("1" + unit); return float64(r), err },
	}
)

func (f figure) setting(value float64) setting { return setting{f.key, f.spell(value), f.unit != nil} }

var typedQuantity = regexp.MustCompile(`^(["'])[\d.]+( *[\pL/]+)["']$`)

// respell returns value with the quotes, spacing and unit of the value that was typed, if they suit it.
func (f figure) respell(typed string, value float64) (text string, ok bool) {
	m := typedQuantity.FindStringSubmatch(typed)
	if m == nil || f.unit == nil {
		return "", false
	}
	size, err := f.unit(m[2])
	if err != nil || value/size < 0.01 || value/size >= 100_000 {
		return "", false
	}
	return m[1] + plainNumber(Round(value/size, 4)) + m[2] + m[1], true
}

func plainNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// Round returns x to so many significant digits.
func Round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // it reads whatever it writes
	return rounded
}
