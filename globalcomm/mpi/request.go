package mpi

import "github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"

// issue is a call that returns a request.
func (l *Layer) issue(request requests, persistent bool, describe func(*task)) {
	l.reap()
	t := l.prepare(persistent, describe)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spare) == 0 {
		token := l.self.IdleRequest()
		mpi.Requests.Set(int(token), mpi.Token)
		l.spare = append(l.spare, token)
	}
	last := len(l.spare) - 1
	request.Set(l.spare[last])
	l.tasks[l.spare[last]], l.spare = t, l.spare[:last]
}

// taskOf returns nil for a native request.
func (l *Layer) taskOf(request native.Request) *task {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.tasks[request]
}

// own is for functions that get here only with a token.
func (l *Layer) own(request requests) *task {
	t := l.taskOf(request.Get())
	if t == nil {
		reject(mpi.ErrRequest, "the request has been completed or freed already")
	}
	return t
}

// revoke takes back a token.
func (l *Layer) revoke(request requests) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tasks, request.Get())
	l.spare = append(l.spare, request.Get())
	request.Set(mpi.RequestNull)
}

func (l *Layer) start(request requests) {
	t := l.taskOf(request.Get())
	switch {
	case t == nil:
		raise(native.Start(request))
	case t.active():
		reject(mpi.ErrRequest, "the request is active already")
	default:
		t.start()
	}
}

func (l *Layer) startAll(n int, list requests) {
	for i := range count(n) {
		l.start(list.At(i))
	}
}

func (l *Layer) cancel(request requests) {
	if t := l.own(request); t.active() {
		t.op.cancel()
	}
}

func (l *Layer) freeRequest(request requests) {
	t := l.own(request)
	l.revoke(request)
	l.abandon(t)
}

func (l *Layer) requestStatus(request native.Request, done ints, status native.Status) {
	t := l.taskOf(request)
	done.SetFlag(l.attempt(func() bool {
		if !t.active() {
			finished, err := request.Peek(status)
			raise(err)
			return finished
		}
		if t.poll() {
			status.Set(t.receipt)
		}
		return t.complete
	}, t.awaits))
}
