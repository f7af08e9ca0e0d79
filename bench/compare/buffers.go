//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// stockUDPBuffer is the most that a program without privileges gets where
// net.core.rmem_max and wmem_max are Linux's long-standing 208 KiB.
const stockUDPBuffer = 416 << 10

// limitUDPBuffers sets both buffers of each UDP socket that a child process has open.
// The sysctls that would do so belong to the whole machine, not to a namespace;
// so it borrows the child's sockets and gives them the size that those would have granted.
func limitUDPBuffers(pid, size int) error {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer func() { _ = unix.Close(process) }()
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		return err
	}
	limited := 0
	for _, entry := range descriptors {
		theirs, _ := strconv.Atoi(entry.Name())
		fd, err := unix.PidfdGetfd(process, theirs, 0)
		if errors.Is(err, unix.EBADF) { // closed meanwhile
			continue
		}
		if err != nil {
			return os.NewSyscallError("pidfd_getfd", err)
		}
		if protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL); protocol == unix.IPPROTO_UDP {
			limited++
			err = errors.Join( // the kernel doubles what it is asked for
				unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, size/2),
				unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, size/2))
		}
		if err := errors.Join(err, unix.Close(fd)); err != nil {
			return fmt.Errorf("limiting a socket's buffers: %w", err)
		}
	}
	if limited == 0 {
		return errors.New("the gateway has no UDP socket whose buffers could be limited")
	}
	return nil
}
