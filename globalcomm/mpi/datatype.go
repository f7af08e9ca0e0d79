package mpi

import (
	"cmp"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A datatype is what must be known of one to move its data, which crosses the wide area packed.
type datatype struct {
	handle       native.Datatype
	size, extent int
	lower, reach int  // where an element's data starts, and how far it extends from there
	unit         int  // the size of the basic type that it is made of, or 1 if there are several
	dense        bool // elements lie in memory as they are when packed
	derived      bool
	unfit        error // why it cannot cross
}

// A typeCache keeps each type that has crossed, until the program frees it.
type typeCache struct {
	differences map[native.Datatype]error // between the sites

	mu    sync.RWMutex
	known map[native.Datatype]*datatype
}

func (c *typeCache) describe(handle native.Datatype) *datatype {
	c.mu.RLock()
	t := c.known[handle]
	c.mu.RUnlock()
	if t != nil {
		return t
	}
	if handle == mpi.DatatypeNull {
		reject(mpi.ErrType, "the datatype is null")
	}
	t = c.inspect(handle)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[native.Datatype]*datatype{}
	}
	c.known[handle] = t
	return t
}

func (c *typeCache) forget(handle native.Datatype) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.known, handle)
}

func (c *typeCache) inspect(handle native.Datatype) *datatype {
	size, err := handle.Size()
	raise(err)
	combiner, parts := handle.Parts()
	t := &datatype{handle: handle, size: size, extent: handle.Extent(), derived: native.Derived(combiner), unfit: c.differences[handle]}
	t.lower, t.reach = handle.TrueExtent()
	// Other constructors can leave no gap and still change the order.
	t.dense = t.size == t.extent && (!t.derived || combiner == mpi.Contiguous || combiner == mpi.Dup)
	if !t.derived {
		t.unit = size
	}
	for _, handle := range parts {
		part := c.inspect(handle)
		if t.dense, t.unfit = t.dense && part.dense, cmp.Or(t.unfit, part.unfit); part.size > 0 {
			t.unit = commonUnit(t.unit, part.unit)
		}
		if part.derived {
			native.Sure(handle.Free())
		}
	}
	t.unit = max(t.unit, 1)
	return t
}

// commonUnit takes 0 for a unit that is not yet known.
func commonUnit(a, b int) int {
	if a == 0 || a == b {
		return b
	}
	return 1
}
