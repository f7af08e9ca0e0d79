package mpilayer

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/internal/home"
)

// maxScript is how much of a script is searched for the programs that it starts.
const maxScript = 64 << 10

var (
	launcherName = regexp.MustCompile(`^(?:mpirun|mpiexec|orterun)(.*)$`)
	shellWord    = regexp.MustCompile(`(?m)(?:^|\s)#.*$|[^\s"'();&|<>]+`)
	loadedFile   = regexp.MustCompile(`(?m)^\s*\S*mpi\S* => (/.*) \(0x`)
)

// An MPI is one installation.
type MPI struct {
	Library   string   // the real path of the one with MPI_Init
	compilers []string // wrappers that may be its own, the likeliest first
}

// OfCompiler returns the MPI that a compiler wrapper links programs with.
func OfCompiler(ctx context.Context, compiler string) (MPI, error) {
	path, err := exec.LookPath(compiler)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return MPI{}, fmt.Errorf("the MPI compiler wrapper: %w", err)
	}
	cache, err := home.MPIDir()
	if err != nil {
		return MPI{}, err
	}
	// What a wrapper links can change with the modules loaded, so the last answer serves only where nothing compiles.
	resolved, _ := filepath.EvalSymlinks(path)
	note := filepath.Join("wrappers", digest(resolved))
	library, err := linkedBy(ctx, path)
	if err == nil {
		_ = writeFiles(cache, map[string]string{note: library}) // the cache may be read-only
	} else if last, _ := os.ReadFile(filepath.Join(cache, note)); exists(string(last)) {
		library, err = string(last), nil
	}
	return MPI{library, []string{path}}, err
}

// linkedBy builds a program with a wrapper, and returns its MPI library.
func linkedBy(ctx context.Context, compiler string) (string, error) {
	work, err := os.MkdirTemp("", "farspan-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := writeFiles(work, map[string]string{"probe.c": "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n"}); err != nil {
		return "", err
	}
	if _, err := run(exec.CommandContext(ctx, compiler, "-o", "probe", "probe.c"), work); err != nil {
		return "", fmt.Errorf("%s cannot build an MPI program: %w", compiler, err)
	}
	library, err := libraryOf(ctx, filepath.Join(work, "probe"))
	if err != nil || library == "" {
		return "", fmt.Errorf("%s does not link programs with a shared MPI library", compiler)
	}
	return library, nil
}

// OfCommand returns the MPI of the programs that a command names, also in a script or a line for
// the shell. If none shows one, as with Python, it is the launcher's, unless a
// program that uses globalcomm follows that. Otherwise found is false.
func OfCommand(ctx context.Context, args []string) (m MPI, found bool, err error) {
	var owner string
	var launched, launchesGo bool
	for _, program := range programsIn(args) {
		if name := launcherName.FindStringSubmatch(filepath.Base(program)); name != nil {
			m.compilers = append(m.compilers, executables(filepath.Dir(program), "mpicc"+name[1], "mpicc")...)
			launched = true
			continue
		}
		launchesGo = launchesGo || launched && usesGlobalcomm(program)
		library, err := libraryOf(ctx, program)
		switch {
		case err != nil:
			return m, false, err
		case library == "" || library == m.Library:
		case m.Library != "":
			return m, false, fmt.Errorf("%s uses %s, but %s uses %s: a site has one MPI, so name its compiler wrapper with --mpicc",
				owner, m.Library, program, library)
		default:
			m.Library, owner = library, program
		}
	}
	if m.Library == "" && len(m.compilers) > 0 && !launchesGo {
		m, err = OfCompiler(ctx, m.compilers[0])
	}
	return m, m.Library != "", err
}

// usesGlobalcomm reports whether a program was built with farspan's Go module.
func usesGlobalcomm(program string) bool {
	build, err := buildinfo.ReadFile(program)
	return err == nil && slices.ContainsFunc(append(build.Deps, &build.Main), func(m *debug.Module) bool { return m.Path == module })
}

// compiler returns a wrapper that links with m's library.
func (m MPI) compiler(ctx context.Context) (string, error) {
	candidates := slices.Concat(m.compilers, executables(filepath.Join(filepath.Dir(m.Library), "..", "bin"), "mpicc"))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		candidates = append(candidates, executables(dir, "mpicc", "mpicc.openmpi", "mpicc.mpich", "mpiicx", "cc")...)
	}
	for _, candidate := range candidates {
		if theirs, err := OfCompiler(ctx, candidate); err == nil && theirs.Library == m.Library {
			return theirs.compilers[0], nil
		}
	}
	return "", fmt.Errorf("the program uses %s, and no mpicc on PATH links with that: install or load that MPI's development files, or name its compiler wrapper with --mpicc", m.Library)
}

func executables(dir string, names ...string) (paths []string) {
	for _, name := range names {
		if path, err := exec.LookPath(dir + "/" + name); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// findProgram looks where launchers do: on PATH, and then in the current folder.
func findProgram(word string) (path string, found bool) {
	path, err := exec.LookPath(word)
	if err != nil {
		path, err = exec.LookPath("./" + word)
	}
	return path, err == nil
}

// programsIn returns the executable files that a command's words name, and those that its scripts' words do,
// as far as the environment tells.
func programsIn(args []string) (programs []string) {
	seen := map[string]bool{}
	add := func(word string) (isProgram bool) {
		path, found := findProgram(word)
		if found && !seen[path] {
			seen[path], programs = true, append(programs, path)
		}
		return found
	}
	addWords := func(text string) {
		for _, word := range shellWord.FindAllString(text, -1) {
			if inHome, ok := strings.CutPrefix(word, "~/"); ok {
				word = "$HOME/" + inHome
			}
			add(os.ExpandEnv(word))
		}
	}
	for _, arg := range args {
		if !add(arg) {
			addWords(arg)
		}
	}
	for _, path := range slices.Concat(programs, args) {
		addWords(scriptText(path))
	}
	return programs
}

// scriptText returns the start of a script, or "" for any other file.
func scriptText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxScript)) // what cannot be read names nothing
	if !bytes.HasPrefix(text, []byte("#!")) && filepath.Ext(path) != ".sh" {
		return ""
	}
	return string(text)
}

// libraryOf returns the MPI library that a program loads, or "".
func libraryOf(ctx context.Context, program string) (string, error) {
	if definesMPI(program, (*elf.File).Symbols) {
		return "", fmt.Errorf("%s is statically linked with its MPI, so nothing can come between the two: link it dynamically", program)
	}
	loaded, _ := exec.CommandContext(ctx, "ldd", program).Output() // it fails for scripts and static programs
	for _, m := range loadedFile.FindAllSubmatch(loaded, -1) {
		if path := string(m[1]); definesMPI(path, (*elf.File).DynamicSymbols) {
			if absolute, err := filepath.Abs(path); err == nil {
				return filepath.EvalSymlinks(absolute)
			}
		}
	}
	return "", nil
}

// definesMPI looks for the name that only an MPI itself defines, and no tool that wraps it.
func definesMPI(path string, symbols func(*elf.File) ([]elf.Symbol, error)) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	all, _ := symbols(file) // a stripped file has none
	return slices.ContainsFunc(all, func(s elf.Symbol) bool { return s.Name == "PMPI_Init" && s.Section != elf.SHN_UNDEF })
}
