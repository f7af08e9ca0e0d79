//go:build !linux

package slowdown

import "time"

// The standard library has no clock for a thread here, so all the time that a
// rank spends outside communication calls counts as CPU time.
type thread struct{ started time.Time }

func currentThread() thread { return thread{time.Now()} }

func (thread) isCurrent() bool { return true }

func (t thread) cpuTime() time.Duration { return time.Since(t.started) }

func (thread) blocks() int64 { return 0 }
