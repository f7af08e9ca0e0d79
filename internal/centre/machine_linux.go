package centre

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/netns"
)

// patience is a time that only a hang exceeds.
const patience = 2 * time.Minute

// boot is a machine's first process. It stays, to reap orphans.
const boot = `set -e
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mount --bind "$1/hosts" /etc/hosts
mount --bind "$1/passwd" /etc/passwd
echo ready
sleep infinity & wait`

// An Account is the one user of some machines. Machines that share it share its home, as a centre's do.
type Account struct {
	Home  string // must exist
	Shell string // the login shell; "" is /bin/bash
}

// A Machine is a host that runs until the test ends.
type Machine struct {
	*netns.Host
	Account

	t    testing.TB
	dir  string // for its configuration, state and logs
	init int    // the first process, as this one numbers it
}

// Need skips the test unless it runs as root and finds the programs.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("making hosts needs root")
	}
	for _, program := range append(programs, "nsenter", "unshare") {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

// Boot starts a machine on one of a network's hosts. It knows the others by name.
func Boot(t testing.TB, network *netns.Network, host int, account Account) *Machine {
	t.Helper()
	Need(t)
	if account.Shell == "" {
		account.Shell = "/bin/bash"
	}
	m := &Machine{Host: network.Hosts[host], Account: account, t: t, dir: t.TempDir()}
	hosts := []byte("127.0.0.1 localhost\n")
	for _, h := range network.Hosts {
		hosts = fmt.Appendln(hosts, h.Address, h.Name)
	}
	m.write("hosts", string(hosts))
	m.write("passwd", fmt.Sprintf("user:*:0:0::%s:%s\nsshd:*:100:65534::/run/sshd:/bin/false\nnobody:*:65534:65534::/:/bin/false\n", m.Home, m.Shell))

	cmd := m.Host.Command(t.Context(), "unshare", "--ipc", "--mount", "--mount-proc", "sh", "-c", boot, "boot", m.dir)
	output, err := cmd.StdoutPipe()
	m.check(err)
	cmd.Stderr = cmd.Stdout
	m.check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended, and so killed it
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("%s did not boot: %s", m.Name, line)
	}
	m.init = cmd.Process.Pid
	return m
}

// Enter returns the words that, put before a command, run it on the machine in the folder dir.
// It ignores no signal, even if the tests run in the background or under nohup.
func (m *Machine) Enter(dir string) []string {
	return []string{"nsenter", "--target", strconv.Itoa(m.init), "--net", "--uts", "--pid", "--ipc", "--mount", "--",
		"env", "--default-signal", "--chdir", dir, "HOME=" + m.Home, "TMPDIR=/run"}
}

// Command prepares a command to run on the machine, in the account's home.
func (m *Machine) Command(command ...string) *exec.Cmd {
	words := slices.Concat(m.Enter(m.Home), command)
	return exec.Command(words[0], words[1:]...)
}

// Run runs a command that must succeed, and returns its output.
func (m *Machine) Run(command ...string) string {
	m.t.Helper()
	output, err := m.Command(command...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s on %s: %v\n%s", strings.Join(command, " "), m.Name, err, output)
	}
	return string(output)
}

// daemon starts a command that stays in the foreground. A test that fails shows its log.
func (m *Machine) daemon(command ...string) {
	m.t.Helper()
	log, err := os.Create(m.path(filepath.Base(command[0]) + ".log"))
	m.check(err)
	cmd := m.Command(command...)
	cmd.Stdout, cmd.Stderr = log, log
	m.check(cmd.Start())
	m.check(log.Close())
	var waiting sync.WaitGroup
	waiting.Go(func() {
		if err := cmd.Wait(); m.t.Context().Err() == nil { // it should end with the machine
			m.t.Errorf("%s on %s stopped: %v", command[0], m.Name, err)
		}
	})
	m.t.Cleanup(func() {
		waiting.Wait()
		if text, _ := os.ReadFile(log.Name()); m.t.Failed() {
			m.t.Logf("%s on %s:\n%s", command[0], m.Name, text[max(0, len(text)-2000):])
		}
	})
}

// await waits until a line for the shell succeeds.
func (m *Machine) await(line string) {
	m.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		output, err := m.Command("sh", "-c", line).CombinedOutput()
		if err == nil {
			return
		}
		if time.Now().After(deadline) || m.t.Failed() {
			m.t.Fatalf("gave up waiting on %s for %s: %v\n%s", m.Name, line, err, output)
		}
	}
}

func (m *Machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *Machine) write(name, text string) {
	m.t.Helper()
	m.check(os.WriteFile(m.path(name), []byte(text), 0o600))
}

func (m *Machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}
