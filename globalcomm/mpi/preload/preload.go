// Package preload writes the C layer that sits between a program and its MPI.
//
// The layer is compiled at each site. Its wrappers are generated from the table in package
// mpi and from the site's own mpi.h, so they cover whatever functions that vendor and version have.
package preload

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/globalcomm/mpi"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// Header is the file among the Sources whose preprocessed text Generate needs.
const Header = "layer.h"

//go:embed c
var sources embed.FS

// Sources returns the hand-written files of the layer.
func Sources() fs.FS { return native.Must(fs.Sub(sources, "c")) }

// Generate returns the layer's other files, by name.
func Generate(preprocessed string) (map[string]string, error) {
	g := generator{prototypes: parsePrototypes(preprocessed), table: map[string]int{}, inner: map[string]string{}}
	if _, ok := g.prototypes["MPI_Init"]; !ok {
		return nil, errors.New("mpi.h does not declare MPI_Init")
	}
	for number, f := range mpi.Functions() {
		g.table[f.Name] = number
	}
	g.header.WriteString("#include \"layer.h\"\n#pragma GCC visibility push(hidden)\n")
	g.code.WriteString("#include \"real.h\"\n#include <dlfcn.h>\n")
	var names []string
	for _, name := range slices.Sorted(maps.Keys(g.prototypes)) {
		if strings.HasPrefix(name, "MPI_") || strings.HasPrefix(name, "MPIX_") {
			names = append(names, name)
		}
	}
	g.writeReal(names)
	for _, name := range names {
		if err := g.wrap(g.prototypes[name]); err != nil {
			return nil, err
		}
	}
	g.writeNativeCalls()
	g.writeConstants()
	g.header.WriteString("#pragma GCC visibility pop\n")
	return map[string]string{"real.h": g.header.String(), "wrappers.c": g.code.String()}, nil
}

type generator struct {
	prototypes   map[string]prototype
	table        map[string]int    // the core's number for each function that it has
	inner        map[string]string // for each MPI function, the C function that does it within the site
	header, code strings.Builder
}

func (g *generator) printf(format string, args ...any) { fmt.Fprintf(&g.code, format, args...) }

// profiled reports whether a function has a second name. Some vendors' Fortran bindings call that one.
func (g *generator) profiled(name string) bool {
	_, ok := g.prototypes["P"+name]
	return ok
}

// writeReal declares a pointer to each of the native MPI's functions.
func (g *generator) writeReal(names []string) {
	for _, name := range names {
		fmt.Fprintf(&g.header, "extern __typeof__(%s) *real_%[1]s;\n", name)
		g.printf("__typeof__(%s) *real_%[1]s;\n", name)
	}
	g.printf("\n__attribute__((constructor)) static void find_real(void) {\n")
	for _, name := range names {
		symbol := name
		if g.profiled(name) {
			symbol = "P" + name
		}
		g.printf("  real_%s = dlsym(RTLD_NEXT, %q);\n", name, symbol)
	}
	g.printf("}\n")
}

// writeNativeCalls leaves out the functions that this MPI lacks, which only their own wrappers would need.
func (g *generator) writeNativeCalls() {
	g.printf("\nintptr_t fs_call_native(int function, const intptr_t *a) {\n  switch (function) {\n")
	for number, name := range native.Functions() {
		p, declared := g.prototypes[name]
		if !declared {
			continue
		}
		if inner, ok := g.inner[name]; ok {
			name = inner
		}
		call := name + "(" + list(p, func(i int, p param) string {
			if p.pointer() {
				return fmt.Sprintf("(void *)a[%d]", i)
			}
			return fmt.Sprintf("(%s)a[%d]", p.before, i)
		}) + ")"
		switch {
		case p.result == "void":
			g.printf("  case %d: %s; return 0;\n", number, call)
		case constructor.MatchString(p.name):
			g.printf("  case %d:\n%s  return %s;\n", number, timed(p, call), call)
		default:
			g.printf("  case %d: return (intptr_t)%s;\n", number, call)
		}
	}
	g.printf("  }\n  fs_fail(\"the site's MPI lacks function %%d\", function);\n}\n")
}

func (g *generator) writeConstants() {
	expressions := native.Expressions()
	g.printf("\nconst intptr_t *fs_constants(void) {\n  static intptr_t values[%d];\n", len(expressions))
	for i, expression := range expressions {
		g.printf("  values[%d] = (intptr_t)(%s);\n", i, expression)
	}
	g.printf("  return values;\n}\n")
}

// list joins a text for each parameter.
func list(p prototype, text func(i int, p param) string) string {
	texts := make([]string, len(p.params))
	for i, p := range p.params {
		texts[i] = text(i, p)
	}
	return strings.Join(texts, ", ")
}
