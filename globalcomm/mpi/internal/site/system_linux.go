package site

import (
	"math"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// These work between processes, unlike their private forms.
const (
	futexWait = 0
	futexWake = 1
)

func sleepWhile(word *atomic.Uint32, value uint32, limit time.Duration) {
	timeout := syscall.NsecToTimespec(int64(limit))
	_, _, _ = syscall.Syscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func wakeAll(word *atomic.Uint32) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}

func yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }

// Readable reports whether the processor can read an address, which it cannot in a GPU's memory.
// The kernel copies a signal mask from there before it rejects the operation.
func Readable(address uintptr) bool {
	const maskSize, noOperation = 8, ^uintptr(0)
	aligned := address &^ (maskSize - 1)
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, noOperation, aligned, 0, maskSize, 0, 0)
	return aligned != 0 && errno != syscall.EFAULT
}
