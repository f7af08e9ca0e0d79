package native

import (
	"bytes"
	"slices"
)

// The ways to duplicate a communicator.
var (
	Dup          = Duplication(use("MPI_Comm_dup"))
	DupWithInfo  = Duplication(use("MPI_Comm_dup_with_info"))
	Idup         = Duplication(use("MPI_Comm_idup"))
	IdupWithInfo = Duplication(use("MPI_Comm_idup_with_info"))
)

var (
	commRank        = use("MPI_Comm_rank")
	commSize        = use("MPI_Comm_size")
	commGroup       = use("MPI_Comm_group")
	commGetAttr     = use("MPI_Comm_get_attr")
	commCreateGroup = use("MPI_Comm_create_group")
	commSplit       = use("MPI_Comm_split")
	commSplitType   = use("MPI_Comm_split_type")
	commFree        = use("MPI_Comm_free")
	intercommCreate = use("MPI_Intercomm_create")
	cartCreate      = use("MPI_Cart_create")
	graphCreate     = use("MPI_Graph_create")
	getErrhandler   = use("MPI_Comm_get_errhandler")
	setErrhandler   = use("MPI_Comm_set_errhandler")
	errhandlerFree  = use("MPI_Errhandler_free")
	groupSize       = use("MPI_Group_size")
	groupIncl       = use("MPI_Group_incl")
	groupTranslate  = use("MPI_Group_translate_ranks")
	groupFree       = use("MPI_Group_free")
	infoGet         = use("MPI_Info_get")
	processorName   = use("MPI_Get_processor_name")
	winAllocate     = use("MPI_Win_allocate_shared")
	winQuery        = use("MPI_Win_shared_query")
	winFree         = use("MPI_Win_free")
)

// A Duplication is a function that copies a communicator, with its attributes.
type Duplication function

// Call puts the copy in twin. The request is null unless d is nonblocking. info counts only where d takes one.
func (d Duplication) Call(c Comm, info Info, twin Handles[Comm]) (Request, error) {
	args := []int{int(c), int(twin)}
	if d == DupWithInfo || d == IdupWithInfo {
		args = []int{int(c), int(info), int(twin)}
	}
	if d == Idup || d == IdupWithInfo {
		return askHandle[Request](function(d), args...)
	}
	return MPI.RequestNull, function(d).call(args...)
}

// Private returns a copy of c whose errors are returned.
func (c Comm) Private() Comm {
	twin := Must(askHandle[Comm](function(Dup), int(c)))
	Sure(setErrhandler.call(int(twin), int(MPI.ErrorsReturn)))
	return twin
}

// Rank returns the process's rank at the site.
func (c Comm) Rank() int { return Must(askInt(commRank, int(c))) }

// Size returns the ranks at the site.
func (c Comm) Size() int { return Must(askInt(commSize, int(c))) }

// Group returns the local group, for the caller to Free.
func (c Comm) Group() Group { return Must(askHandle[Group](commGroup, int(c))) }

// Attribute returns a predefined attribute, or 0 if it is not set.
func (c Comm) Attribute(key int) int {
	f := newFrame()
	defer f.done()
	Sure(Check(f.call(commGetAttr, int(c), key, int(f.result(0)), int(f.result(1)))))
	if Ints(f.result(1)).Get() == 0 {
		return 0
	}
	return Ints(f.results[0]).Get()
}

// CreateGroup is a collective of g's processes alone.
func (c Comm) CreateGroup(g Group, tag int) (Comm, error) {
	c.Group().Free() // MPICH 4.0 crashes unless it has been asked for this
	return askHandle[Comm](commCreateGroup, int(c), int(g), tag)
}

// Split divides c by color.
func (c Comm) Split(color, key int) (Comm, error) {
	return askHandle[Comm](commSplit, int(c), color, key)
}

// SplitType divides c by hardware.
func (c Comm) SplitType(kind, key int, info Info) (Comm, error) {
	return askHandle[Comm](commSplitType, int(c), kind, key, int(info))
}

// Bridge joins c to the group whose first rank is remoteLeader in peer.
func (c Comm) Bridge(peer Comm, remoteLeader, tag int) (Comm, error) {
	return askHandle[Comm](intercommCreate, int(c), 0, int(peer), remoteLeader, tag)
}

// Cart returns a copy of c with a Cartesian topology.
func (c Comm) Cart(dims []int, periodic []bool) (Comm, error) {
	extents, periods := NewInts(dims), NewInts(dims)
	defer extents.Free()
	defer periods.Free()
	for d, wraps := range periodic {
		periods.At(d).SetFlag(wraps)
	}
	return askHandle[Comm](cartCreate, int(c), len(dims), int(extents), int(periods), 0)
}

// Graph returns a copy of c with a graph topology.
func (c Comm) Graph(index, edges []int) (Comm, error) {
	ends, neighbours := NewInts(index), NewInts(edges)
	defer ends.Free()
	defer neighbours.Free()
	return askHandle[Comm](graphCreate, int(c), len(index), int(ends), int(neighbours), 0)
}

// Free frees c, and runs its attributes' callbacks.
func (c Comm) Free() error {
	_, err := change(commFree, c)
	return err
}

func (c Comm) withErrhandler(f func(Errhandler)) {
	handler := Must(askHandle[Errhandler](getErrhandler, int(c)))
	f(handler)
	Must(change(errhandlerFree, handler))
}

// ErrorsAreFatal reports whether c has the default error handler.
func (c Comm) ErrorsAreFatal() (fatal bool) {
	c.withErrhandler(func(h Errhandler) { fatal = h == MPI.ErrorsAreFatal })
	return fatal
}

// InheritErrhandler gives c the error handler of parent.
func (c Comm) InheritErrhandler(parent Comm) {
	parent.withErrhandler(func(h Errhandler) { Sure(setErrhandler.call(int(c), int(h))) })
}

// Size returns the number of processes.
func (g Group) Size() int { return Must(askInt(groupSize, int(g))) }

// Include returns the group of some of g's ranks, for the caller to Free.
func (g Group) Include(ranks []int) Group {
	list := NewInts(ranks)
	defer list.Free()
	return Must(askHandle[Group](groupIncl, int(g), len(ranks), int(list)))
}

// RanksIn returns the rank in other of each of g's processes, or Undefined.
func (g Group) RanksIn(other Group) []int {
	size := g.Size()
	if size == 0 {
		return nil
	}
	ranks := Ints(Allocate(2 * 4 * size))
	defer ranks.Free()
	for rank := range size {
		ranks.At(rank).Set(rank)
	}
	Sure(groupTranslate.call(int(g), size, int(ranks), int(other), int(ranks.At(size))))
	return ranks.At(size).Read(size)
}

// Free frees g.
func (g Group) Free() { Must(change(groupFree, g)) }

// Get returns the first bytes of a key's value, or "".
func (i Info) Get(key string) string {
	if i == MPI.InfoNull {
		return ""
	}
	const longest = 63
	space := Allocate(longest + 1 + len(key) + 1)
	defer space.Free()
	value, name := space.Bytes(longest+1), space+longest+1
	copy(name.Bytes(len(key)+1), key+"\x00")
	if Must(askInt(infoGet, int(i), int(name), longest, int(space))) == 0 {
		return ""
	}
	value, _, _ = bytes.Cut(value, []byte{0})
	return string(value)
}

// ProcessorName returns the vendor's name for this node.
func ProcessorName() string {
	text := Allocate(MPI.MaxProcessorName)
	defer text.Free()
	return string(text.Bytes(Must(askInt(processorName, int(text)))))
}

// Share is a collective of one node's processes. It returns the address of some shared bytes
// for each, and the collective that gives them back. Some settings of an MPI leave it with no shared memory.
func (c Comm) Share(size int) (segments []Address, release func(), ok bool) {
	f := newFrame()
	defer f.done()
	code := f.call(winAllocate, size, 1, int(MPI.InfoNull), int(c), int(f.result(0)), int(f.result(1)))
	if slices.ContainsFunc(c.Allgather(code), func(code int) bool { return code != 0 }) {
		return nil, nil, false
	}
	window := Handles[int](f.result(1)).Get()
	for rank := range c.Size() {
		Sure(Check(f.call(winQuery, window, rank, int(f.result(0)), int(f.result(1)), int(f.result(2)))))
		segments = append(segments, Address(f.results[2]))
	}
	return segments, func() { Must(change(winFree, window)) }, true
}
