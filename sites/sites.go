// Package sites reads and edits the site file, which lists the sites of a
// metacomputer and the links between them, and keeps the sites' keys.
//
// example.toml explains every key in place, and docs/sites.md is the
// reference. A file that one release accepts means the same to all later ones.
package sites

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

// A File is a site file. Its order of sites is the order of a job's ranks.
type File struct {
	Path  string
	Sites []Site
	Links []Link
}

// A Site is one machine or cluster, behind one gateway.
type Site struct {
	Name    string
	Address string            // HOST:PORT that other sites dial; empty if the site can only dial
	Inside  string            // [HOST]:PORT for ranks on other nodes; empty on a single host
	Listen  string            // [HOST]:PORT that the gateway binds, if not the port of Address
	Via     string            // the forwarder at which other sites meet it: HOST:PORT, or a site's name
	Exit    string            // HOST:PORT of the forwarder through which the gateway dials
	Tunnel  bool              // other sites reach it through a command of their own
	Key     ed25519.PublicKey // nil if not given
	Ranks   int
	Speed   float64 // of one rank, relative to other sites
	Memory  Size    // of the whole site; 0 if not given
	Watts   float64 // drawn by the whole site at work; 0 if not given
}

// A Link describes the path between two sites, the same in both directions.
// A figure that was not given is zero.
type Link struct {
	Between   [2]string
	Latency   time.Duration // one way
	Bandwidth Rate
	Loss      float64 // fraction of packets
}

// Site returns the site of that name, or an error that suggests the nearest.
func (f *File) Site(name string) (Site, error) {
	name = normalName(name)
	if i := slices.IndexFunc(f.Sites, func(s Site) bool { return s.Name == name }); i >= 0 {
		return f.Sites[i], nil
	}
	return Site{}, f.noSuchSite(name)
}

func (f *File) noSuchSite(name string) error {
	return fmt.Errorf("no site %s in %s; %s", tomlfile.Quote(name), f.Path, tomlfile.Suggest(name, f.Names()))
}

// Names returns the sites' names in order.
func (f *File) Names() []string {
	names := make([]string, len(f.Sites))
	for i, s := range f.Sites {
		names[i] = s.Name
	}
	return names
}

// Link returns the link between two sites, named in either order.
func (f *File) Link(a, b string) (Link, bool) {
	for _, l := range f.Links {
		if l.Between == [2]string{a, b} || l.Between == [2]string{b, a} {
			return l, true
		}
	}
	return Link{}, false
}

// Select returns a copy of f with only the named sites, in the file's order,
// and the links among them. No names select every site.
func (f *File) Select(names []string) (*File, error) {
	known, chosen := make(map[string]bool), make(map[string]bool)
	for _, s := range f.Sites {
		known[s.Name] = true
	}
	for _, name := range names {
		if name = normalName(name); !known[name] {
			return nil, f.noSuchSite(name)
		}
		chosen[name] = true
	}
	out := func(name string) bool { return len(chosen) > 0 && !chosen[name] }
	return &File{
		Path:  f.Path,
		Sites: slices.DeleteFunc(slices.Clone(f.Sites), func(s Site) bool { return out(s.Name) }),
		Links: slices.DeleteFunc(slices.Clone(f.Links), func(l Link) bool { return out(l.Between[0]) || out(l.Between[1]) }),
	}, nil
}
