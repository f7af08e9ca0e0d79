package mpi

import (
	"reflect"
	"strings"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A Function is an entry of the table.
type Function struct {
	Name   string
	Params int
	// Dest and Source are the indices of the parameters that name a peer, or -1.
	Dest, Source int
	// When is the C condition for calling this package. If it is empty, the condition is that
	// a peer is at another site or, for a function without peers, that a communicator or group spans sites.
	When string
	// Waits adds to the latter that work here needs advancing, which the native MPI would not do.
	Waits bool

	run func(l *Layer, args *native.Args)
}

// The types of the parameters that name a peer.
type (
	dest   int
	source int
)

// A binding calls a method with a C function's first arguments.
type binding[R any] struct {
	method reflect.Type
	call   func(receiver R, args *native.Args)
}

func (b binding[R]) params() int { return b.method.NumIn() - 1 }

func (b binding[R]) indexOf(param reflect.Type) int {
	for i := range b.params() {
		if b.method.In(i+1) == param {
			return i
		}
	}
	return -1
}

func (b binding[R]) function(name string, extraParams int, run func(*Layer, *native.Args)) Function {
	return Function{
		Name: name, Params: b.params() + extraParams, run: run,
		Dest: b.indexOf(reflect.TypeFor[dest]()), Source: b.indexOf(reflect.TypeFor[source]()),
	}
}

func (f Function) when(condition string) Function {
	f.When = condition
	return f
}

func (f Function) waiting() Function {
	f.Waits = true
	return f
}

func plain(name string, b binding[*Layer]) Function { return b.function("MPI_"+name, 0, b.call) }

// A method of task describes a communication. The functions below make its three forms.

func blocking(name string, b binding[*task], hasStatus bool) Function {
	n, extra := b.params(), 0
	if hasStatus {
		extra = 1
	}
	return b.function("MPI_"+name, extra, func(l *Layer, args *native.Args) {
		status := native.MPI.StatusIgnore
		if hasStatus {
			status = native.Status(args[n])
		}
		l.perform(status, func(t *task) { b.call(t, args) })
	})
}

func nonblocking(name string, b binding[*task]) Function {
	n := b.params()
	return b.function("MPI_I"+strings.ToLower(name), 1, func(l *Layer, args *native.Args) {
		l.issue(requests(args[n]), false, func(t *task) { b.call(t, args) })
	})
}

func persistent(name string, b binding[*task], extraParams int) Function {
	last := b.params() + extraParams - 1
	return b.function(name+"_init", extraParams, func(l *Layer, args *native.Args) {
		l.issue(requests(args[last]), true, func(t *task) { b.call(t, args) })
	})
}

func transfer(name string, b binding[*task]) []Function {
	receives := b.indexOf(reflect.TypeFor[source]()) >= 0
	return []Function{blocking(name, b, receives).waiting(), nonblocking(name, b), persistent("MPI_"+name, b, 1)}
}

func claimedReceive(name string, b binding[*task]) []Function {
	const token = "a3 && fs_noted(fs_messages, (intptr_t)*a3) == FS_TOKEN"
	return []Function{blocking(name, b, true).when(token), nonblocking(name, b).when(token)}
}

// collective includes the persistent form, which takes an info, under the name that it had before MPI 4 too.
func collective(name string, b binding[*task]) []Function {
	return []Function{blocking(name, b, false), nonblocking(name, b), persistent("MPI_"+name, b, 2), persistent("MPIX_"+name, b, 2)}
}
