// Package npy reads and writes vectors and matrices of real numbers in NumPy's .npy format.
package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

// MaxExact is the integer up to which float64 holds them all.
const MaxExact = 1 << 53

const chunkElements = 64 << 10

// A Type is NumPy's code for a type of element: f, i or u, and its bytes.
type Type string

// The types that can be written.
const (
	Float32 Type = "f4"
	Float64 Type = "f8"
	Int64   Type = "i8"
)

// Size returns the bytes of an element.
func (t Type) Size() int { return int(t[1] - '0') }

// IsInteger reports whether the elements are integers, signed or not.
func (t Type) IsInteger() bool { return t[0] != 'f' }

// String returns NumPy's name, such as float32.
func (t Type) String() string {
	return fmt.Sprint(map[byte]string{'f': "float", 'i': "int", 'u': "uint"}[t[0]], 8*t.Size())
}

// A Shape is the extent of each dimension, of which there are at most two.
type Shape []int

// String returns the shape as Python writes it.
func (s Shape) String() string {
	switch len(s) {
	case 0:
		return "()"
	case 1:
		return fmt.Sprintf("(%d,)", s[0])
	}
	return fmt.Sprintf("(%d, %d)", s[0], s[1])
}

func (s Shape) elements() int {
	n := 1
	for _, extent := range s {
		n *= extent
	}
	return n
}

// An Array is a vector or a matrix in a file, of which only the header has been read.
type Array struct {
	Type  Type
	Shape Shape

	bigEndian, byColumn bool
	file                io.ReaderAt
	start               int64
}

// Open reads the header of a file of some size, and checks that every element follows.
// As in NumPy, anything after them is ignored.
func Open(file io.ReaderAt, size int64) (*Array, error) {
	text, start, err := readHeader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return nil, err
	}
	a := &Array{file: file, start: start}
	if err := a.parseHeader(text); err != nil {
		return nil, err
	}
	if len(a.Shape) != 1 && len(a.Shape) != 2 {
		return nil, fmt.Errorf("the array has %d dimensions, but a matrix has 2 and a vector 1", len(a.Shape))
	}
	if held := (size - start) / int64(a.Type.Size()); held < int64(a.Shape.elements()) {
		return nil, fmt.Errorf("the file is cut off: it holds %d of the %d elements of its shape %v", held, a.Shape.elements(), a.Shape)
	}
	return a, nil
}

// Read returns a's elements, row after row. T must be float64 unless they are float32.
// An integer of MaxExact or beyond is an error.
func Read[T float32 | float64](a *Array) ([]T, error) {
	values, size := make([]T, a.Shape.elements()), a.Type.Size()
	rows, cols := a.Shape[0], a.Shape[1:].elements()
	chunk := make([]T, min(chunkElements, len(values)))
	buffer := make([]byte, len(chunk)*size)
	row, col := 0, 0
	for done := 0; done < len(values); done += len(chunk) {
		chunk = chunk[:min(len(chunk), len(values)-done)]
		raw := buffer[:len(chunk)*size]
		if n, err := a.file.ReadAt(raw, a.start+int64(done)*int64(size)); n < len(raw) {
			return nil, fmt.Errorf("reading the elements: %w", err)
		}
		if a.bigEndian {
			for element := range slices.Chunk(raw, size) {
				slices.Reverse(element)
			}
		}
		if err := decode(chunk, raw, a.Type); err != nil {
			return nil, err
		}
		if !a.byColumn {
			copy(values[done:], chunk)
			continue
		}
		for _, v := range chunk {
			values[row*cols+col] = v
			if row++; row == rows {
				row, col = 0, col+1
			}
		}
	}
	return values, nil
}

// decode converts little-endian elements.
func decode[T float32 | float64](values []T, raw []byte, t Type) error {
	switch t {
	case Float32:
		for i := range values {
			values[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:])))
		}
		return nil
	case Float64:
		for i := range values {
			values[i] = T(math.Float64frombits(binary.LittleEndian.Uint64(raw[8*i:])))
		}
		return nil
	}
	size := t.Size()
	unused := 64 - 8*size
	for i := range values {
		var bits uint64
		for place, b := range raw[size*i:][:size] {
			bits |= uint64(b) << (8 * place)
		}
		if values[i] = T(bits); t[0] == 'i' {
			values[i] = T(int64(bits<<unused) >> unused)
		}
		if math.Abs(float64(values[i])) >= MaxExact {
			return fmt.Errorf("the array holds an integer near %.3g, but they are exact only below 2^53; to accept rounding, convert it with astype(float)", values[i])
		}
	}
	return nil
}

// Write writes values, which lie row after row, as an array of Float32, Float64 or Int64.
func Write[T float32 | float64](w io.Writer, t Type, shape Shape, values []T) error {
	if _, err := w.Write(header(t, shape)); err != nil {
		return err
	}
	var raw []byte
	for chunk := range slices.Chunk(values, chunkElements) {
		raw = raw[:0]
		for _, v := range chunk {
			switch t {
			case Float32:
				raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(v)))
			case Float64:
				raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(float64(v)))
			default:
				raw = binary.LittleEndian.AppendUint64(raw, uint64(int64(v)))
			}
		}
		if _, err := w.Write(raw); err != nil {
			return err
		}
	}
	return nil
}
