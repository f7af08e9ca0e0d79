package emulate

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A kernelAlarm is a timerfd with a read deadline of the same time. The first
// wakes an idle runtime within microseconds; a busy one, which seldom polls its
// descriptors, notices the second.
type kernelAlarm struct {
	fd       int
	file     *os.File
	expiries [8]byte
}

func newPreciseAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	return &kernelAlarm{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}, nil
}

func (a *kernelAlarm) set(t time.Time) {
	var spec unix.ItimerSpec
	if !t.IsZero() {
		spec.Value = unix.NsecToTimespec(max(time.Until(t).Nanoseconds(), 1)) // 0 would turn it off
	}
	// Neither call can fail on an open timerfd.
	_ = unix.TimerfdSettime(a.fd, 0, &spec, nil)
	_ = a.file.SetReadDeadline(t)
}

func (a *kernelAlarm) wait()  { _, _ = a.file.Read(a.expiries[:]) }
func (a *kernelAlarm) close() { _ = a.file.Close() }
