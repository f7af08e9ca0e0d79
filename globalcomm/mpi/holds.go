package mpi

import (
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// holds puts off the freeing of datatypes, operations and communicators that tasks still need.
// A copy would not do: a user's operation is told its datatype, and may compare the handle.
type holds struct {
	mu   sync.Mutex
	held map[int]hold
}

type hold struct {
	holders int
	free    func() error // once the program has asked
}

func (h *holds) take(handle int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == nil {
		h.held = map[int]hold{}
	}
	held := h.held[handle]
	held.holders++
	h.held[handle] = held
}

func (h *holds) drop(handle int) {
	h.mu.Lock()
	held := h.held[handle]
	held.holders--
	if h.held[handle] = held; held.holders == 0 {
		delete(h.held, handle)
	}
	h.mu.Unlock()
	if held.holders == 0 && held.free != nil {
		_ = held.free() // an attribute's callback has refused, and the error handler has heard of it
	}
}

// free calls f now, or once nothing holds the handle.
func (h *holds) free(handle int, f func() error) error {
	h.mu.Lock()
	held, ok := h.held[handle]
	if ok {
		h.held[handle] = hold{held.holders, f}
	}
	h.mu.Unlock()
	if ok {
		return nil
	}
	return f()
}

func (l *Layer) typeFree(handle native.Handles[native.Datatype]) {
	l.types.forget(handle.Get())
	raise(l.holds.free(int(handle.Get()), handle.Get().Free))
	handle.Set(mpi.DatatypeNull)
}

func (l *Layer) opFree(handle native.Handles[native.Op]) {
	raise(l.holds.free(int(handle.Get()), handle.Get().Free))
	handle.Set(mpi.OpNull)
}
