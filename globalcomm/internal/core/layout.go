package core

import (
	"math"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// A region is a range of bytes.
type region struct{ from, to int }

func (r region) of(data []byte) []byte { return data[r.from:r.to] }
func (r region) size() int             { return r.to - r.from }

// within returns r as seen from the start of outer.
func (r region) within(outer region) region { return region{r.from - outer.from, r.to - outer.from} }

// A layout divides a buffer into one block for each rank, in order and with no gaps.
type layout struct {
	each   int   // bytes in a block, if they are equal
	starts []int // otherwise where each begins, and then the end
}

func (l layout) start(rank int) int {
	if l.starts == nil {
		return rank * l.each
	}
	return l.starts[rank]
}

func (l layout) block(rank int) region { return region{l.start(rank), l.start(rank + 1)} }

// run returns the blocks of consecutive ranks.
func (l layout) run(t team) region { return region{l.start(t.head()), l.start(t.last() + 1)} }

// equalBlocks lays out whole, named name, as a block like one for each rank.
func (c *Comm) equalBlocks(name string, whole, one Buffer) (layout, error) {
	if len(whole.Bytes) != c.Size()*len(one.Bytes) {
		return layout{}, Invalid("%s has %d elements, but %d for each of %d ranks make %d",
			name, whole.Len(), one.Len(), c.Size(), c.Size()*one.Len())
	}
	return layout{each: len(one.Bytes)}, nil
}

// countedBlocks lays out whole, named name, by a count of elements for each rank.
func (c *Comm) countedBlocks(name string, whole Buffer, counts []int) (layout, error) {
	if len(counts) != c.Size() {
		return layout{}, Invalid("%s has %d counts for %d ranks", name, len(counts), c.Size())
	}
	starts := make([]int, len(counts)+1)
	for rank, count := range counts {
		if count < 0 || count > (math.MaxInt-starts[rank])/whole.Elem {
			return layout{}, Invalid("%s has a count of %d for rank %d", name, count, rank)
		}
		starts[rank+1] = starts[rank] + count*whole.Elem
	}
	if end := starts[len(counts)]; end != len(whole.Bytes) {
		return layout{}, Invalid("%s has %d elements, but its counts add up to %d", name, whole.Len(), end/whole.Elem)
	}
	return layout{starts: starts}, nil
}

// ownBlock is countedBlocks, and checks that own, named ownName, is as long as this rank's block.
func (c *Comm) ownBlock(name string, whole Buffer, counts []int, ownName string, own Buffer) (layout, error) {
	l, err := c.countedBlocks(name, whole, counts)
	if err == nil && own.Len() != counts[c.me] {
		err = Invalid("%s has %d elements, but this rank's count is %d", ownName, own.Len(), counts[c.me])
	}
	return l, err
}

// maxSegments keeps the messages between two ranks within the slots that a tag holds.
const maxSegments = 256

// segments cuts a buffer into pieces that move through a collective one behind
// the other, so that work within a site overlaps the crossing. There is at least one.
type segments struct{ count, size, total int }

func segmentsOf(b Buffer) segments {
	total := len(b.Bytes)
	size := wire.MaxChunk * max(1, ceilDiv(total, wire.MaxChunk*maxSegments))
	size = max(size/b.Elem, ceilDiv(b.Len(), maxSegments), 1) * b.Elem
	return segments{count: max(1, ceilDiv(total, size)), size: min(size, total), total: total}
}

func (s segments) region(i int) region { return region{i * s.size, min((i+1)*s.size, s.total)} }

// worthRouting reports whether to look for a better route than the direct one.
func (s segments) worthRouting() bool { return s.total > wire.MaxSmall }

// meanSize is what a plan takes every segment for.
func (s segments) meanSize() int { return s.total / s.count }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
