package matmul

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/apps/matmul/npy"
)

// A File is a matrix to multiply. As in NumPy, a vector is a row on the left and a column on the right.
type File struct {
	Name string
	*npy.Array
}

func (req Request) dimensions() (m, k, n int, err error) {
	a, b := append(npy.Shape{1}, req.A.Shape...), append(slices.Clone(req.B.Shape), 1)
	m, k, n = a[len(a)-2], a[len(a)-1], b[1]
	if k != b[0] {
		err = fmt.Errorf("%s has the shape %v and %s has %v: the first's %d columns must match the second's %d rows",
			req.A.Name, req.A.Shape, req.B.Name, req.B.Shape, k, b[0])
	}
	return m, k, n, err
}

// productType is float32 only if both matrices are. All else is computed in float64.
func (req Request) productType() npy.Type {
	switch {
	case req.A == nil && req.Float64:
		return npy.Float64
	case req.A == nil, req.A.Type == npy.Float32 && req.B.Type == npy.Float32:
		return npy.Float32
	case req.A.Type.IsInteger() && req.B.Type.IsInteger():
		return npy.Int64
	}
	return npy.Float64
}

func load[T gemm.Float](req Request, j job) (a, b gemm.Matrix[T], err error) {
	if a, err = read[T](req.A, j.M, j.K); err != nil {
		return a, b, err
	}
	if b, err = read[T](req.B, j.K, j.N); err != nil {
		return a, b, err
	}
	if req.productType() == npy.Int64 {
		if sum := largestSum(a, b); sum >= npy.MaxExact {
			err = fmt.Errorf("the product of these integers may reach %.3g, but is exact only below 2^53; to accept rounding, convert %s with astype(float)",
				sum, req.A.Name)
		}
	}
	return a, b, err
}

func read[T gemm.Float](f *File, rows, cols int) (gemm.Matrix[T], error) {
	values, err := npy.Read[T](f.Array)
	if err != nil {
		return gemm.Matrix[T]{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	return gemm.Dense(rows, cols, values), nil
}

// largestSum bounds every partial sum of the product, in any order.
func largestSum[T gemm.Float](a, b gemm.Matrix[T]) (largest float64) {
	peaks := make([]float64, b.Rows)
	for p := range peaks {
		for _, v := range b.Row(p) {
			peaks[p] = max(peaks[p], math.Abs(float64(v)))
		}
	}
	for i := range a.Rows {
		var sum float64
		for p, v := range a.Row(i) {
			sum += math.Abs(float64(v)) * peaks[p]
		}
		largest = max(largest, sum)
	}
	return largest
}

func productWriter[T gemm.Float](req Request, c gemm.Matrix[T]) func(io.Writer) error {
	shape := slices.Concat(req.A.Shape[:len(req.A.Shape)-1], req.B.Shape[1:])
	return func(w io.Writer) error { return npy.Write(w, req.productType(), shape, c.Data) }
}
