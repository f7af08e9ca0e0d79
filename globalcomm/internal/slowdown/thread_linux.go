package slowdown

import (
	"syscall"
	"time"
	"unsafe"
)

const clockThreadCPUTime = 3 // CLOCK_THREAD_CPUTIME_ID

type thread struct{ id int }

func currentThread() thread { return thread{syscall.Gettid()} }

func (t thread) isCurrent() bool { return t == currentThread() }

// cpuTime may be called on t alone.
func (thread) cpuTime() time.Duration {
	var now syscall.Timespec
	// It cannot fail: the clock exists and the address is good.
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTime, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

// blocks returns how often t has given up its core. It may be called on t alone.
func (thread) blocks() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_THREAD, &usage) // it cannot fail either
	return int64(usage.Nvcsw)                            //nolint:unconvert // it has 32 bits on some processors
}
