package native

var (
	statusSetElements  = use("MPI_Status_set_elements_x")
	statusSetCancelled = use("MPI_Status_set_cancelled")
	getElements        = use("MPI_Get_elements_x")
	testCancelled      = use("MPI_Test_cancelled")
)

// A Status is a pointer to statuses, or says that they are ignored.
type Status Address

// NewStatus returns space for some statuses, for the caller to Free.
func NewStatus(count int) Status { return Status(Allocate(count * MPI.StatusSize)) }

// Free gives back what NewStatus returned.
func (s Status) Free() { Address(s).Free() }

// Ignored reports whether s points nowhere.
func (s Status) Ignored() bool { return s == MPI.StatusIgnore || s == MPI.StatusesIgnore }

// At returns the i-th.
func (s Status) At(i int) Status {
	if s.Ignored() {
		return MPI.StatusIgnore
	}
	return s + Status(i*MPI.StatusSize)
}

// A Receipt is the content of a status.
type Receipt struct {
	Source, Tag, Bytes int
	Cancelled          bool
}

// NoReceipt is MPI's empty status.
func NoReceipt() Receipt { return Receipt{Source: MPI.AnySource, Tag: MPI.AnyTag} }

// Get reads a status that is not ignored.
func (s Status) Get() Receipt {
	f := newFrame()
	defer f.done()
	Sure(f.ask(getElements, []int{int(s), int(MPI.Byte)}))
	return Receipt{
		Source: (Ints(s) + Ints(MPI.SourceOffset)).Get(), Tag: (Ints(s) + Ints(MPI.TagOffset)).Get(),
		Bytes: int(f.results[0]), Cancelled: Must(askInt(testCancelled, int(s))) != 0,
	}
}

// Set fills in all but the error.
func (s Status) Set(r Receipt) {
	if s.Ignored() {
		return
	}
	(Ints(s) + Ints(MPI.SourceOffset)).Set(r.Source)
	(Ints(s) + Ints(MPI.TagOffset)).Set(r.Tag)
	Sure(statusSetElements.call(int(s), int(MPI.Byte), r.Bytes))
	Sure(statusSetCancelled.call(int(s), flag(r.Cancelled)))
}

// Code reads the error.
func (s Status) Code() Code { return Code((Ints(s) + Ints(MPI.ErrorOffset)).Get()) }

// SetCode fills in the error.
func (s Status) SetCode(code Code) {
	if !s.Ignored() {
		(Ints(s) + Ints(MPI.ErrorOffset)).Set(int(code))
	}
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
