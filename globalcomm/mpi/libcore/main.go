//go:build cgo

// Command libcore is package mpi as a shared library, for the preloaded layer to load.
// It includes no mpi.h, so one build serves every vendor.
package main

/*
#include <stdint.h>

typedef intptr_t native_call(int function, const intptr_t *args);

static inline intptr_t call_native(intptr_t call, int function, intptr_t args) {
	return ((native_call *)call)(function, (const intptr_t *)args);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// threads is enough for a caller, the reader and the writer. With fewer, a caller that
// waits holds up the bytes that it waits for; with more, a node's many ranks would each
// keep a collector for every core.
const threads = 3

var layer *mpi.Layer

//export farspan_join
func farspan_join(seat *C.char, constants, call C.intptr_t) {
	runtime.GOMAXPROCS(threads)
	native.Load(native.Address(constants), func(function int, args *native.Args) int {
		return int(C.call_native(call, C.int(function), C.intptr_t(uintptr(unsafe.Pointer(args)))))
	})
	var err error
	if layer, err = mpi.Join(C.GoString(seat)); err != nil {
		exit(err)
	}
}

//export farspan_call
func farspan_call(function C.int, args, comm *C.intptr_t) C.int {
	code, blamed := layer.Call(int(function), (*native.Args)(unsafe.Pointer(args)), native.Comm(*comm))
	*comm = C.intptr_t(blamed)
	return C.int(code)
}

//export farspan_waited
func farspan_waited(nanoseconds C.int64_t) { layer.Waited(time.Duration(nanoseconds)) }

//export farspan_leave
func farspan_leave() { layer.Leave() }

//export farspan_fail
func farspan_fail(seat, cause *C.char) {
	if layer != nil {
		layer.Fail(errors.New(C.GoString(cause)))
	}
	exit(mpi.Refuse(C.GoString(seat), C.GoString(cause)))
}

// exit prints err unless farspan run will.
func exit(err error) {
	if err != nil && !errors.Is(err, core.ErrAborted) {
		fmt.Fprintln(os.Stderr, "farspan:", err)
	}
	os.Exit(1)
}

func main() {}
