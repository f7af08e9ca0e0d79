package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/centre"
	"github.com/farspan-hpc/farspan/internal/netns"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

func TestGoProgramOnTheNodesOfARealSlurm(t *testing.T) {
	centre.Need(t, "srun", "mpirun.mpich")
	t.Parallel()
	network, err := netns.New(3, func(int, int) emulate.Shape { return emulate.Shape{} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(network.Close)
	account := centre.Account{Home: t.TempDir()}
	login := centre.Boot(t, network, 0, account)
	centre.StartSlurm(login, centre.Boot(t, network, 1, account), centre.Boot(t, network, 2, account))
	shell := func(line string) string {
		return login.Run("env", "FARSPAN_HOME="+account.Home, "GORACE=atexit_sleep_ms=0", "sh", "-ec", line)
	}
	shell("farspan init --sites sites.toml --site a --ranks 3 --address host0:7447 --inside host0:7448")

	const run = "farspan run --sites sites.toml --site a --job j -- "
	script := "#!/bin/sh -e\n" + run + "probe\n" + run + "srun probe\n" + run + "mpirun.mpich -np 4 probe\n"
	if err := os.WriteFile(filepath.Join(account.Home, "job.sh"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ line, want string }{
		{run + "srun --nodes=2 --ntasks=6 probe", "ranks [0 1 2 3 4 5] of 6, sum 15"},
		{"srun --ntasks=1 " + run + "probe", "ranks [0 1 2] of 3, sum 3"},
		{"! srun --ntasks=2 probe", "each would run alone"},
		{"sbatch --wait --nodes=2 --ntasks=5 --output=out job.sh || cat out; grep -o 'of [0-9]' out | xargs", "of 3 of 5 of 4"},
	} {
		if got := shell(c.line); !strings.Contains(got, c.want) {
			t.Errorf("%s printed\n%swithout %q", c.line, got, c.want)
		}
	}
}
