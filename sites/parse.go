package sites

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

const (
	maxFileBytes = 16_000_000
	maxSites     = 10_000
)

var errNoSites = errors.New(`no sites; add one with "farspan init", or write a [[site]] table with a name`)

// Load reads the site file at path.
func Load(path string) (*File, error) {
	text, _, err := readFile(path)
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
	if len(d.faults) == 0 && len(f.Sites) == 0 {
		return nil, fmt.Errorf("%s: %w", name, errNoSites)
	}
	d.checkVias(f)
	f.Links = d.decodeLinks(f.Names())
	if err := d.err(); err != nil {
		return nil, err
	}
	return f, nil
}

func (d *document) decodeSites() []Site {
	if len(d.sites) > maxSites {
		d.faultf(d.sites[maxSites].offset, "more than %d sites", maxSites)
		return nil
	}
	var sites []Site
	fields := siteFields()
	names, keys := make(map[string]int), make(map[string]int) // where each was first given
	for _, t := range d.sites {
		if d.hopeless() {
			break
		}
		s := Site{Ranks: 1, Speed: 1}
		decodeTable(d, t, "site", fields, &s)
		// Key files are named after sites, and some file systems ignore case.
		if s.Name != "" {
			if line := repeats(d, names, strings.ToLower(s.Name), t.find("name")); line > 0 {
				d.faultf(t.find("name").offset, "name: line %d already has a site %q", line, s.Name)
			}
		}
		if s.Key != nil {
			if line := repeats(d, keys, string(s.Key), t.find("key")); line > 0 {
				d.faultf(t.find("key").offset, "key: the same as on line %d; each site needs its own", line)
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
		case !namesSite(s.Via) || known[""] || d.hopeless():
		case s.Via == s.Name:
			d.faultf(d.sites[i].find("via").offset, "via: a site cannot be its own forwarder")
		case !known[s.Via]:
			d.faultf(d.sites[i].find("via").offset, "via: %q is neither HOST:PORT nor a site; %s", s.Via, suggest(s.Via, names))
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
		if d.hopeless() {
			break
		}
		var l Link
		decodeTable(d, t, "link", fields, &l)
		a, b := l.Between[0], l.Between[1]
		if a == "" {
			continue
		}
		between := t.find("between")
		for _, name := range l.Between {
			if allNamed && !known[name] {
				d.faultf(between.offset, "between: no site %q; %s", name, suggest(name, names))
			}
		}
		if line := repeats(d, pairs, [2]string{min(a, b), max(a, b)}, between); line > 0 {
			d.faultf(between.offset, "between: line %d already links %q and %q; one link serves both directions", line, a, b)
		}
		links = append(links, l)
	}
	return links
}

// decodeTable fills into from t. The first field is required.
func decodeTable[T Site | Link](d *document, t *table, kind string, fields []field[T], into *T) {
	before := len(d.faults)
	for i := 0; i < len(t.entries) && !d.hopeless(); i++ {
		e := &t.entries[i]
		if known := fieldOf(fields, e.key); known == nil {
			d.faultf(e.offset, "unknown key %s in [[%s]]; %s", quote(e.key), kind, suggest(e.key, keysOf(fields)))
		} else if first := t.find(e.key); first != e {
			d.faultf(e.offset, "%s: already given on line %d; each %s begins with [[%[3]s]]", e.key, d.line(first.offset), kind)
		} else if err := known.read(into, e.value); err != nil {
			d.faultf(e.offset, "%s: %w", e.key, err)
		}
	}
	if required := fields[0].key; t.find(required) == nil && len(d.faults) == before {
		d.faultf(t.offset, "this [[%s]] needs the key %q", kind, required)
	}
}

// repeats returns the line on which id was first given, or notes that e gives it and returns 0.
func repeats[ID comparable](d *document, seen map[ID]int, id ID, e *entry) int {
	if offset, ok := seen[id]; ok {
		return d.line(offset)
	}
	seen[id] = e.offset
	return 0
}

// readFile returns the contents and permissions of a file of bounded size.
func readFile(path string) ([]byte, fs.FileMode, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, statErr := f.Stat()
	text, readErr := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err := errors.Join(statErr, readErr, f.Close()); err != nil {
		return nil, 0, err
	}
	if len(text) > maxFileBytes {
		return nil, 0, tooLarge(path)
	}
	return text, info.Mode().Perm(), nil
}

func tooLarge(name string) error {
	return fmt.Errorf("%s is larger than %v", name, Size(maxFileBytes))
}
