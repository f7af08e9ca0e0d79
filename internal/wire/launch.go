package wire

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A starter names the variables in which a launcher tells a process how many it has started, and which this is.
type starter struct{ size, index string }

// starters are Open MPI's launcher, Hydra and srun. Slurm is last, since the others
// may run within a step. SLURM_NTASKS would not do: a batch script has it too.
var starters = []starter{
	{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
	{"PMI_SIZE", "PMI_RANK"},
	{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
}

func ownStarter() (s starter, size int) {
	for _, s := range starters {
		if size, err := strconv.Atoi(os.Getenv(s.size)); err == nil {
			return s, size
		}
	}
	return starter{}, 1
}

// LaunchSize returns how many processes were started with this one, itself included, and the variable that says so.
func LaunchSize() (size int, variable string) {
	s, size := ownStarter()
	return size, s.size
}

// LaunchPlace returns this process's index among those that a launcher started, and their count, which is 0 without one.
func LaunchPlace() (index, count int, err error) {
	s, count := ownStarter()
	if s.size == "" {
		return 0, 0, nil
	}
	index, err = strconv.Atoi(os.Getenv(s.index))
	if err != nil || index < 0 || index >= count {
		return 0, 0, fmt.Errorf("the launcher's variables make no sense: %s is %d, and %s is %q", s.size, count, s.index, os.Getenv(s.index))
	}
	return index, count, nil
}

// EnvironAlone returns the environment for a command that is started once. That is this
// process's, less any claim to have been launched, as the shell of srun -n 4 --pty has.
// An MPI program keeps the claim to be the only one, since its MPI may ask that launcher for more.
func EnvironAlone(mpi bool) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(starters, func(s starter) bool { return s.size == name }) && (!mpi || value != "1")
	})
}
