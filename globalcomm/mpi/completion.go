package mpi

import (
	"errors"

	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A batch is the requests of one wait or test. The native MPI is given
// them all, and passes over the tokens, which are inactive in its eyes.
type batch struct {
	*Layer
	list       requests
	tasks      []*task // nil for a native request
	skipped    int     // of the program's requests, before list
	nativeWork bool
	settled    int   // how many of the first tasks are known to need no more waiting
	err        error // to raise once the results are in place

	// For the record.
	over     bool
	decisive operation // that ended the wait
}

func (l *Layer) batch(n int, list requests) *batch {
	b := &batch{Layer: l, list: list, tasks: make([]*task, count(n)), decisive: nothing{}}
	l.mu.RLock()
	defer l.mu.RUnlock()
	for i := range b.tasks {
		request := list.At(i).Get()
		t := l.tasks[request]
		b.tasks[i], b.nativeWork = t, b.nativeWork || t == nil && request != mpi.RequestNull || t != nil && t.nativeWork
	}
	return b
}

// shortBatch is for a call that needs only one request. If the first is complete, it spares a look at all the others.
func (l *Layer) shortBatch(n int, list requests) *batch {
	skipped := 0
	for skipped < n && list.At(skipped).Get() == mpi.RequestNull {
		skipped++
	}
	if skipped < n {
		if t := l.taskOf(list.At(skipped).Get()); t.active() && t.poll() {
			return &batch{Layer: l, list: list.At(skipped), tasks: []*task{t}, skipped: skipped, decisive: nothing{}}
		}
	}
	return l.batch(n, list)
}

func (b *batch) wait(ready func() bool, awaits func() meter.Cause) {
	b.await(b.nativeWork, func() bool {
		b.over = ready()
		return b.over
	}, awaits)
	raise(b.err)
}

func (b *batch) test(done ints, ready func() bool, awaits func() meter.Cause) {
	done.SetFlag(b.attempt(ready, awaits))
	raise(b.err)
}

// retire reports a complete task.
func (b *batch) retire(i int, status native.Status) error {
	t := b.tasks[i]
	status.Set(t.receipt)
	if t.op = nil; !t.persistent {
		b.revoke(b.list.At(i))
		t.release()
	}
	return t.err
}

// retireAmong is retire for a call with several statuses, of which filled are in use.
// Once one request has failed, every status must give its request's code.
func (b *batch) retireAmong(i int, statuses native.Status, at, filled int) {
	var code native.Code
	if err := b.retire(i, statuses.At(at)); err != nil {
		f, ours := errors.AsType[*failure](err)
		if code, _ = errors.AsType[native.Code](err); ours {
			code = f.class
		}
		if b.err == nil {
			for k := range filled {
				statuses.At(k).SetCode(0)
			}
			if b.err = mpi.ErrInStatus; ours {
				b.err = &failure{mpi.ErrInStatus, f.text, f.comm}
			}
		}
	}
	if b.err != nil {
		statuses.At(at).SetCode(code)
	}
}

// any completes one request. It also reports true if none is active.
func (b *batch) any(status native.Status) (index int, done bool) {
	active := false
	for i, t := range b.tasks {
		if t.active() && t.poll() {
			b.decisive = t.op
			b.err = b.retire(i, status)
			return i, true
		}
		active = active || t.active()
	}
	if active && !b.nativeWork {
		return mpi.Undefined, false
	}
	if index, done, b.err = native.TestAny(len(b.tasks), b.list, status); done && index == mpi.Undefined {
		status.Set(native.NoReceipt()) // which MPICH leaves out for inactive requests
	}
	return index, b.err != nil || done && (index != mpi.Undefined || !active)
}

// all completes all the requests or none.
func (b *batch) all(statuses native.Status) bool {
	for ; b.settled < len(b.tasks); b.settled++ {
		if t := b.tasks[b.settled]; t.active() && !t.poll() {
			return false
		}
	}
	var done bool
	if done, b.err = native.TestAll(len(b.tasks), b.list, statuses); !done && b.err == nil {
		return false
	}
	for i, t := range b.tasks {
		if t.active() {
			b.retireAmong(i, statuses, i, len(b.tasks))
		}
	}
	return true
}

// some completes the requests that it can. It also reports true if none is active.
func (b *batch) some(completed, indices ints, statuses native.Status) bool {
	var n int
	n, b.err = native.TestSome(len(b.tasks), b.list, indices, statuses)
	for i, t := range b.tasks {
		if !t.active() {
			continue
		}
		if n = max(n, 0); t.poll() {
			b.decisive = t.op
			indices.At(n).Set(i)
			b.retireAmong(i, statuses, n, n)
			n++
		}
	}
	completed.Set(n)
	return n != 0 || b.err != nil
}

// one returns the test for a batch of one request.
func (b *batch) one(status native.Status) func() bool {
	return func() bool {
		_, done := b.any(status)
		return done
	}
}

func (b *batch) anyInto(index ints, status native.Status) func() bool {
	return func() bool {
		i, done := b.any(status)
		index.Set(b.skipped + i)
		return done
	}
}

func (l *Layer) wait(request requests, status native.Status) {
	b := l.batch(1, request)
	b.wait(b.one(status), b.awaits)
}

func (l *Layer) test(request requests, done ints, status native.Status) {
	b := l.batch(1, request)
	b.test(done, b.one(status), b.awaits)
}

func (l *Layer) waitAny(n int, list requests, index ints, status native.Status) {
	b := l.shortBatch(n, list)
	b.wait(b.anyInto(index, status), b.awaits)
}

func (l *Layer) testAny(n int, list requests, index, done ints, status native.Status) {
	b := l.shortBatch(n, list)
	b.test(done, b.anyInto(index, status), b.awaits)
}

func (l *Layer) waitAll(n int, list requests, statuses native.Status) {
	b := l.batch(n, list)
	b.wait(func() bool { return b.all(statuses) }, b.awaitsAll)
}

func (l *Layer) testAll(n int, list requests, done ints, statuses native.Status) {
	b := l.batch(n, list)
	b.test(done, func() bool { return b.all(statuses) }, b.awaitsAll)
}

func (l *Layer) waitSome(n int, list requests, completed, indices ints, statuses native.Status) {
	b := l.batch(n, list)
	b.wait(func() bool { return b.some(completed, indices, statuses) }, b.awaits)
}

func (l *Layer) testSome(n int, list requests, completed, indices ints, statuses native.Status) {
	b := l.batch(n, list)
	l.attempt(func() bool { return b.some(completed, indices, statuses) }, b.awaits)
	raise(b.err)
}
