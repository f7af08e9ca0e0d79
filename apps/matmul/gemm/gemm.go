// Package gemm multiplies dense matrices on one goroutine.
//
// It follows Goto and van de Geijn's scheme, turned for matrices that lie row after row. A block of B is packed
// into strips that stay in the second-level cache. A few rows of A stay in the first while they pass over every
// strip, and each such meeting sums a tile of C in registers. Rows of A are read in order, so they need no packing.
package gemm

import "unsafe"

const (
	blockDepth = 256       // rows of a packed block of B
	blockBytes = 256 << 10 // its size
	bandRows   = 3072      // rows of A that share one packing, and stay in the last-level cache meanwhile
	cacheLine  = 64

	// With few rows of A, reading B takes most of the time, and that is quickest in long runs.
	fewRows      = 48
	shallowDepth = 32
	packedAtOnce = 8 // rows of B: as many streams as a processor prefetches well
)

// Flops returns the operations in the product of an m × k and a k × n matrix: 2n³ − n² if they are square.
func Flops(m, k, n int) float64 { return float64(m) * float64(n) * float64(max(2*k-1, 0)) }

// A Multiplier keeps the scratch space of products, so that they allocate nothing. It serves one goroutine at a time.
type Multiplier[T Float] struct {
	kernel kernel[T]
	packed []T
	edge   []T // stands in for a tile that reaches past C's last column
	// narrower, if there is one, has vectors too, and takes products that would leave half of each tile unused.
	narrower *Multiplier[T]
}

// NewMultiplier returns a Multiplier with the fastest kernel that this processor has.
func NewMultiplier[T Float]() *Multiplier[T] {
	m := newMultiplier(kernels[T]()[0], aligned[T](blockBytes))
	if vector := vectorKernels[T](); len(vector) > 1 {
		m.narrower = newMultiplier(vector[1], m.packed)
	}
	return m
}

func newMultiplier[T Float](k kernel[T], packed []T) *Multiplier[T] {
	return &Multiplier[T]{kernel: k, packed: packed, edge: make([]T, k.tiles[0].rows*k.width)}
}

// aligned returns a slice of so many bytes that begins a cache line.
func aligned[T Float](bytes uintptr) []T {
	size := unsafe.Sizeof(T(0))
	s := make([]T, (bytes+cacheLine)/size)
	skip := -uintptr(unsafe.Pointer(&s[0])) % cacheLine
	return s[skip/size:][:bytes/size]
}

// Kernel names the instructions in use, such as "avx2" or "portable".
func (m *Multiplier[T]) Kernel() string { return m.kernel.name }

// Multiply sets c = a·b. It panics if the shapes do not agree. c must not overlap a or b.
func (m *Multiplier[T]) Multiply(c, a, b Matrix[T]) { m.product(c, a, b, false) }

// AddProduct is like Multiply, but sets c = c + a·b.
func (m *Multiplier[T]) AddProduct(c, a, b Matrix[T]) { m.product(c, a, b, true) }

func (m *Multiplier[T]) product(c, a, b Matrix[T], add bool) {
	if a.Cols != b.Rows || c.Rows != a.Rows || c.Cols != b.Cols || !a.valid() || !b.valid() || !c.valid() {
		panic("gemm: shapes do not agree")
	}
	if c.Cols == 0 {
		return
	}
	if m.narrower != nil && c.Cols <= m.kernel.width/2 {
		m = m.narrower
	}
	if a.Cols == 0 && !add {
		for i := range c.Rows {
			clear(c.Row(i))
		}
	}
	maxDepth, maxCols := m.blockShape(a.Rows, b.Rows, b.Cols)
	for i := 0; i < c.Rows; i += bandRows {
		rows := min(bandRows, c.Rows-i)
		for p := 0; p < b.Rows; p += maxDepth {
			depth := min(maxDepth, b.Rows-p)
			for j := 0; j < c.Cols; j += maxCols {
				cols := min(maxCols, c.Cols-j)
				m.pack(b.Block(p, j, depth, cols))
				m.sweep(c.Block(i, j, rows, cols), a.Block(i, p, rows, depth), add || p > 0)
			}
		}
	}
}

// blockShape returns the most rows and columns of B to pack at once.
func (m *Multiplier[T]) blockShape(rows, depth, cols int) (maxDepth, maxCols int) {
	maxDepth = blockDepth
	if rows <= fewRows && cols > len(m.packed)/blockDepth {
		maxDepth = shallowDepth
	}
	maxDepth = max(min(maxDepth, depth), 1)
	return maxDepth, len(m.packed) / maxDepth / m.kernel.width * m.kernel.width
}

// pack copies b into strips as wide as a tile, one after another, and pads the last with zeroes.
func (m *Multiplier[T]) pack(b Matrix[T]) {
	width := m.kernel.width
	whole := b.Cols - b.Cols%width
	for p := 0; p < b.Rows; p += packedAtOnce {
		rows := min(packedAtOnce, b.Rows-p)
		for j := 0; j < whole; j += width {
			m.kernel.pack(m.packed[j*b.Rows+p*width:][:rows*width], b.Data[p*b.Stride+j:], b.Stride)
		}
	}
	if whole < b.Cols {
		last := Dense(b.Rows, width, m.packed[whole*b.Rows:])
		clear(last.Data)
		for p := range b.Rows {
			copy(last.Row(p), b.Row(p)[whole:])
		}
	}
}

// sweep multiplies a by the packed block, a tile of c at a time.
func (m *Multiplier[T]) sweep(c, a Matrix[T], add bool) {
	width, depth := m.kernel.width, a.Cols
	whole := c.Cols - c.Cols%width
	i := 0
	for _, t := range m.kernel.tiles {
		for ; i+t.rows <= c.Rows; i += t.rows {
			rowsOfA, rowsOfC := a.Data[i*a.Stride:], c.Data[i*c.Stride:]
			for j := 0; j < whole; j += width {
				t.multiply(rowsOfC[j:], c.Stride, rowsOfA, a.Stride, m.packed[j*depth:][:width*depth], add)
			}
			if whole < c.Cols {
				edge := m.edge[:t.rows*width]
				t.multiply(edge, width, rowsOfA, a.Stride, m.packed[whole*depth:][:width*depth], false)
				storeEdge(rowsOfC[whole:], c.Stride, edge, width, c.Cols-whole, add)
			}
		}
	}
}

// storeEdge stores or adds the first cols columns of a tile.
func storeEdge[T Float](c []T, cStride int, edge []T, width, cols int, add bool) {
	for j := range cols {
		for from, to := j, j; from < len(edge); from, to = from+width, to+cStride {
			if add {
				c[to] += edge[from]
			} else {
				c[to] = edge[from]
			}
		}
	}
}

// Roundings bounds how often a term is rounded on its way into an element of a product of some depth.
func Roundings(depth int) int { return min(depth, blockDepth) + depth/shallowDepth + 2 }
