package globalcomm

import (
	"cmp"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
)

// An Op is an associative operation that reductions apply element by element.
type Op[T any] struct{ op core.Op }

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Real is any ordered type of number.
type Real interface {
	Integer | ~float32 | ~float64
}

// Number is any type of number.
type Number interface {
	Real | ~complex64 | ~complex128
}

// NewOp returns an operation of the user's. combine must be associative, and
// must neither block nor communicate. Unless it is declared commutative, a stands
// for consecutive ranks and b for the ranks that directly follow them.
func NewOp[T any](combine func(a, b T) T, commutative bool) Op[T] {
	if combine == nil {
		return Op[T]{}
	}
	return Op[T]{core.Op{Commutative: commutative, Reduce: func(into, left, right []byte) {
		out, a, b := operands[T](into, left, right)
		for i := range out {
			out[i] = combine(a[i], b[i])
		}
	}}}
}

// operands returns slices of one length, which spares the loops their bounds checks.
func operands[T any](into, left, right []byte) (out, a, b []T) {
	out = sliceOf[T](into)
	return out, sliceOf[T](left)[:len(out)], sliceOf[T](right)[:len(out)]
}

// Sum adds. It has a loop of its own, since it is the one applied to large data.
func Sum[T Number]() Op[T] {
	return Op[T]{core.Op{Commutative: true, Reduce: func(into, left, right []byte) {
		out, a, b := operands[T](into, left, right)
		for i := range out {
			out[i] = a[i] + b[i]
		}
	}}}
}

// Prod multiplies.
func Prod[T Number]() Op[T] { return NewOp(func(a, b T) T { return a * b }, true) }

// Max takes the largest value, or NaN if there is one.
func Max[T Real]() Op[T] { return NewOp(func(a, b T) T { return max(a, b) }, true) }

// Min takes the smallest value, or NaN if there is one.
func Min[T Real]() Op[T] { return NewOp(func(a, b T) T { return min(a, b) }, true) }

// And is true if all values are.
func And() Op[bool] { return NewOp(func(a, b bool) bool { return a && b }, true) }

// Or is true if any value is.
func Or() Op[bool] { return NewOp(func(a, b bool) bool { return a || b }, true) }

// Xor is true if an odd number of values are.
func Xor() Op[bool] { return NewOp(func(a, b bool) bool { return a != b }, true) }

// BitAnd is the bitwise and.
func BitAnd[T Integer]() Op[T] { return NewOp(func(a, b T) T { return a & b }, true) }

// BitOr is the bitwise or.
func BitOr[T Integer]() Op[T] { return NewOp(func(a, b T) T { return a | b }, true) }

// BitXor is the bitwise exclusive or.
func BitXor[T Integer]() Op[T] { return NewOp(func(a, b T) T { return a ^ b }, true) }

// Located is a value and where it was found, such as a rank or a cell.
type Located[T Real] struct {
	Value T
	Index int
}

// MaxLoc takes the largest value, or a NaN if there is one; of equals, that with the lowest index.
func MaxLoc[T Real]() Op[Located[T]] { return locating(func(a, b T) T { return max(a, b) }) }

// MinLoc takes the smallest value, or a NaN if there is one; of equals, that with the lowest index.
func MinLoc[T Real]() Op[Located[T]] { return locating(func(a, b T) T { return min(a, b) }) }

func locating[T Real](best func(a, b T) T) Op[Located[T]] {
	return NewOp(func(a, b Located[T]) Located[T] {
		if b.Index < a.Index {
			a, b = b, a
		}
		// Unlike ==, Compare takes NaN for equal to itself.
		if cmp.Compare(a.Value, best(a.Value, b.Value)) == 0 {
			return a
		}
		return b
	}, true)
}

// startReduction is start for a collective with an operation.
func startReduction[T any](c *Comm, call string, op Op[T], begin func(c *core.Comm, op core.Op) *core.Request) *Request {
	return start[T](c, call, func(c *core.Comm) *core.Request {
		if op.op.Reduce == nil {
			return c.Refused(call, core.Invalid("the operation is empty; use NewOp or one such as Sum"))
		}
		return begin(c, op.op)
	})
}
