package preload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/globalcomm/mpi"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// Parameters are named a0, a1 and so on.
func argument(i int, _ param) string { return fmt.Sprintf("a%d", i) }

func declare(i int, p param) string { return p.before + argument(i, p) + p.after }

// word marks a pointer to wide integers as native.Counts expects.
func word(i int, p param) string {
	if p.is("MPI_Count*") || p.is("MPI_Aint*") {
		return "(intptr_t)" + argument(i, p) + " | 1"
	}
	return "(intptr_t)" + argument(i, p)
}

// wrap writes the wrapper of an MPI function, if it needs one.
func (g *generator) wrap(p prototype) error {
	f := mpi.Function{Dest: -1, Source: -1}
	number, implemented := g.table[strings.TrimSuffix(p.name, "_c")] // the form for large counts
	if implemented {
		if f = mpi.Functions()[number]; f.Params != len(p.params) {
			return fmt.Errorf("mpi.h gives %s %d parameters, not %d", p.name, len(p.params), f.Params)
		}
	}
	inner := g.withinSite(p, f)
	g.inner[p.name] = inner

	call := fmt.Sprintf("%s(%s)", inner, list(p, argument))
	var diversion string
	switch condition := elsewhere(p, f); {
	case implemented:
		comm := "MPI_COMM_NULL"
		if i := p.find("MPI_Comm"); i >= 0 {
			comm = argument(i, param{})
		}
		words := list(p, word)
		quick := "quick_" + strings.TrimPrefix(p.name, "MPI_")
		if _, handwritten := g.prototypes[quick]; handwritten {
			diversion = fmt.Sprintf("  int code;\n  if (%s(%s, &code)) return code;\n", quick, list(p, argument))
		}
		diversion += fmt.Sprintf("  if (%s) return fs_core(%d, %s, (intptr_t[%d]){%s});\n", condition, number, comm, native.MaxArgs, words)
	case condition != "" && !slices.Contains(mpi.Local(), p.name):
		diversion = fmt.Sprintf("  if (%s) fs_unsupported(%q);\n", condition, p.name)
	case inner == "real_"+p.name && timed(p, call) == "":
		return nil
	}
	g.printf("\nFS_EXPORT %s (%s)(%s) {\n%s%s  return %s;\n}\n", p.result, p.name, list(p, declare), diversion, timed(p, call), call)
	if g.profiled(p.name) {
		g.printf("FS_EXPORT __typeof__(%s) P%[1]s __attribute__((alias(%[1]q)));\n", p.name)
	}
	return nil
}

// elsewhere returns the condition under which a call involves another site, or "" if it never does.
func elsewhere(p prototype, f mpi.Function) string {
	if f.When != "" {
		return f.When
	}
	var conditions []string
	for i, param := range p.params {
		switch {
		case i == f.Dest || i == f.Source:
			conditions = append(conditions, fmt.Sprintf("fs_far(a%d, a%d)", p.find("MPI_Comm"), i))
		case param.is("MPI_Comm") && f.Dest < 0 && f.Source < 0:
			conditions = append(conditions, fmt.Sprintf("fs_spans(a%d)", i))
		case param.is("MPI_Group"):
			conditions = append(conditions, fmt.Sprintf("fs_group_spans(a%d)", i))
		}
	}
	if f.Waits {
		conditions = append(conditions, "fs_busy()")
	}
	return strings.Join(conditions, " || ")
}

// withinSite returns the name of a function that does p within the site, and writes it if need be.
// It translates peers to native ranks and back. It also notes each new handle, which may be an old one reused.
func (g *generator) withinSite(p prototype, f mpi.Function) string {
	name := "site_" + strings.TrimPrefix(p.name, "MPI_")
	if _, handwritten := g.prototypes[name]; handwritten {
		return name
	}
	note, found := "0", "1"
	if f.Source >= 0 {
		note = fmt.Sprintf("fs_source(a%d, peer%[1]d)", f.Source)
	}
	if i := p.find("int*"); i >= 0 && p.find("MPI_Status*") >= 0 { // a probe that does not wait
		found = fmt.Sprintf("*a%d", i)
	}
	var before, after strings.Builder
	args := list(p, func(i int, param param) string {
		isLast := i > 0 && i == len(p.params)-1
		switch {
		case i == f.Dest || i == f.Source:
			fmt.Fprintf(&before, "  int peer%d = fs_native(a%d, a%[1]d);\n", i, p.find("MPI_Comm"))
			return fmt.Sprintf("peer%d", i)
		case param.is("MPI_Status*") && f.Source >= 0:
			fmt.Fprintf(&after, "  if (a%d != peer%[1]d && %s) fs_restore(a%d, %s);\n", f.Source, found, i, note)
		case param.is("MPI_Message*") && (f.Source >= 0 || f.Name == ""):
			fmt.Fprintf(&after, "  if (code == MPI_SUCCESS && %s) fs_note(fs_messages, (intptr_t)*a%d, %s);\n", found, i, note)
		case param.is("MPI_Request*") && isLast && (f.Source >= 0 || f.Name == "") && param.after == "":
			fmt.Fprintf(&after, "  if (code == MPI_SUCCESS) fs_note(fs_requests, (intptr_t)*a%d, %s);\n", i, note)
		case param.is("MPI_Comm*") && i > 0:
			fmt.Fprintf(&after, "  if (code == MPI_SUCCESS) fs_note(fs_comms, (intptr_t)*a%d, 0);\n", i)
		}
		return argument(i, param)
	})
	if before.Len()+after.Len() == 0 {
		return "real_" + p.name
	}
	g.printf("\nstatic inline int %s(%s) {\n%s  int code = real_%s(%s);\n%s  return code;\n}\n", name, list(p, declare), &before, p.name, args, &after)
	return name
}
