package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// publicDir sets a variable to a new folder that every account can write to, with farspan and probe in it.
func publicDir(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: publicdir NAME")
	}
	dir, err := os.MkdirTemp("", "farspan-public-")
	ts.Check(err)
	ts.Defer(func() { _ = os.RemoveAll(dir) })
	self, err := os.Executable()
	ts.Check(err)
	program, err := os.ReadFile(self)
	ts.Check(err)
	ts.Check(os.WriteFile(filepath.Join(dir, "farspan"), program, 0o755))
	ts.Check(os.Link(filepath.Join(dir, "farspan"), filepath.Join(dir, "probe")))
	ts.Check(os.Chmod(dir, 0o777))
	ts.Setenv(args[0], dir)
}

// httpGet prints the status and the body at a URL on loopback.
func httpGet(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: httpget URL")
	}
	response, err := http.Get(args[0])
	ts.Check(err)
	defer func() { _ = response.Body.Close() }()
	fmt.Fprintln(ts.Stdout(), response.Status)
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}

// commandLines returns the command line of each process that works in the script's folder, by its folder in /proc.
func commandLines(ts *testscript.TestScript) map[string]string {
	processes, err := filepath.Glob("/proc/[0-9]*")
	ts.Check(err)
	here, err := filepath.EvalSymlinks(ts.MkAbs("."))
	ts.Check(err)
	lines := map[string]string{}
	for _, process := range processes {
		if cwd, _ := os.Readlink(filepath.Join(process, "cwd")); cwd == here {
			line, _ := os.ReadFile(filepath.Join(process, "cmdline")) // it may have exited
			lines[process] = string(bytes.ReplaceAll(line, []byte{0}, []byte(" ")))
		}
	}
	return lines
}

// processes prints the command lines of the script's processes, as any user of the host can see them.
func processes(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 0 {
		ts.Fatalf("usage: processes")
	}
	for _, line := range commandLines(ts) {
		fmt.Fprintln(ts.Stdout(), line)
	}
}

// noSecrets checks that the secrets in some files, each of which has one, are in none of some others.
func noSecrets(ts *testscript.TestScript, negated bool, args []string) {
	in := slices.Index(args, "in")
	if negated || in < 1 {
		ts.Fatalf("usage: nosecrets FILE... in FILE...")
	}
	for _, source := range args[:in] {
		secret := regexp.MustCompile(`[A-Z2-7]{26,}`).FindString(ts.ReadFile(source))
		for _, file := range args[in+1:] {
			if strings.Contains(ts.ReadFile(file), secret) {
				ts.Fatalf("%s has the secret of %s, or that has none", file, source)
			}
		}
	}
}

// awaitRest waits for a second in which the script's processes together take a twentieth of a core at most.
func awaitRest(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 0 {
		ts.Fatalf("usage: awaitrest")
	}
	const utime, stime, mostTicks = 11, 12, 5 // fields after the name; a tick is 10 ms
	ticks := func() (sum int) {
		for process := range commandLines(ts) {
			stat, _ := os.ReadFile(filepath.Join(process, "stat"))
			if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > stime {
				user, _ := strconv.Atoi(fields[utime])
				system, _ := strconv.Atoi(fields[stime])
				sum += user + system
			}
		}
		return sum
	}
	var used int
	if !eventually(func() bool {
		before := ticks()
		time.Sleep(time.Second)
		used = ticks() - before
		return used >= 0 && used <= mostTicks
	}) {
		ts.Fatalf("the processes take %d%% of a core", used)
	}
	ts.Logf("%d%% of a core", used)
}
