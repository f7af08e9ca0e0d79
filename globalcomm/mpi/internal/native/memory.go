package native

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

var (
	malloc = use("malloc")
	free   = use("free")
	flush  = use("fflush")
	note   = use("fs_note")
	noted  = use("fs_noted")
)

// An Address is a C pointer. Some, such as MPI_IN_PLACE, point nowhere, and as Go pointers would crash the collector.
type Address int

func addressOf[T any](p *T) Address { return Address(uintptr(unsafe.Pointer(p))) }

// AddressOf returns where data starts. It must be C's, or on Go's heap and kept alive.
func AddressOf(data []byte) Address { return addressOf(unsafe.SliceData(data)) }

// At returns the T at an address.
func At[T any](a Address) *T { return (*T)(unsafe.Add(nil, a)) }

// Slice returns the n elements from an address on.
func Slice[T any](a Address, n int) []T {
	if n <= 0 {
		return nil
	}
	return unsafe.Slice(At[T](a), n)
}

// Bytes returns the n bytes from a on.
func (a Address) Bytes(n int) []byte { return Slice[byte](a, n) }

// Allocate returns C memory. An MPI that registers memory with a network card must
// be given no other to transfer, since it cannot see Go returning pages to the system.
func Allocate(size int) Address {
	a := Address(malloc.value(max(size, 1)))
	if a == 0 {
		panic(fmt.Errorf("out of memory for %d bytes", size))
	}
	return a
}

// Free gives back what Allocate returned.
func (a Address) Free() { free.value(int(a)) }

// NewBlock returns a block of C memory.
func NewBlock(size int) *message.Block {
	return &message.Block{Data: Allocate(size).Bytes(max(size, 1))[:size:max(size, 1)], Free: freeBlock}
}

func freeBlock(data []byte) { AddressOf(data).Free() }

// Flush writes out what C's streams hold.
func Flush() { flush.value(0) }

// Ints is a pointer to C ints.
type Ints Address

// NewInts returns a copy of values in C memory, for the caller to Free.
func NewInts(values []int) Ints {
	p := Ints(Allocate(4 * len(values)))
	p.Write(values)
	return p
}

// Free gives back what NewInts returned.
func (p Ints) Free() { Address(p).Free() }

// At returns the pointer to the i-th.
func (p Ints) At(i int) Ints { return p + Ints(4*i) }

// Get returns the first.
func (p Ints) Get() int { return int(*At[int32](Address(p))) }

// Set changes the first.
func (p Ints) Set(v int) { *At[int32](Address(p)) = int32(v) }

// SetFlag sets the first to 1 or 0.
func (p Ints) SetFlag(flag bool) {
	if p.Set(0); flag {
		p.Set(1)
	}
}

// Read returns a copy of the first n.
func (p Ints) Read(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = p.At(i).Get()
	}
	return values
}

// Write changes the first ones.
func (p Ints) Write(values []int) {
	for i, v := range values {
		p.At(i).Set(v)
	}
}

// Counts is a pointer to counts or displacements. These are ints, or have 64 bits if the pointer's lowest bit is set.
type Counts Address

// Get returns the i-th.
func (p Counts) Get(i int) int {
	if p&1 == 0 {
		return Ints(p).At(i).Get()
	}
	return *At[int](Address(p-1) + Address(8*i))
}

// Handles is a pointer to handles, which are ints for some vendors and pointers for others.
type Handles[H ~int] Address

// At returns the pointer to the i-th.
func (p Handles[H]) At(i int) Handles[H] { return p + Handles[H](MPI.HandleSize*i) }

// Get returns the first.
func (p Handles[H]) Get() H {
	if MPI.HandleSize == 4 {
		return H(Ints(p).Get())
	}
	return *At[H](Address(p))
}

// Set changes the first.
func (p Handles[H]) Set(handle H) {
	if MPI.HandleSize == 4 {
		Ints(p).Set(int(handle))
	} else {
		*At[H](Address(p)) = handle
	}
}

// Shared mirrors struct fs_shared.
type Shared struct {
	Rings                     Address
	QuietRings                atomic.Uint32
	Busy                      atomic.Int32
	TagUB, Appnum, WorldRanks int32
	Recording                 int32
}

// Notes is one of the tables in which the layer looks up handles.
type Notes Address

// Set notes a value for a handle.
func (n Notes) Set(handle, value int) { note.value(int(n), handle, value) }

// Get returns a handle's value, or 0.
func (n Notes) Get(handle int) int { return noted.value(int(n), handle) }
