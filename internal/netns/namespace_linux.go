package netns

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Namespace is a network namespace with a host name of its own. It starts with no device that is up.
type Namespace struct {
	Name string

	files namespaceFiles
}

// NewNamespace makes a namespace whose host name is name.
func NewNamespace(name string) (*Namespace, error) {
	n := &Namespace{Name: name}
	err := onOwnThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS); err != nil {
			return fmt.Errorf("a network namespace needs root: %w", err)
		}
		n.files, err = threadNamespaces()
		return errors.Join(err, os.NewSyscallError("sethostname", unix.Sethostname([]byte(name))))
	})
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("making host %s: %w", name, err)
	}
	return n, nil
}

// Path names the network namespace for other programs, such as ip.
func (n *Namespace) Path() string { return pathOf(n.files.net) }

func pathOf(f *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd()) }

// Enter returns the words that, put before a command, run it in the namespace.
func (n *Namespace) Enter() []string {
	return []string{"nsenter", "--net=" + n.Path(), "--uts=" + pathOf(n.files.uts), "--"}
}

// Command prepares a command to run in the namespace. It is the first process of a
// PID namespace, so all that it starts ends with it, daemons included; and it
// is killed when ctx or this process ends.
func (n *Namespace) Command(ctx context.Context, command ...string) *exec.Cmd {
	words := slices.Concat(n.Enter(), command)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
	return cmd
}

// Do calls f in the namespace. Sockets that f opens stay there, but goroutines that it starts do not.
func (n *Namespace) Do(f func() error) error {
	return onOwnThread(func() error {
		if err := n.files.enter(); err != nil {
			return err
		}
		return f()
	})
}

// Close removes the namespace, once its commands have ended and its sockets are closed.
func (n *Namespace) Close() { n.files.close() }

type namespaceFiles struct{ net, uts *os.File }

func threadNamespaces() (namespaceFiles, error) {
	net, netErr := os.Open("/proc/thread-self/ns/net")
	uts, utsErr := os.Open("/proc/thread-self/ns/uts")
	return namespaceFiles{net, uts}, errors.Join(netErr, utsErr)
}

func (n namespaceFiles) enter() error {
	return os.NewSyscallError("setns", errors.Join(unix.Setns(int(n.net.Fd()), 0), unix.Setns(int(n.uts.Fd()), 0)))
}

func (n namespaceFiles) close() { _, _ = n.net.Close(), n.uts.Close() }

// onOwnThread calls f, which may move its thread to other namespaces. It does so in
// a new goroutine, since a thread that cannot come back must end with its goroutine.
func onOwnThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := threadNamespaces()
		defer home.close()
		if err == nil {
			err = f()
		}
		if home.enter() == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}
