package mpilayer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// Open MPI's launcher, unlike Hydra and srun, gives other nodes only the variables that it is
// told to. A file of options does that without getting in the way of the user's own -x.
const (
	forwardFile     = "forward.conf"
	forwardVariable = "OMPI_MCA_mca_base_envar_file_prefix"
	listParameter   = "mca_base_env_list" // another way, which cannot be combined with that one
)

// JobVariables are those that farspan run sets for each job, and that ranks need.
func JobVariables() []string { return []string{wire.SeatVariable, "FARSPAN_SITE", "FARSPAN_JOB"} }

// hasSpace reports whether a path cannot stand in LD_PRELOAD, so that the loader must search for the layer.
func hasSpace(path string) bool { return strings.Contains(path, " ") }

// forwarded names the variables that ranks need, for a layer at some path.
func forwarded(path string) []string {
	names := append(JobVariables(), "LD_PRELOAD", "ASAN_OPTIONS")
	if hasSpace(path) {
		return append(names, "LD_LIBRARY_PATH")
	}
	return names
}

func forwarding(names []string) string { return "-x " + strings.Join(names, "\n-x ") + "\n" }

func (l Layer) preloaded() string {
	if hasSpace(l.Path) {
		return layerFile
	}
	return l.Path
}

// Env returns the variables, each as NAME=value, that load the layer into every rank.
func (l Layer) Env() []string {
	_, env := l.Load(nil)
	return env
}

// Load returns a command, and variables for it, that load the layer into every rank. The layer comes after what is
// preloaded already, so that a profiler's calls go through it. The command changes only where it would override the variables.
func (l Layer) Load(command []string) (args, env []string) {
	dir, names := filepath.Dir(l.Path), forwarded(l.Path)
	env = []string{extend("LD_PRELOAD", ":", l.preloaded()), extend("ASAN_OPTIONS", ":", "verify_asan_link_order=0")}
	if hasSpace(l.Path) {
		env = append(env, extend("LD_LIBRARY_PATH", ":", dir))
	}
	args = slices.Clone(command)
	options := launcherOptions(args, isLauncher)
	for i := 1; i < len(options); i++ {
		if options[i-1] == "-x" && strings.HasPrefix(options[i], "LD_PRELOAD=") {
			options[i] += ":" + l.preloaded()
		}
	}
	return args, slices.Concat(env, forward(options, names, filepath.Join(dir, forwardFile)), forwardBySrun(args, names))
}

// Forward is Load for a Go program, which needs no layer. It gives only the variables that a launcher needs.
func Forward(command []string) (args, env []string, err error) {
	names := JobVariables()
	if os.Getenv(wire.InterfaceVariable) != "" {
		names = append(names, wire.InterfaceVariable)
	}
	args = slices.Clone(command)
	if env = forwardBySrun(args, names); !slices.ContainsFunc(programsIn(command), isLauncher) {
		return args, env, nil
	}
	cache, err := home.MPIDir()
	if err != nil {
		return nil, nil, err
	}
	text := forwarding(names)
	file := filepath.Join(cache, "go", digest(text)+".conf")
	err = cached(file, func(work string) error { return writeFiles(work, map[string]string{filepath.Base(file): text}) })
	return args, append(env, forward(launcherOptions(args, isLauncher), names, file)...), err
}

// forward has Open MPI's launcher pass on some variables, which file lists too.
// It extends the launcher's options where they would override that, and returns its settings.
func forward(options, names []string, file string) (env []string) {
	list := ";" + strings.Join(names, ";")
	for i := 1; i < len(options); i++ {
		switch options[i-1] {
		case listParameter:
			options[i] += list
		case "--tune", "-tune":
			options[i] += "," + file
		}
	}
	if own := os.Getenv("OMPI_MCA_" + listParameter); own != "" {
		return []string{"OMPI_MCA_" + listParameter + "=" + own + list}
	} else if slices.Contains(options, listParameter) {
		return nil
	}
	return []string{extend(forwardVariable, ",", file)}
}

func isLauncher(program string) bool { return launcherName.MatchString(filepath.Base(program)) }

// launcherOptions returns the part of a command between its launcher and its program, whose own arguments are not ours to change.
func launcherOptions(args []string, isLauncher func(string) bool) []string {
	launcher := slices.IndexFunc(args, isLauncher)
	if launcher < 0 {
		return nil
	}
	options := args[launcher+1:]
	for i, word := range options {
		isParameter := i >= 2 && strings.HasSuffix(options[i-2], "mca") // whose value may be a program
		if _, found := findProgram(word); found && !isParameter {
			return options[:i]
		}
	}
	return options
}

// extend adds an item to the list in a variable.
func extend(name, separator, item string) string {
	items := strings.FieldsFunc(os.Getenv(name), func(r rune) bool { return string(r) == separator })
	if !slices.Contains(items, item) {
		items = append(items, item)
	}
	return name + "=" + strings.Join(items, separator)
}

// SharedMachineEnv returns settings for a launch that shares this machine with other sites', and has
// dir to itself. Open MPI would otherwise bind each site's ranks to the same cores, spin on
// them, refuse more ranks than cores, and race to create one folder. The user's own settings prevail.
func SharedMachineEnv(dir string) (env []string) {
	for _, setting := range []string{
		"OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_mpi_yield_when_idle=1",
		"OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_orte_tmpdir_base=" + dir,
		"PRTE_MCA_hwloc_default_binding_policy=none", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
	} {
		if name, _, _ := strings.Cut(setting, "="); os.Getenv(name) == "" {
			env = append(env, setting)
		}
	}
	return env
}
