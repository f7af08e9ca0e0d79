package carrier

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// loginTimeout leaves a person the time to find their second factor.
	loginTimeout = 3 * time.Minute
	// turnTimeout is how long a login waits for another's questions to end. That one may hang,
	// and this one's link has its patience to meet.
	turnTimeout = time.Minute
	// A command whose input has ended has exitGrace before SIGTERM.
	exitGrace = time.Second
	maxBanner = 64 << 10
)

// Tunnel connects to the holder of key through the standard input and output of a
// shell command. The command keeps our terminal and standard error, for its questions.
func (id *Identity) Tunnel(ctx context.Context, command string, key ed25519.PublicKey, purpose Purpose) (*Stream, error) {
	select {
	case id.terminal <- struct{}{}:
		defer func() { <-id.terminal }()
	case <-time.After(turnTimeout):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t, err := startTunnel(command)
	if err != nil {
		return nil, Errorf(Command, "cannot start the tunnel's command: %v", err)
	}
	s, err := id.secure(ctx, t, "the tunnel's far end", id.calling(key, purpose), loginTimeout)
	if failed, ok := errors.AsType[*DialError](err); ok && failed.Fault == HungUp {
		return nil, Errorf(Command, "the tunnel's command ended: %v", t.cmd.ProcessState)
	}
	return s, err
}

// A tunnel is a running command, as a connection.
type tunnel struct {
	net.Conn
	cmd   *exec.Cmd
	close func() error
	begun bool // the far end has started its TLS
}

func startTunnel(command string) (*tunnel, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	ctx, terminate := context.WithCancel(context.Background())
	// Ctrl-C reaches the command too, which must live to carry the link's last words.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "trap '' INT HUP; "+command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return terminateTree(cmd.Process.Pid) }, exitGrace
	if err := cmd.Start(); err != nil {
		terminate()
		return nil, errors.Join(err, ours.Close())
	}
	return &tunnel{Conn: ours, cmd: cmd, close: sync.OnceValue(func() error {
		defer terminate()
		defer time.AfterFunc(exitGrace, terminate).Stop()
		err := ours.Close()
		_ = cmd.Wait() // ProcessState says the same
		return err
	})}, nil
}

// terminateTree signals a process and, on Linux, its descendants: a shell passes no signal on, and
// an ssh left at its prompt would take what is typed for the next. A process group could not use the terminal.
func terminateTree(pid int) error {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	var children []string
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		children = append(children, strings.Fields(string(text))...)
	}
	err := syscall.Kill(pid, syscall.SIGTERM) // first, lest it go on to its next command
	for _, child := range children {
		if pid, err := strconv.Atoi(child); err == nil {
			_ = terminateTree(pid)
		}
	}
	return err
}

// Read passes over what a shell's start-up files print. No text has the byte with which TLS begins.
func (t *tunnel) Read(b []byte) (int, error) {
	const handshakeRecord = 22
	for skipped := 0; !t.begun && skipped < maxBanner; {
		n, err := t.Conn.Read(b)
		if start := bytes.IndexByte(b[:n], handshakeRecord); start >= 0 {
			t.begun = true
			return copy(b, b[start:n]), err
		}
		if skipped += n; err != nil {
			return 0, err
		}
	}
	t.begun = true
	return t.Conn.Read(b)
}

func (t *tunnel) Close() error { return t.close() }

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // so that no other command inherits them
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	near, theirs := os.NewFile(uintptr(fds[0]), "tunnel"), os.NewFile(uintptr(fds[1]), "tunnel")
	defer func() { _ = near.Close() }()
	if ours, err = net.FileConn(near); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}
