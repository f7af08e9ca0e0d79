package netlab

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience is a time that only a hang exceeds.
const patience = 3 * time.Minute

// A Process is a command that runs on a host. All that it starts ends with it, daemons
// included, and it ends with the test. A test that fails shows the end of its output.
type Process struct {
	t              testing.TB
	name           string
	cmd            *exec.Cmd
	stdout, stderr string // files
	exited         chan struct{}
}

// Start starts a command on the host.
func (h *Host) Start(command ...string) *Process {
	h.t.Helper()
	dir := h.t.TempDir()
	p := &Process{
		t: h.t, name: h.Name + "$ " + strings.Join(command, " "), exited: make(chan struct{}),
		cmd:    h.namespace.Command(h.t.Context(), slices.Concat(h.settle(), command)...),
		stdout: filepath.Join(dir, "stdout"), stderr: filepath.Join(dir, "stderr"),
	}
	p.cmd.Stdout, p.cmd.Stderr = create(h.t, p.stdout), create(h.t, p.stderr)
	check(h.t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // ProcessState says the same
	}()
	h.t.Cleanup(func() {
		if <-p.exited; h.t.Failed() {
			h.t.Logf("%s: %v\n%s%s", p.name, p.cmd.ProcessState, lastLines(p.Stdout(), 3), lastLines(p.Stderr(), 20))
		}
	})
	return p
}

// Run runs a command on the host, which must succeed, and returns its standard output.
func (h *Host) Run(command ...string) string {
	h.t.Helper()
	return h.Start(command...).Succeed()
}

func lastLines(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(0, len(lines)-n):], "")
}

func create(t testing.TB, path string) *os.File {
	file, err := os.Create(path)
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// Stdout returns the process's standard output so far.
func (p *Process) Stdout() string { return p.read(p.stdout) }

// Stderr returns its standard error so far.
func (p *Process) Stderr() string { return p.read(p.stderr) }

func (p *Process) read(path string) string {
	text, err := os.ReadFile(path)
	check(p.t, err)
	return string(text)
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Await waits until the process's standard output or error matches a pattern.
func (p *Process) Await(pattern string) {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		running := p.Running()
		if expression.MatchString(p.Stdout()) || expression.MatchString(p.Stderr()) {
			return
		}
		if !running || time.Now().After(deadline) {
			p.t.Fatalf("%s has not printed %#q", p.name, pattern)
		}
	}
}

// Wait waits for the process to exit, and returns its status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s is still running after %v", p.name, patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Succeed waits for the process to exit with status 0, and returns its standard output.
func (p *Process) Succeed() string {
	p.t.Helper()
	if p.Wait() != 0 {
		p.t.Fatalf("%s failed", p.name)
	}
	return p.Stdout()
}

// Kill kills the process and all that it has started, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}
