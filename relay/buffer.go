package relay

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// A buffer is pooled memory. Each of its owners releases it once.
type buffer struct {
	bytes  []byte
	others atomic.Int32 // owners besides the first
}

const minBufferBits = 7

// bufferPools holds a pool for each power of two from 128 bytes to 128 KiB.
var bufferPools [11]sync.Pool

func bufferClass(size int) int { return bits.Len(uint(max(size, 1)-1) >> minBufferBits) }

// newBuffer returns an empty buffer with room for at least size bytes.
func newBuffer(size int) *buffer {
	class := bufferClass(size)
	if b, ok := bufferPools[class].Get().(*buffer); ok {
		return b
	}
	return &buffer{bytes: make([]byte, 0, 1<<(class+minBufferBits))}
}

func copyToBuffer(data []byte) *buffer { return newBuffer(len(data)).append(data) }

// grow makes room for n more bytes, in b or in a larger buffer that takes its place.
func (b *buffer) grow(n int) *buffer {
	if len(b.bytes)+n <= cap(b.bytes) {
		return b
	}
	grown := newBuffer(len(b.bytes) + n).append(b.bytes)
	b.release()
	return grown
}

func (b *buffer) append(data []byte) *buffer {
	b = b.grow(len(data))
	b.bytes = append(b.bytes, data...)
	return b
}

// share returns b for one more owner. None of them may change it.
func (b *buffer) share() *buffer {
	b.others.Add(1)
	return b
}

func (b *buffer) release() {
	if b.others.Load() > 0 && b.others.Add(-1) >= 0 {
		return
	}
	b.others.Store(0)
	b.bytes = b.bytes[:0]
	bufferPools[bufferClass(cap(b.bytes))].Put(b)
}

// A deque is a first-in, first-out queue that allocates only to grow.
type deque[T any] struct {
	ring       []T // its length is a power of two
	head, size int
}

// at returns the i-th oldest element. The pointer is good until the next push.
func (d *deque[T]) at(i int) *T { return &d.ring[(d.head+i)&(len(d.ring)-1)] }

func (d *deque[T]) push(v T) {
	if d.size == len(d.ring) {
		grown := make([]T, max(2*d.size, 4))
		n := copy(grown, d.ring[d.head:])
		copy(grown[n:], d.ring[:d.head])
		d.ring, d.head = grown, 0
	}
	d.size++
	*d.at(d.size - 1) = v
}

func (d *deque[T]) pop() T {
	var zero T
	v := *d.at(0)
	*d.at(0) = zero
	d.head = (d.head + 1) & (len(d.ring) - 1)
	d.size--
	return v
}
