package submit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/internal/launch"
)

// killGrace is how long a cancelled part has between SIGTERM and SIGKILL, as under Slurm.
const killGrace = 30 * time.Second

// A plainJob is a part that runs without a scheduler, in a session of its own.
type plainJob struct {
	Host string
	PID  int

	folder    folder
	signalled time.Time
}

// startPlain gives the script a locked, empty file as its standard input. Any later agent can
// tell by that lock whether the part lives, which a process number, being reused, does not show.
func startPlain(f folder) (*plainJob, error) {
	host, hostErr := os.Hostname()
	lock, lockErr := launch.LockFile(f.path(lockFile), syscall.LOCK_EX)
	stdout, outErr := os.Create(f.output(standardOutput))
	stderr, errErr := os.Create(f.output(standardError))
	defer func() { _, _, _ = lock.Close(), stdout.Close(), stderr.Close() }() // the script has its own
	if err := errors.Join(hostErr, lockErr, outErr, errErr); err != nil {
		return nil, err
	}
	cmd := exec.Command("bash", "-l", f.path(scriptFile))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = lock, stdout, stderr
	if err := startDetached(cmd); err != nil {
		return nil, err
	}
	return &plainJob{Host: host, PID: cmd.Process.Pid}, nil
}

// startDetached starts a process that may outlive this one.
func startDetached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	if err == nil {
		go func() { _ = cmd.Wait() }() // only to reap it
	}
	return err
}

func (j *plainJob) look(context.Context) (sighting, error) {
	if j.folder.exit() == nil {
		lock, err := launch.LockFile(j.folder.path(lockFile), syscall.LOCK_SH)
		if errors.Is(err, launch.ErrLocked) {
			return sighting{detail: "on " + j.Host}, nil
		}
		if err != nil {
			return sighting{}, err
		}
		_ = lock.Close()
	}
	return sighting{over: true, detail: "its script was killed"}, nil
}

func (j *plainJob) cancel(context.Context) error {
	if host, _ := os.Hostname(); host != j.Host {
		return fmt.Errorf("this is %s, so run \"kill -TERM -%d\" on %s", host, j.PID, j.Host)
	}
	switch {
	case j.signalled.IsZero():
		j.signalled = time.Now()
		_ = syscall.Kill(-j.PID, syscall.SIGTERM) // it may have ended just now
	case time.Since(j.signalled) > killGrace:
		_ = syscall.Kill(-j.PID, syscall.SIGKILL)
	}
	return nil
}
