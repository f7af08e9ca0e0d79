package gemm

// A kernel is the innermost loop, for one instruction set.
type kernel[T Float] struct {
	name  string
	width int       // columns of a tile, and of a strip of B
	tiles []tile[T] // the tallest first; the last has one row
	// pack fills some rows of a strip, at least one, from b.
	pack func(strip, b []T, bStride int)
}

// A tile sums so many rows and the kernel's width of C.
type tile[T Float] struct {
	rows int
	// multiply stores a·strip in c, or adds it. The strip has at least one row. The strides count elements.
	multiply func(c []T, cStride int, a []T, aStride int, strip []T, add bool)
}

// kernels returns those that this processor can run, the fastest first.
func kernels[T Float]() []kernel[T] {
	portable := kernel[T]{"portable", portableWidth, []tile[T]{{2, twoRows[T]}, {1, oneRow[T]}}, packStrip[T]}
	return append(vectorKernels[T](), portable)
}

// portableWidth lets two rows' sums and their factors fit in sixteen registers.
const portableWidth = 4

func packStrip[T Float](strip, b []T, bStride int) {
	for p := range len(strip) / portableWidth {
		*(*[portableWidth]T)(strip[p*portableWidth:]) = [portableWidth]T(b[p*bStride:])
	}
}

func twoRows[T Float](c []T, cStride int, a []T, aStride int, strip []T, add bool) {
	var s0, s1, s2, s3, t0, t1, t2, t3 T
	depth := len(strip) / portableWidth
	lower := a[aStride:][:depth]
	for p, x := range a[:depth] {
		b, y := (*[portableWidth]T)(strip[p*portableWidth:]), lower[p]
		s0, s1, s2, s3 = s0+x*b[0], s1+x*b[1], s2+x*b[2], s3+x*b[3]
		t0, t1, t2, t3 = t0+y*b[0], t1+y*b[1], t2+y*b[2], t3+y*b[3]
	}
	store(c, s0, s1, s2, s3, add)
	store(c[cStride:], t0, t1, t2, t3, add)
}

func oneRow[T Float](c []T, _ int, a []T, _ int, strip []T, add bool) {
	var s0, s1, s2, s3 T
	for p, x := range a[:len(strip)/portableWidth] {
		b := (*[portableWidth]T)(strip[p*portableWidth:])
		s0, s1, s2, s3 = s0+x*b[0], s1+x*b[1], s2+x*b[2], s3+x*b[3]
	}
	store(c, s0, s1, s2, s3, add)
}

func store[T Float](c []T, s0, s1, s2, s3 T, add bool) {
	if add {
		s0, s1, s2, s3 = s0+c[0], s1+c[1], s2+c[2], s3+c[3]
	}
	c[0], c[1], c[2], c[3] = s0, s1, s2, s3
}
