package native

import (
	"fmt"
	"math"
)

var (
	typeSize       = use("MPI_Type_size_x")
	typeExtent     = use("MPI_Type_get_extent_x")
	typeTrueExtent = use("MPI_Type_get_true_extent_x")
	typeContiguous = use("MPI_Type_contiguous")
	typeStruct     = use("MPI_Type_create_struct")
	typeCommit     = use("MPI_Type_commit")
	typeFree       = use("MPI_Type_free")
	typeName       = use("MPI_Type_get_name")
	typeParts      = use("fs_type_parts")
	opCommutative  = use("MPI_Op_commutative")
	opFree         = use("MPI_Op_free")
	reduceLocal    = use("MPI_Reduce_local")
)

// Size returns the bytes of data in one element.
func (t Datatype) Size() (int, error) {
	f := newFrame()
	defer f.done()
	err := f.ask(typeSize, []int{int(t)})
	return int(f.results[0]), err
}

// Extent returns the distance between elements.
func (t Datatype) Extent() int {
	_, extent := t.bounds(typeExtent)
	return extent
}

// TrueExtent returns where an element's data starts, and how far it reaches from there.
func (t Datatype) TrueExtent() (lower, extent int) { return t.bounds(typeTrueExtent) }

func (t Datatype) bounds(fn function) (lower, extent int) {
	f := newFrame()
	defer f.done()
	Sure(Check(f.call(fn, int(t), int(f.result(0)), int(f.result(1)))))
	return int(f.results[0]), int(f.results[1])
}

// Name returns that of a predefined type.
func (t Datatype) Name() string {
	text := Allocate(MPI.MaxErrorString) // which is longer than any name
	defer text.Free()
	return string(text.Bytes(Must(askInt(typeName, int(t), int(text)))))
}

// Parts returns how t was made, and from which types. The caller must Free those that are Derived.
func (t Datatype) Parts() (combiner int, parts []Datatype) {
	f := newFrame()
	defer f.done()
	list := Handles[Datatype](f.call(typeParts, int(t), int(f.result(0)), int(f.result(1))))
	for i := range Ints(f.result(1)).Get() {
		parts = append(parts, list.At(i).Get())
	}
	if list != 0 {
		Address(list).Free()
	}
	return Ints(f.result(0)).Get(), parts
}

// Derived reports whether a type with this combiner is one that can be freed.
func Derived(combiner int) bool {
	return combiner != MPI.Named && combiner != MPI.F90Real && combiner != MPI.F90Complex && combiner != MPI.F90Integer
}

// Free frees a derived type.
func (t Datatype) Free() error {
	_, err := change(typeFree, t)
	return err
}

// Data is a buffer as MPI describes it.
type Data struct {
	At    Address
	Count int
	Type  Datatype
}

// intCount returns the count for a function that takes an int.
func (d Data) intCount() int {
	if d.Count > math.MaxInt32 {
		panic(fmt.Errorf("a count of %d is not supported here on a communicator that spans sites", d.Count))
	}
	return d.Count
}

// WithPacked calls f with data as packed bytes, which match any message, also beyond 2 GiB.
func WithPacked[T any](data []byte, f func(Data) (T, error)) (T, error) {
	if len(data) <= math.MaxInt32 {
		return f(Data{AddressOf(data), len(data), MPI.Packed})
	}
	const blockSize = 1 << 30
	block := Must(askHandle[Datatype](typeContiguous, blockSize, int(MPI.Packed)))
	lengths, offsets, types := NewInts([]int{len(data) / blockSize, len(data) % blockSize}), Allocate(16), Handles[Datatype](Allocate(16))
	copy(Slice[int](offsets, 2), []int{0, len(data) / blockSize * blockSize})
	types.Set(block)
	types.At(1).Set(MPI.Packed)
	whole := Must(change(typeCommit, Must(askHandle[Datatype](typeStruct, 2, int(lengths), int(offsets), int(types)))))
	defer func() {
		Sure(whole.Free())
		Sure(block.Free())
		lengths.Free()
		offsets.Free()
		Address(types).Free()
	}()
	return f(Data{AddressOf(data), 1, whole})
}

// Commutative reports whether the order of operands is free.
func (o Op) Commutative() (bool, error) {
	commutes, err := askInt(opCommutative, int(o))
	return commutes != 0, err
}

// Reduce sets right to left combined with right.
func (o Op) Reduce(left Address, right Data) error {
	return reduceLocal.call(int(left), int(right.At), right.Count, int(right.Type), int(o))
}

// Free frees a user's operation.
func (o Op) Free() error {
	_, err := change(opFree, o)
	return err
}
