package codec

import (
	"math/bits"
	"slices"
	"sync"
)

// A history is the last few blocks of a series, which all have one size. Both ends keep one.
type history struct {
	size   int
	blocks []*[]byte // newest first
	joined uint64    // blocks ever added
}

// What the bookkeeping of a series and of a block count for against the memory bounds.
const (
	seriesOverhead = 512
	blockOverhead  = 48
)

func (h *history) depth() int { return len(h.blocks) }

// back returns the block n before the next.
func (h *history) back(n int) []byte { return (*h.blocks[n-1])[:h.size] }

// footprint is the memory that the series takes at the given depth.
func (h *history) footprint(depth int) int {
	_, capacity := sizeClass(h.size)
	return seriesOverhead + depth*(capacity+blockOverhead)
}

// add makes data the newest of keep blocks; keep is at most depth()+1.
func (h *history) add(data []byte, keep int) {
	h.trim(keep)
	var b *[]byte
	if len(h.blocks) == keep {
		b, h.blocks = h.blocks[keep-1], h.blocks[:keep-1]
	} else {
		b = newBuffer(h.size)
	}
	copy(*b, data)
	h.blocks = slices.Insert(h.blocks, 0, b)
	h.joined++
}

func (h *history) trim(keep int) {
	if keep >= len(h.blocks) {
		return
	}
	class, _ := sizeClass(h.size)
	for _, b := range h.blocks[keep:] {
		spareBuffers[class].Put(b)
	}
	h.blocks = slices.Delete(h.blocks, keep, len(h.blocks))
}

// spareBuffers recycles blocks by size class, since message sizes drift as particles migrate.
var spareBuffers [4*8 + 1]sync.Pool

// sizeClass rounds a block's size up to one of four steps in each doubling.
func sizeClass(size int) (class, capacity int) {
	shift := bits.Len(uint(size-1)) - 3
	steps := (size-1)>>shift + 1
	return 4*(shift-5) + steps - 8, steps << shift
}

func newBuffer(size int) *[]byte {
	class, capacity := sizeClass(size)
	if b, ok := spareBuffers[class].Get().(*[]byte); ok {
		return b
	}
	return new(make([]byte, capacity))
}

// retire keeps a few dropped records for reuse, so that series come and go without allocating.
func retire[T any](spare *[]*T, v *T) {
	if len(*spare) < 8*maxDrops {
		*spare = append(*spare, v)
	}
}

// reuse returns a retired record, or a new one.
func reuse[T any](spare *[]*T) *T {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	v := (*spare)[last]
	*spare = slices.Delete(*spare, last, last+1)
	return v
}
