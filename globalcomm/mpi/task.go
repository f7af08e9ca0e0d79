package mpi

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A task is a communication whose arguments have been checked. A persistent one starts many times.
type task struct {
	*Layer
	persistent bool

	// Set by the method that describes it.
	comm     *comm // nil within one site
	launch   func() operation
	finish   func(native.Receipt) // if set, runs before the output is stored
	in, out  *buffer
	receives bool // a message, which may be shorter than out
	needy    bool // it advances only within the rank's calls

	held   []int
	blocks *message.Block

	op         operation // nil while it is inactive
	nativeWork bool      // op includes a native request
	complete   bool
	receipt    native.Receipt
	err        error
}

// prepare returns the task that describe sets up, started unless it is persistent.
func (l *Layer) prepare(persistent bool, describe func(*task)) *task {
	t, sound := &task{Layer: l, persistent: persistent}, false
	defer func() {
		if !sound {
			t.release()
		}
	}()
	if describe(t); !persistent {
		t.start()
	} else if t.comm != nil {
		t.hold(int(t.comm.handle))
	}
	sound = true
	return t
}

// perform is a blocking call.
func (l *Layer) perform(status native.Status, describe func(*task)) {
	t := l.prepare(false, describe)
	if !t.poll() {
		l.await(t.nativeWork, t.poll, t.awaits)
	}
	l.reap()
	l.noteQuiet()
	status.Set(t.receipt)
	t.release()
	raise(t.err)
}

func (t *task) hold(handle int) {
	t.holds.take(handle)
	t.held = append(t.held, handle)
}

// space returns C memory that lasts as long as t.
func (t *task) space(size int) []byte {
	b := native.NewBlock(size)
	b.Next, t.blocks = t.blocks, b
	return b.Data
}

func (t *task) release() {
	t.blocks.Release()
	for _, handle := range t.held {
		t.holds.drop(handle)
	}
}

func (t *task) start() {
	if t.left.Load() {
		raise(errors.New("the job has ended: it was called after MPI_Finalize began"))
	}
	t.load(t.in)
	t.op, t.complete = t.launch(), false
	if t.needy {
		t.shared.Busy.Add(1)
	}
}

// active may be called on nil.
func (t *task) active() bool { return t != nil && t.op != nil }

// poll reports whether an active task is complete. It does not advance the rank.
func (t *task) poll() bool {
	if t.complete || !t.op.done() {
		return t.complete
	}
	if t.complete = true; t.needy {
		t.shared.Busy.Add(-1)
	}
	if t.receipt, t.err = t.op.result(); t.finish != nil {
		t.finish(t.receipt)
	}
	size := math.MaxInt
	if t.receives {
		size = t.receipt.Bytes
	}
	t.store(t.out, size)
	return true
}

// An operation is one run of a task.
type operation interface {
	done() bool
	// result is called once it is done.
	result() (native.Receipt, error)
	cancel()
	awaits() meter.Cause
}

// nothing is an operation that was over as soon as it began.
type nothing struct{}

func (nothing) done() bool                      { return true }
func (nothing) result() (native.Receipt, error) { return native.NoReceipt(), nil }
func (nothing) cancel()                         {}

// nobody is a receive from MPI_PROC_NULL, whose status MPICH 4.0 gets wrong if it is nonblocking.
type nobody struct{ nothing }

func (nobody) result() (native.Receipt, error) {
	return native.Receipt{Source: mpi.ProcNull, Tag: mpi.AnyTag}, nil
}

// both is two operations, with the receipt of the first.
type both struct{ first, second operation }

func (b both) done() bool {
	first, second := b.first.done(), b.second.done()
	return first && second
}

func (b both) result() (native.Receipt, error) {
	receipt, err := b.first.result()
	if _, other := b.second.result(); err == nil {
		err = other
	}
	return receipt, err
}

// cancel does nothing, since one half could not be cancelled without the other.
func (both) cancel() {}

type coreOperation struct {
	*core.Request
	comm *comm
}

func (t *task) core(q *core.Request) operation { return coreOperation{q, t.comm} }

func (o coreOperation) done() bool { return o.Done() }

func (o coreOperation) result() (native.Receipt, error) {
	status, err := o.Result()
	receipt := native.NoReceipt()
	if receipt.Cancelled = o.Withdrawn(); status.Source != core.ProcNull {
		receipt = o.comm.receipt(status)
	}
	switch {
	case errors.Is(err, core.ErrTruncated):
		err = &failure{mpi.ErrTruncate, err.Error(), o.comm}
	case err != nil:
		err = &failure{mpi.ErrArg, err.Error(), o.comm}
	}
	return receipt, err
}

func (o coreOperation) cancel() {
	o.Cancel()
	o.Recall()
}

type nativeOperation struct {
	request  native.Request
	testing  sync.Mutex // since awaitTwins may test what another thread waits for
	finished atomic.Bool
	receipt  native.Receipt
	err      error
}

// native is given the results of starting a native request.
func (t *task) native(request native.Request, err error) *nativeOperation {
	raise(err)
	t.nativeWork = true
	return &nativeOperation{request: request}
}

func (o *nativeOperation) done() bool {
	if o.testing.TryLock() {
		defer o.testing.Unlock()
		if done := o.known(); !done {
			o.receipt, done, o.err = o.request.Test()
			o.finished.Store(done)
		}
	}
	return o.known()
}

// known is done without asking the native MPI.
func (o *nativeOperation) known() bool { return o.finished.Load() }

func (o *nativeOperation) result() (native.Receipt, error) { return o.receipt, o.err }

func (o *nativeOperation) cancel() {
	if !o.known() {
		raise(o.request.Cancel())
	}
}
