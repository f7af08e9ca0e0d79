package wire

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// sizeVariables say how many processes Open MPI's launcher, Hydra and srun have started.
// Slurm's is last, since the others may run within a step. SLURM_NTASKS would not do:
// a batch script has it too.
var sizeVariables = []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}

// LaunchSize returns how many processes were started with this one, itself included, and the variable that says so.
func LaunchSize() (size int, variable string) {
	for _, variable := range sizeVariables {
		if size, err := strconv.Atoi(os.Getenv(variable)); err == nil {
			return size, variable
		}
	}
	return 1, ""
}

// EnvironAlone returns the environment for a command that is started once. That is this
// process's, less any claim to be one of several, as the shell of srun -n 4 --pty has.
func EnvironAlone() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.Contains(sizeVariables, name) && value != "1"
	})
}
