package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/farspan-hpc/farspan/apps/tune"
	"github.com/farspan-hpc/farspan/sites"
)

// tunedDigits is already more than a measurement is good for.
const tunedDigits = 3

// A tuneReport is the result of "farspan tune".
type tuneReport struct {
	File      string      `json:"file"`
	Record    string      `json:"record,omitzero"`
	Split     tune.Split  `json:"split,omitzero"`
	RateUnit  string      `json:"rate_unit,omitzero"`
	Emulated  bool        `json:"emulated"`
	Sites     []tunedSite `json:"sites"`
	Links     []tunedLink `json:"links"`
	LinksLeft int         `json:"links_left"`
	Advice    *rankAdvice `json:"even_split,omitzero"`
	Written   bool        `json:"written"`
	Skipped   []string    `json:"skipped,omitzero"`

	ownLinks bool
	figures  sites.Figures
	differs  bool // from the file
}

type tunedSite struct {
	Name     string  `json:"name"`
	Ranks    int     `json:"ranks"`
	OldSpeed float64 `json:"old_speed"`
	Measured float64 `json:"measured_speed,omitzero"`
	Speed    float64 `json:"speed"`
	Rate     float64 `json:"rate,omitzero"`
	Kept     string  `json:"kept,omitzero"`
}

type tunedLink struct {
	Between  [2]string   `json:"between"`
	Old      pathFigures `json:"old"`
	Measured pathFigures `json:"measured"`
	New      pathFigures `json:"new"`
	Goodput  float64     `json:"goodput_bytes_per_s"`
}

type pathFigures struct {
	Latency        float64 `json:"latency_s,omitzero"`
	BytesPerSecond float64 `json:"bytes_per_s,omitzero"`
}

func newTuneReport(file *sites.File, found *findings, record string) *tuneReport {
	r := &tuneReport{
		File: file.Path, Record: record, Split: found.Split, Emulated: found.emulated,
		Sites: []tunedSite{}, Links: []tunedLink{}, LinksLeft: found.linksLeft, ownLinks: found.ownLinks,
	}
	switch {
	case found.Split == tune.Marked:
		r.RateUnit = found.Unit + "/s"
	case found.Split == "" && found.Sites != nil:
		r.RateUnit = "flop/s"
	}
	if found.Sites != nil {
		r.addSites(file, found)
	}
	if len(found.Sites) > 1 && (found.Split == "" || found.Split == tune.Even) {
		r.Advice = newRankAdvice(r.advisedOn(found.Sites))
	}
	for _, l := range found.links {
		r.addLink(file, l)
	}
	return r
}

func (r *tuneReport) addSites(file *sites.File, found *findings) {
	for _, old := range file.Sites {
		site := tunedSite{Name: old.Name, Ranks: old.Ranks, OldSpeed: old.Speed, Speed: old.Speed, Kept: "it was not in the job"}
		if i := slices.IndexFunc(found.Sites, func(s tune.Site) bool { return s.Name == old.Name }); i >= 0 {
			seen := found.Sites[i]
			site.Ranks, site.Kept = seen.Ranks, seen.Kept
			if r.RateUnit != "" {
				site.Rate = seen.Rate
			}
			if seen.Kept == "" {
				site.Measured = sites.Round(seen.Speed, tunedDigits)
			}
			if found.ownSpeeds {
				site.Kept = "it is emulated from the old speed"
			}
			if site.Kept == "" {
				site.Speed = site.Measured
				r.figures.Speeds = append(r.figures.Speeds, sites.Speed{Site: site.Name, Speed: site.Speed})
			}
		}
		r.Sites, r.differs = append(r.Sites, site), r.differs || site.Speed != site.OldSpeed
	}
}

// advisedOn returns the sites that took part, with their new speeds.
func (r *tuneReport) advisedOn(found []tune.Site) []tune.Site {
	found = slices.Clone(found)
	for i, seen := range found {
		found[i].Speed = r.Sites[slices.IndexFunc(r.Sites, func(s tunedSite) bool { return s.Name == seen.Name })].Speed
	}
	return found
}

func (r *tuneReport) addLink(file *sites.File, l tune.Link) {
	old, _ := file.Link(l.Between[0], l.Between[1])
	link := sites.Link{Between: l.Between, Latency: l.Figures.Latency, Bandwidth: sites.Rate(l.Figures.BytesPerSecond)}
	if l.Figures.Latency == l.Measured.Latency {
		link.Latency = time.Duration(sites.Round(float64(link.Latency), tunedDigits))
	}
	if l.Figures.BytesPerSecond == l.Measured.BytesPerSecond {
		link.Bandwidth = roundRate(l.Measured.BytesPerSecond)
	}
	tuned := tunedLink{
		Between: l.Between, Goodput: l.Goodput,
		Old:      pathFigures{old.Latency.Seconds(), float64(old.Bandwidth)},
		Measured: pathFigures{l.Measured.Latency.Seconds(), l.Measured.BytesPerSecond},
		New:      pathFigures{link.Latency.Seconds(), float64(link.Bandwidth)},
	}
	r.figures.Links, r.Links, r.differs = append(r.figures.Links, link), append(r.Links, tuned), r.differs || tuned.New != tuned.Old
}

// roundRate rounds in bits, as rates are shown.
func roundRate(bytesPerSecond float64) sites.Rate {
	return sites.Rate(sites.Round(8*bytesPerSecond, tunedDigits) / 8)
}

func (r *tuneReport) print(w io.Writer) {
	if len(r.Sites) > 0 {
		r.printSites(w)
	}
	if len(r.Links) > 0 {
		r.printLinks(w)
	} else if r.Record != "" {
		fmt.Fprint(w, "A record does not measure links. For those, add --site NAME at every site, or --local.\n\n")
	}
	if r.Advice != nil {
		r.Advice.print(w)
	}
}

func (r *tuneReport) printSites(w io.Writer) {
	switch r.Split {
	case tune.Marked:
		fmt.Fprintf(w, "Speeds from the work that %s records:\n", r.Record)
	case tune.Even:
		fmt.Fprintf(w, "Speeds from %s, if every rank had the same work (if not, see --split):\n", r.Record)
	case tune.Weighted:
		fmt.Fprintf(w, "Speeds from %s, if each rank had work in proportion to the speed that the job was told:\n", r.Record)
	default:
		fmt.Fprintln(w, "Speeds at multiplying matrices:")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  site\tranks\told\tnew")
	for _, s := range r.Sites {
		cells := []string{fmt.Sprintf("  %s\t%d\t%.10g\t%.10g", s.Name, s.Ranks, s.OldSpeed, s.Speed)}
		switch {
		case s.Rate == 0:
		case r.Split == "":
			cells = append(cells, fmt.Sprintf("%g Gflop/s a rank", sites.Round(s.Rate/1e9, tunedDigits)))
		default:
			cells = append(cells, fmt.Sprintf("%g %s a rank", sites.Round(s.Rate, tunedDigits), printable(r.RateUnit)))
		}
		switch {
		case s.Kept == "":
		case s.Measured > 0:
			cells = append(cells, fmt.Sprintf("measured as %g, but kept: %s", s.Measured, s.Kept))
		default:
			cells = append(cells, "kept: "+s.Kept)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // as with the lines around it
	fmt.Fprintln(w)
}

func (r *tuneReport) printLinks(w io.Writer) {
	latency := func(p pathFigures) string {
		if p.Latency == 0 {
			return "none"
		}
		return fmt.Sprintf("%g ms", sites.Round(1e3*p.Latency, tunedDigits))
	}
	bandwidth := func(p pathFigures) string {
		if p.BytesPerSecond == 0 {
			return "none"
		}
		return roundRate(p.BytesPerSecond).String()
	}
	fmt.Fprintln(w, "Links, one way and in the slower direction:")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  between\told latency\tmeasured\tnew\told bandwidth\tmeasured\tnew")
	for _, l := range r.Links {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%s\t%s\n", strings.Join(l.Between[:], " - "),
			latency(l.Old), latency(l.Measured), latency(l.New), bandwidth(l.Old), bandwidth(l.Measured), bandwidth(l.New))
	}
	_ = table.Flush()
	if r.ownLinks {
		fmt.Fprintln(w, "  The emulated links are made from the old figures, which therefore stay. One that is missing is this machine's own.")
	} else {
		fmt.Fprintln(w, "  An old figure stays if the measured one confirms it, to 10% or 0.25 ms.")
	}
	if r.LinksLeft > 0 {
		fmt.Fprintf(w, "  --link-time ran out with %d more to measure. Links that the file lacks go first, so --write and repeat.\n", r.LinksLeft)
	}
	fmt.Fprintln(w)
}

func (r *tuneReport) printOutcome(w io.Writer, wrote bool) {
	if r.Emulated {
		fmt.Fprintln(w, "These figures are of emulated sites.")
	}
	for _, figure := range r.Skipped {
		fmt.Fprintf(w, "Not written, since it was edited meanwhile: %s.\n", figure)
	}
	switch {
	case r.Written:
		fmt.Fprintf(w, "Updated %s.\n", r.File)
	case wrote || !r.differs:
		fmt.Fprintf(w, "Nothing to change in %s.\n", r.File)
	default:
		fmt.Fprintf(w, "Add --write to update %s.\n", r.File)
	}
}
