package farspan_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/farspan-hpc/farspan/"

// A layer is a folder, and what its packages may import besides each other and the standard library.
type layer struct {
	folder  string
	uses    []string
	outside bool // may import other modules
	why     string
}

var layers = []layer{
	{"sites", nil, true, "the site file depends on nothing"},
	{"relay", []string{"internal/lobby"}, true, "a link knows nothing of ranks"},
	{"loadbalance", nil, false, "balancing is pure arithmetic"},
	{"internal/lobby", nil, false, "every kind of listener imports it"},
	{"internal/wire", nil, false, "both ends of the rank protocol import it"},
	{"gateway", []string{"relay", "sites", "internal/lobby", "internal/wire"}, true, "the gateway knows nothing of communicators"},
	{"globalcomm", []string{"internal/lobby", "internal/wire"}, false, "it must build at a site with no network"},
	{"apps", []string{"globalcomm", "loadbalance", "internal/record"}, true, "applications are written as any user's would be"},
	{"examples", []string{"globalcomm", "loadbalance"}, true, "users copy them"},
}

func (l layer) allows(path string) bool {
	own, ours := strings.CutPrefix(path, module)
	if !ours {
		standard := !strings.Contains(strings.Split(path, "/")[0], ".")
		return standard || l.outside
	}
	return slices.ContainsFunc(append([]string{l.folder}, l.uses...), func(folder string) bool {
		return own == folder || strings.HasPrefix(own, folder+"/")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	for _, l := range layers {
		err := filepath.WalkDir(l.folder, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			pkg, _ := build.ImportDir(dir, 0) // a folder without Go files has no imports
			for _, path := range pkg.Imports {
				if !l.allows(path) {
					t.Errorf("%s imports %s, but %s", dir, path, l.why)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
