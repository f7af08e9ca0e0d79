package mpi

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// Shorter names for the types of MPI's arguments.
type (
	address  = native.Address
	ints     = native.Ints
	comms    = native.Handles[native.Comm]
	groups   = native.Handles[native.Group]
	requests = native.Handles[native.Request]
	messages = native.Handles[native.Message]
)

// mpi is the vendor's constants.
var mpi = &native.MPI

// A failure is an error for a communicator's error handler.
type failure struct {
	class native.Code
	text  string
	comm  *comm // if not the one among the call's arguments
}

func (f *failure) Error() string { return f.text }

// reject fails the call because of its arguments.
func reject(class native.Code, format string, args ...any) {
	panic(&failure{class: class, text: fmt.Sprintf(format, args...)})
}

// raise fails the call if err is not nil. A native.Code is returned to the program as it
// is, and a *failure by way of the error handler. Any other error ends the job.
func raise(err error) {
	if err != nil {
		panic(err)
	}
}

// Call runs the function with the given number, and returns its code. comm is the call's
// communicator. Unless the one returned is null, the caller must invoke its error handler,
// which may unwind the stack and so cannot run under Go's.
func (l *Layer) Call(function int, args *native.Args, comm native.Comm) (code native.Code, blamed native.Comm) {
	f := &table[function]
	defer func() {
		switch err := recover().(type) {
		case nil:
		case native.Code:
			code, blamed = err, mpi.CommNull
		case *failure:
			if code, blamed = err.class, comm; err.comm != nil {
				blamed = err.comm.handle
			}
			if blamed == mpi.CommNull || err.comm != nil && err.comm.freed.Load() {
				blamed = mpi.World
			}
			if blamed.ErrorsAreFatal() {
				l.Fail(fmt.Errorf("%s: %w", f.Name, err))
			}
		case runtime.Error:
			l.Fail(fmt.Errorf("%s: %w\n\n%s", f.Name, err, debug.Stack()))
		default:
			l.Fail(fmt.Errorf("%s: %v", f.Name, err))
		}
	}()
	f.run(l, args)
	return 0, mpi.CommNull
}
