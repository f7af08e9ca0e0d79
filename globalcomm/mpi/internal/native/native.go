// Package native is the site's own MPI, as Go sees it through the preloaded layer.
//
// It knows no vendor. Handles and addresses are integers, which Go's collector leaves
// alone, and the layer supplies the constants. A process has one MPI, so this state is global.
//
// A function that the layer wraps is entered below its test for other sites. It takes
// and reports the ranks of the whole communicator, except for a wildcard's source.
package native

import (
	"fmt"
	"reflect"
	"sync"
)

type (
	// Comm is an MPI_Comm.
	Comm int
	// Group is an MPI_Group.
	Group int
	// Request is an MPI_Request.
	Request int
	// Message is an MPI_Message.
	Message int
	// Datatype is an MPI_Datatype.
	Datatype int
	// Op is an MPI_Op.
	Op int
	// Info is an MPI_Info.
	Info int
	// Errhandler is an MPI_Errhandler.
	Errhandler int
)

// MaxArgs is the most arguments that a call between C and Go has.
const MaxArgs = 14

// Args are the arguments of a call between C and Go, each widened to a word.
type Args [MaxArgs]int

var (
	invoke    func(function int, args *Args) int
	functions []string
)

// Functions names the C functions that Go calls, by their numbers.
func Functions() []string { return functions }

// Expressions returns the C expression for each field of [MPI], in order.
func Expressions() (expressions []string) {
	for field := range reflect.TypeOf(MPI).Fields() {
		expressions = append(expressions, field.Tag.Get("c"))
	}
	return expressions
}

// Load is given the values of the Expressions, and the way to call the Functions.
func Load(values Address, call func(function int, args *Args) int) {
	invoke = call
	fields := reflect.ValueOf(&MPI).Elem()
	for i, value := range Slice[int64](values, fields.NumField()) {
		fields.Field(i).SetInt(value)
	}
}

// A Code is an error that the native MPI has returned, and raised on the communicator concerned.
type Code int //nolint:errname // MPI's word

func (c Code) Error() string {
	text := Allocate(MPI.MaxErrorString)
	defer text.Free()
	length, _ := askInt(errorString, int(c), int(text))
	return string(text.Bytes(length))
}

// Check returns the error for an MPI return code.
func Check(code int) error {
	if code == 0 {
		return nil
	}
	return Code(code)
}

// A function is a C function's number.
type function int

func use(name string) function {
	functions = append(functions, name)
	return function(len(functions) - 1)
}

var errorString = use("MPI_Error_string")

// A frame holds a call's arguments and results on the heap, which, unlike a stack, never moves.
type frame struct {
	args    Args
	results [4]int64
	status  [8]int64 // layer.h checks that one fits
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame() *frame { return frames.Get().(*frame) }
func (f *frame) done() { frames.Put(f) }

func (f *frame) result(i int) Address { return addressOf(&f.results[i]) }

func (f *frame) call(fn function, args ...int) int {
	copy(f.args[:], args)
	return invoke(int(fn), &f.args)
}

// ask calls fn with the address of result 0 after args.
func (f *frame) ask(fn function, args []int) error {
	f.args[len(args)] = int(f.result(0))
	return Check(f.call(fn, args...))
}

// value returns whatever fn does.
func (fn function) value(args ...int) int {
	f := newFrame()
	defer f.done()
	return f.call(fn, args...)
}

func (fn function) call(args ...int) error { return Check(fn.value(args...)) }

// askInt calls a function whose last parameter is an int to fill in.
func askInt(fn function, args ...int) (int, error) {
	f := newFrame()
	defer f.done()
	err := f.ask(fn, args)
	return Ints(f.result(0)).Get(), err
}

// askHandle calls a function whose last parameter is a handle to fill in.
func askHandle[H ~int](fn function, args ...int) (H, error) {
	f := newFrame()
	defer f.done()
	err := f.ask(fn, args)
	return Handles[H](f.result(0)).Get(), err
}

// change calls a function that takes the address of a handle, and then args.
func change[H ~int](fn function, handle H, args ...int) (H, error) {
	f := newFrame()
	defer f.done()
	at := Handles[H](f.result(0))
	at.Set(handle)
	f.args[0] = int(at)
	copy(f.args[1:], args)
	err := Check(f.call(fn))
	return at.Get(), err
}

// Sure is for calls that fail only if the library is broken or out of memory. The layer turns its panic into the job's cause.
func Sure(err error) {
	if err != nil {
		panic(fmt.Errorf("the site's MPI failed: %w", err))
	}
}

// Must is Sure for a call with a result.
func Must[T any](v T, err error) T {
	Sure(err)
	return v
}
