package mpilayer

import (
	"os"
	"path/filepath"
	"strings"
)

// forwardBySrun is [forward] for srun, which passes on every variable unless it is told
// otherwise: by its option in args, or by a setting that "sbatch --export" leaves.
func forwardBySrun(args, names []string) (env []string) {
	extended := func(exported string) string {
		switch first, _, _ := strings.Cut(strings.ToUpper(exported), ","); first {
		case "ALL":
			return exported
		case "NONE", "NIL":
			return strings.Join(names, ",")
		}
		return exported + "," + strings.Join(names, ",")
	}
	for _, variable := range []string{"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"} {
		if exported := os.Getenv(variable); exported != "" {
			env = append(env, variable+"="+extended(exported))
		}
	}
	options := launcherOptions(args, func(program string) bool { return filepath.Base(program) == "srun" })
	for i, option := range options {
		if exported, joined := strings.CutPrefix(option, "--export="); joined {
			options[i] = "--export=" + extended(exported)
		} else if i > 0 && options[i-1] == "--export" {
			options[i] = extended(option)
		}
	}
	return env
}
