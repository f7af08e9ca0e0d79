package globalcomm

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
)

// bufferOf returns the memory of s. It means something only if T passes checkElement.
func bufferOf[T any](s []T) core.Buffer {
	elem := sizeOf[T]()
	return core.Buffer{Bytes: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*elem), Elem: elem}
}

// sliceOf is the inverse of bufferOf.
func sliceOf[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/sizeOf[T]())
}

func sizeOf[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}

// plainTypes remembers the arrays and structs that have passed checkElement.
var plainTypes sync.Map

// checkElement returns an error unless T is plain data, which means the same in another process.
func checkElement[T any]() error {
	t := reflect.TypeFor[T]()
	if isScalar(t) {
		return nil
	}
	if _, known := plainTypes.Load(t); known {
		return nil
	}
	if t.Size() == 0 {
		return core.Invalid("elements of type %v have no size; send an empty slice of bytes instead", t)
	}
	if pointer := pointerIn(t); pointer != nil {
		return core.Invalid("elements of type %v cannot be sent, because a %v refers to other memory", t, pointer)
	}
	plainTypes.Store(t, struct{}{})
	return nil
}

func isScalar(t reflect.Type) bool { return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128 }

// pointerIn returns the first type within t that is or hides a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch {
	case isScalar(t):
		return nil
	case t.Kind() == reflect.Array:
		return pointerIn(t.Elem())
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if pointer := pointerIn(field.Type); pointer != nil {
				return pointer
			}
		}
		return nil
	}
	return t
}

// start calls begin, unless T cannot be sent.
func start[T any](c *Comm, call string, begin func(c *core.Comm) *core.Request) *Request {
	if err := checkElement[T](); err != nil {
		return (*Request)(c.core().Refused(call, err))
	}
	return (*Request)(begin(c.core()))
}
