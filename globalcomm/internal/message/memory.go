package message

import (
	"math/bits"
	"sync"
)

// A Pool recycles values of one type. The zero Pool is ready.
type Pool[T any] struct{ spare sync.Pool }

// Get returns a zero T.
func (p *Pool[T]) Get() *T {
	if v, ok := p.spare.Get().(*T); ok {
		return v
	}
	return new(T)
}

// Put takes v, which nothing may refer to any more.
func (p *Pool[T]) Put(v *T) {
	var zero T
	*v = zero
	p.spare.Put(v)
}

// Blocks come in powers of two. Larger ones than these are left to the collector.
const (
	smallestBlockBits = 6
	largestBlockBits  = 24
)

var spareBlocks [largestBlockBits + 1]sync.Pool

// A Block is recycled memory, aligned for any element type.
type Block struct {
	Data []byte
	Next *Block // for the holder, to keep a list

	// Free, if set, gives back memory that is not Go's.
	Free func(data []byte)
}

func blockClass(size int) int { return max(bits.Len(uint(max(size, 1)-1)), smallestBlockBits) }

// NewBlock returns size bytes of arbitrary content.
func NewBlock(size int) *Block {
	class := blockClass(size)
	if class > largestBlockBits {
		return &Block{Data: make([]byte, size)}
	}
	if b, ok := spareBlocks[class].Get().(*Block); ok {
		b.Data = b.Data[:size]
		return b
	}
	return &Block{Data: make([]byte, size, 1<<class)}
}

// CopyBlock returns a block that holds a copy of data.
func CopyBlock(data []byte) *Block {
	b := NewBlock(len(data))
	copy(b.Data, data)
	return b
}

// Release recycles b, which may be nil, and the blocks that follow it.
func (b *Block) Release() {
	for b != nil {
		next := b.Next
		b.Next = nil
		if b.Free != nil {
			b.Free(b.Data)
		} else if class := blockClass(cap(b.Data)); class <= largestBlockBits {
			spareBlocks[class].Put(b)
		}
		b = next
	}
}
