//go:build !(mips || mips64 || ppc64 || s390x)

package codec

import "unsafe"

type (
	word   interface{ uint16 | uint32 | uint64 }
	number interface{ word | float32 | float64 }
)

func sizeOf[T number]() int { return int(unsafe.Sizeof(T(0))) }

// view returns the whole numbers in b, without copying. The format's numbers
// are little-endian, hence this file's build constraint.
func view[T number](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/sizeOf[T]())
}
