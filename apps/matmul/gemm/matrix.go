package gemm

// Float is the type of a matrix's elements.
type Float interface{ float32 | float64 }

// A Matrix lies row after row: element (i, j) is Data[i*Stride+j].
type Matrix[T Float] struct {
	Rows, Cols, Stride int
	Data               []T
}

// New returns a matrix of zeroes.
func New[T Float](rows, cols int) Matrix[T] {
	return Dense(rows, cols, make([]T, rows*cols))
}

// Dense returns the matrix that fills the beginning of data, with no gaps between its rows.
func Dense[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Row returns row i, which shares m's memory.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.Stride:][:m.Cols] }

// Block returns the rows × cols elements from (i, j) on, which share m's memory. It panics unless they lie within m.
func (m Matrix[T]) Block(i, j, rows, cols int) Matrix[T] {
	if i < 0 || j < 0 || rows < 0 || cols < 0 || i+rows > m.Rows || j+cols > m.Cols {
		panic("gemm: block out of range")
	}
	if rows == 0 || cols == 0 {
		return Matrix[T]{Rows: rows, Cols: cols}
	}
	return Matrix[T]{Rows: rows, Cols: cols, Stride: m.Stride, Data: m.Data[i*m.Stride+j:][:(rows-1)*m.Stride+cols]}
}

// valid reports whether Data holds every element, which assembly takes on trust.
func (m Matrix[T]) valid() bool {
	if m.Rows <= 0 || m.Cols <= 0 {
		return m.Rows >= 0 && m.Cols >= 0
	}
	return m.Cols <= m.Stride && m.Cols <= len(m.Data) && m.Rows-1 <= (len(m.Data)-m.Cols)/m.Stride
}
