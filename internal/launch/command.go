package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// When its job fails, a command has exitGrace to leave by itself, and after
// SIGTERM it has termGrace before SIGKILL.
const (
	exitGrace = 2500 * time.Millisecond // Open MPI's launcher takes 2 s, and crashes if it is hurried
	termGrace = 1500 * time.Millisecond
	// pollInterval is for the few things that the system cannot tell a process that waits.
	pollInterval = 10 * time.Millisecond
)

// A Command is a program in a process of its own. It shares this process's
// standard output and error, and gets the signals that this process gets.
type Command struct {
	Sites map[string]Invocation // for each site that it runs for here
	// InputSite is the site whose process reads standard input. Any other's reads nothing.
	InputSite string

	groups sync.Map // the processGroup of each site that runs the command here, as a set
}

// An Invocation is one site's command line, and the variables to add to its environment.
type Invocation struct {
	Args, Env []string
	MPI       bool // it starts an MPI program
}

// Run is a [Program]. If the job fails, it ends the command's whole process group.
func (c *Command) Run(ctx context.Context, part *Part) error {
	cmd, err := c.prepare(part)
	if err != nil {
		return err
	}
	signals := Notify(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT)
	defer signal.Stop(signals)
	part.hear()

	// The signal for a parent's death comes when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the command: %w", err)
	}
	return c.supervise(ctx, part, cmd, signals)
}

func (c *Command) prepare(part *Part) (*exec.Cmd, error) {
	seat, err := part.Seat.Encode()
	if err != nil {
		return nil, err
	}
	invocation := c.Sites[part.Site]
	cmd := exec.Command(invocation.Args[0], invocation.Args[1:]...)
	cmd.Env = append(append(wire.EnvironAlone(invocation.MPI), invocation.Env...), wire.SeatVariable+"="+seat, "FARSPAN_SITE="+part.Site, "FARSPAN_JOB="+part.job.Name)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if part.Site == c.InputSite {
		cmd.Stdin = os.Stdin
	}
	// A session of its own, not just a group: a background group of our own
	// would be stopped as soon as it read from the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	return cmd, nil
}

// supervise passes signals on to cmd, and returns once it and the job have both ended.
func (c *Command) supervise(ctx context.Context, part *Part, cmd *exec.Cmd, signals <-chan os.Signal) error {
	group := processGroup(cmd.Process.Pid)
	c.groups.Store(group, nil)
	defer c.groups.Delete(group)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState says the same
	}()
	var failure error
	for over := part.over; failure == nil; {
		select {
		case s := <-signals:
			if s == syscall.SIGTSTP {
				c.suspend(part)
				break
			}
			// Once the job has formed the command decides: it may want to write a checkpoint.
			if part.awaiting.Load() && (s == syscall.SIGINT || s == syscall.SIGTERM || s == syscall.SIGHUP) {
				failure = part.withdraw(s)
			}
			group.signal(s.(syscall.Signal))
		case <-over:
			failure, over = part.failure, nil
		case <-ctx.Done():
			failure = context.Cause(ctx)
		case <-exited:
			if failure = part.conclude(wire.Abort{Cause: describeExit(cmd)}); failure != nil {
				break
			}
			if !cmd.ProcessState.Success() {
				return fmt.Errorf("site %q: %s after the job had ended", part.Site, describeExit(cmd))
			}
			return nil
		}
	}
	select {
	case <-exited:
	case <-time.After(exitGrace):
	}
	group.end()
	<-exited
	return failure
}

// suspend does what Ctrl-Z asks. A group with no terminal ignores SIGTSTP, and the
// shell waits for this process to stop. One site acts for all, so that it stops once.
func (c *Command) suspend(part *Part) {
	if part.Site != c.InputSite {
		return
	}
	for group := range c.groups.Range {
		group.(processGroup).signal(syscall.SIGSTOP)
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
}

// describeExit says how cmd ended, in words for a job that it has thereby failed.
func describeExit(cmd *exec.Cmd) string {
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case status.Signaled():
		return fmt.Sprintf("%s died of signal %d (%v)", cmd.Args[0], status.Signal(), status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Sprintf("%s exited with status %d", cmd.Args[0], status.ExitStatus())
	}
	return cmd.Args[0] + " exited without joining the job, or before its ranks had returned (if it hides an MPI program, give --mpicc; a static one cannot join)"
}

// A processGroup is a command and the processes that it has started.
type processGroup int

// signal reports whether the group still had a process to get s.
func (g processGroup) signal(s syscall.Signal) bool { return syscall.Kill(-int(g), s) == nil }

func (g processGroup) end() {
	if g.signal(syscall.SIGTERM) && !poll(termGrace, func() bool { return !g.signal(0) }) {
		g.signal(syscall.SIGKILL)
	}
}
