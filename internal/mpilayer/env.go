package mpilayer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// Open MPI's launcher, unlike Hydra and srun, gives other nodes only the variables that it is
// told to. A file of options does that without getting in the way of the user's own -x.
const (
	forwardFile     = "forward.conf"
	forwardVariable = "OMPI_MCA_mca_base_envar_file_prefix"
)

// JobVariables are those that farspan run sets for each job, and that ranks need.
func JobVariables() []string { return []string{wire.SeatVariable, "FARSPAN_SITE", "FARSPAN_JOB"} }

func forwarding() string {
	return "-x " + strings.Join(append(JobVariables(), "LD_PRELOAD"), "\n-x ") + "\n"
}

// Env returns the variables, each as NAME=value, that load the layer into every rank.
// It comes after what is preloaded already, so that a profiler's calls go through it.
func (l Layer) Env() []string {
	dir := filepath.Dir(l.Path)
	env := []string{extend(forwardVariable, ",", filepath.Join(dir, forwardFile))}
	if strings.Contains(l.Path, " ") { // which would end a path in LD_PRELOAD
		return append(env, extend("LD_PRELOAD", ":", layerFile), extend("LD_LIBRARY_PATH", ":", dir))
	}
	return append(env, extend("LD_PRELOAD", ":", l.Path))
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
