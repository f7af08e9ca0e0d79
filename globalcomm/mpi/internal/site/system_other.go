//go:build !linux

package site

import (
	"runtime"
	"sync/atomic"
	"time"
)

// The layer is preloaded only on Linux. These let the command, which holds its table, build elsewhere.

func sleepWhile(_ *atomic.Uint32, _ uint32, limit time.Duration) { time.Sleep(limit) }

func wakeAll(*atomic.Uint32) {}

func yield() { runtime.Gosched() }

// Readable reports whether an address is not null.
func Readable(address uintptr) bool { return address != 0 }
