package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMPI runs the transcripts in testdata/mpi, and those in each_vendor once for each MPI, which $MPI names.
// They start in a copy of the folder programs, and call the tools by Debian's names.
func TestMPI(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the MPI layer needs Linux")
	}
	dir, builds := filepath.Join("testdata", "mpi"), t.TempDir()
	t.Run("both", func(t *testing.T) { testscript.Run(t, mpiScriptsIn(t, dir, "", builds)) })
	for _, vendor := range []string{"openmpi", "mpich"} {
		t.Run(vendor, func(t *testing.T) {
			testscript.Run(t, mpiScriptsIn(t, filepath.Join(dir, "each_vendor"), vendor, builds))
		})
	}
	t.Run("slurm", func(t *testing.T) { runOnHosts(t, filepath.Join(dir, "slurm"), builds) })
}

func mpiScriptsIn(t *testing.T, dir, vendor, builds string) testscript.Params {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	params := scriptsIn(dir)
	setup := params.Setup
	params.Cmds["samelines"] = sameLines
	params.Setup = func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "MPI="+vendor, "HOME="+env.WorkDir, "GOCACHE="+strings.TrimSpace(string(goCache)),
			"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
		home := filepath.Join(env.WorkDir, "home")
		return errors.Join(
			setup(env),
			os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "mpi", "programs"))),
			os.Mkdir(home, 0o700),
			os.Symlink(builds, filepath.Join(home, "mpi")), // so that the layers are built once
		)
	}
	return params
}

// sameLines checks that two files have the same lines that match a pattern, and have some.
func sameLines(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: samelines PATTERN FILE FILE")
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	lines := func(file string) string { return strings.Join(pattern.FindAllString(ts.ReadFile(file), -1), "\n") }
	if a, b := lines(args[1]), lines(args[2]); a != b || a == "" {
		ts.Fatalf("%s has\n%s\nand %s has\n%s", args[1], a, args[2], b)
	}
}
