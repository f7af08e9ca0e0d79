package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/farspan-hpc/farspan/internal/centre"
	"github.com/farspan-hpc/farspan/internal/netns"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

// profile is that of the centre's account. As at a real one, only a login shell has "module" and finds farspan.
const profile = `echo "Welcome to the centre"
read -r ignored
module() { [ "$2" = solver ] && export SOLVER=loaded || { echo "module: no $2" >&2; return 1; }; }
`

func TestSubmit(t *testing.T) { runOnHosts(t, filepath.Join("testdata", "submit"), t.TempDir()) }

// runOnHosts runs the transcripts in dir, each on four hosts of its own, which keep MPI layers in builds:
//
//	host0         the user's laptop, which is site "lab"; its home is $WORK
//	host1         the login node of site "centre", with sshd and Slurm's controller; its home is $WORK/centre
//	host2, host3  that site's compute nodes
//
// "at-hostN COMMAND" runs a command on one. The site file is $WORK/sites.toml.
func runOnHosts(t *testing.T, dir, builds string) {
	centre.Need(t, "tcsh", "pgrep")
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	params := scriptsIn(dir)
	params.Cmds["awaitclean"] = awaitClean
	// Not the usual set-up, whose stopping of gateways would misread these hosts' process numbers.
	params.Setup = func(env *testscript.Env) error {
		settings := []string{
			"GORACE=atexit_sleep_ms=0", "GOCACHE=" + strings.TrimSpace(string(goCache)),
			"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_mpi_yield_when_idle=1",
		}
		env.Vars = append(env.Vars, settings...)
		exports := fmt.Sprintf("export PATH='%s' '%s'\n", env.Getenv("PATH"), strings.Join(settings, "' '"))
		home := filepath.Join(env.WorkDir, "centre")
		for _, dir := range []string{home, env.WorkDir} {
			cache := filepath.Join(dir, ".cache", "farspan")
			if err := errors.Join(os.MkdirAll(cache, 0o700), os.Symlink(builds, filepath.Join(cache, "mpi"))); err != nil {
				return err
			}
		}
		return errors.Join(
			os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("testdata", "submit", "tools"))),
			os.WriteFile(filepath.Join(home, ".bash_profile"), []byte(profile+exports), 0o600),
			os.WriteFile(filepath.Join(home, ".cshrc"), []byte("echo -n 'Quota: 97% used'\n"), 0o600),
			bootSites(env, home),
		)
	}
	testscript.Run(t, params)
}

func bootSites(env *testscript.Env, centreHome string) error {
	t := env.T().(testing.TB)
	network, err := netns.New(4, func(int, int) emulate.Shape { return emulate.Shape{} })
	if err != nil {
		return err
	}
	t.Cleanup(network.Close)
	bin := t.TempDir()
	env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
	var machines []*centre.Machine
	for i := range network.Hosts {
		account := centre.Account{Home: centreHome, Shell: "/bin/tcsh"}
		if i == 0 {
			account = centre.Account{Home: env.WorkDir}
		}
		m := centre.Boot(t, network, i, account)
		machines = append(machines, m)
		script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", strings.Join(m.Enter(m.Home), "' '"))
		// Written by a shell: a file that this process wrote could be busy in a child that another test forks.
		m.Run("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, filepath.Join(bin, "at-"+m.Name), script)
	}
	laptop, login := machines[0], machines[1]
	centre.StartSSH(login, laptop)
	centre.StartSlurm(login, machines[2:]...)
	enrol := []string{"env", "--unset=XDG_CONFIG_HOME", "GORACE=atexit_sleep_ms=0", "farspan", "init", "--sites", filepath.Join(env.WorkDir, "sites.toml")}
	login.Run(append(enrol, "--site=centre", "--address=host1:7447", "--inside=host1:7448")...)
	laptop.Run(append(enrol, "--site=lab")...)
	return nil
}

// awaitClean waits until no host has a job, a token, or a process of a part. Gateways stay for a while, by design.
func awaitClean(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 0 {
		ts.Fatalf("usage: awaitclean")
	}
	const look = `at-host1 squeue --noheader; find . -name token
for n in 0 1 2 3; do at-host$n pgrep -af 'probe|job[.]sh|submit-agent|farspan run|^ssh '; done; true`
	if !eventually(func() bool { return ts.Exec("sh", "-c", look) == nil && ts.ReadFile("stdout") == "" }) {
		ts.Fatalf("left behind:\n%s", ts.ReadFile("stdout"))
	}
}
