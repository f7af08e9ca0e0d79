package sites

import (
	"errors"
	"fmt"
	"strings"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

const maxSites = 10_000

var format = tomlfile.Format{
	Tables: []string{"site", "link"},
	Quoted: []string{"name", "address", "inside", "listen", "via", "exit", "key", "memory", "latency", "bandwidth", "loss"},
}

// A document is a site file's text and its tables.
type document struct {
	*tomlfile.Document
	sites, links []*tomlfile.Table
}

func scan(name string, raw []byte) (*document, error) {
	d, err := format.Scan(name, raw)
	if err != nil {
		return nil, err
	}
	return &document{d, d.Tables["site"], d.Tables["link"]}, nil
}

var errNoSites = errors.New(`no sites; add one with "farspan init", or write a [[site]] table with a name`)

// Load reads the site file at path.
func Load(path string) (*File, error) {
	text, _, err := tomlfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the site file: %w", err)
	}
	return Parse(path, text)
}

// Parse reads the text of a site file. Its error lists the file's faults, one
// a line, each with name and its line number.
func Parse(name string, text []byte) (*File, error) {
	d, err := scan(name, text)
	if err != nil {
		return nil, err
	}
	f := &File{Path: name, Sites: d.decodeSites()}
	if d.Err() == nil && len(f.Sites) == 0 {
		return nil, fmt.Errorf("%s: %w", name, errNoSites)
	}
	d.checkVias(f)
	f.Links = d.decodeLinks(f.Names())
	if err := d.Err(); err != nil {
		return nil, err
	}
	return f, nil
}

func (d *document) decodeSites() []Site {
	if len(d.sites) > maxSites {
		d.Faultf(d.sites[maxSites].Offset, "more than %d sites", maxSites)
		return nil
	}
	var sites []Site
	fields := siteFields()
	names, keys := make(map[string]int), make(map[string]int) // where each was first given
	for _, t := range d.sites {
		if d.Hopeless() {
			break
		}
		s := Site{Ranks: 1, Speed: 1}
		fields.Decode(d.Document, t, &s, "name")
		// Key files are named after sites, and some file systems ignore case.
		if s.Name != "" {
			if line := tomlfile.Repeats(d.Document, names, strings.ToLower(s.Name), t.Find("name")); line > 0 {
				d.Faultf(t.Find("name").Offset, "name: line %d already has a site %q", line, s.Name)
			}
		}
		if s.Key != nil {
			if line := tomlfile.Repeats(d.Document, keys, string(s.Key), t.Find("key")); line > 0 {
				d.Faultf(t.Find("key").Offset, "key: the same as on line %d; each site needs its own", line)
			}
		}
		sites = append(sites, s)
	}
	return sites
}

func (d *document) checkVias(f *File) {
	names := f.Names()
	known := make(map[string]bool, len(names))
	for _, name := range names {
		known[name] = true
	}
	for i, s := range f.Sites {
		switch {
		case !namesSite(s.Via) || known[""] || d.Hopeless():
		case s.Via == s.Name:
			d.Faultf(d.sites[i].Find("via").Offset, "via: a site cannot be its own forwarder")
		case !known[s.Via]:
			d.Faultf(d.sites[i].Find("via").Offset, "via: %q is neither HOST:PORT nor a site; %s", s.Via, tomlfile.Suggest(s.Via, names))
		}
	}
}

func (d *document) decodeLinks(names []string) []Link {
	known := make(map[string]bool, len(names))
	for _, name := range names {
		known[name] = true
	}
	// A site that could not be read would make its links look wrong as well.
	allNamed := len(names) > 0 && !known[""]

	var links []Link
	fields := linkFields()
	pairs := make(map[[2]string]int)
	for _, t := range d.links {
		if d.Hopeless() {
			break
		}
		var l Link
		fields.Decode(d.Document, t, &l, "between")
		a, b := l.Between[0], l.Between[1]
		if a == "" {
			continue
		}
		between := t.Find("between")
		for _, name := range l.Between {
			if allNamed && !known[name] {
				d.Faultf(between.Offset, "between: no site %q; %s", name, tomlfile.Suggest(name, names))
			}
		}
		if line := tomlfile.Repeats(d.Document, pairs, [2]string{min(a, b), max(a, b)}, between); line > 0 {
			d.Faultf(between.Offset, "between: line %d already links %q and %q; one link serves both directions", line, a, b)
		}
		links = append(links, l)
	}
	return links
}
