package native

// The sends, by mode.
var (
	Isend  = Send(use("MPI_Isend"))
	Issend = Send(use("MPI_Issend"))
	Ibsend = Send(use("MPI_Ibsend"))
)

var (
	irecv     = use("MPI_Irecv")
	recvInit  = use("MPI_Recv_init")
	sendrecv  = use("MPI_Sendrecv")
	iprobe    = use("MPI_Iprobe")
	improbe   = use("MPI_Improbe")
	mprobe    = use("MPI_Mprobe")
	mrecv     = use("MPI_Mrecv")
	ibcast    = use("MPI_Ibcast")
	allgather = use("MPI_Allgather")
	start     = use("MPI_Start")
	cancel    = use("MPI_Cancel")
	wait      = use("MPI_Wait")
	test      = use("MPI_Test")
	testAll   = use("MPI_Testall")
	testAny   = use("MPI_Testany")
	testSome  = use("MPI_Testsome")
	getStatus = use("MPI_Request_get_status")
)

// A Send is a mode of sending.
type Send function

// Start starts a send.
func (s Send) Start(d Data, dest, tag int, c Comm) (Request, error) {
	return askHandle[Request](function(s), int(d.At), d.intCount(), int(d.Type), dest, tag, int(c))
}

// Irecv starts a receive.
func (c Comm) Irecv(d Data, source, tag int) (Request, error) {
	return askHandle[Request](irecv, int(d.At), d.intCount(), int(d.Type), source, tag, int(c))
}

// IdleRequest returns a request of its own that is never active, and that every test therefore passes over.
func (c Comm) IdleRequest() Request {
	return Must(askHandle[Request](recvInit, 0, 0, int(MPI.Byte), 0, 0, int(c)))
}

// Copy converts between datatypes, on a communicator of this process alone. Unlike MPI_Pack
// and MPI_Unpack it takes MPI_BOTTOM, a short message and over 2 GiB under every vendor.
func (c Comm) Copy(to, from Data, tag int) error {
	return sendrecv.call(int(from.At), from.intCount(), int(from.Type), 0, tag,
		int(to.At), to.intCount(), int(to.Type), 0, tag, int(c), int(MPI.StatusIgnore))
}

// Iprobe looks for a message. If claim is not 0, it takes the message out of matching and puts it there.
func (c Comm) Iprobe(source, tag int, claim Handles[Message], status Status) (bool, error) {
	f := newFrame()
	defer f.done()
	var code int
	if claim == 0 {
		code = f.call(iprobe, source, tag, int(c), int(f.result(0)), int(status))
	} else {
		code = f.call(improbe, source, tag, int(c), int(f.result(0)), int(claim), int(status))
	}
	return Ints(f.result(0)).Get() != 0, Check(code)
}

// EmptyMessage returns a message of its own, on a communicator of this process alone.
// Its send must be kept until it is discarded, or MPICH 4.0 crashes.
func (c Comm) EmptyMessage(tag int) (m Message, send Request) {
	send = Must(Isend.Start(Data{Type: MPI.Byte}, 0, tag, c))
	f := newFrame()
	defer f.done()
	Sure(Check(f.call(mprobe, 0, tag, int(c), int(f.result(0)), int(MPI.StatusIgnore))))
	return Handles[Message](f.result(0)).Get(), send
}

// Discard receives an empty message.
func (m Message) Discard(send Request) {
	f := newFrame()
	defer f.done()
	Handles[Message](f.result(0)).Set(m)
	Sure(Check(f.call(mrecv, 0, 0, int(MPI.Byte), int(f.result(0)), int(MPI.StatusIgnore))))
	Sure(send.Wait(MPI.StatusIgnore))
}

// Ibcast starts a broadcast.
func (c Comm) Ibcast(d Data, root int) (Request, error) {
	return askHandle[Request](ibcast, int(d.At), d.intCount(), int(d.Type), root, int(c))
}

// Allgather returns every rank's value.
func (c Comm) Allgather(value int) []int {
	values := NewInts(make([]int, c.Size()))
	defer values.Free()
	values.At(c.Rank()).Set(value)
	Sure(allgather.call(int(MPI.InPlace), 0, int(MPI.Int), int(values), 1, int(MPI.Int), int(c)))
	return values.Read(c.Size())
}

// Start starts a persistent request.
func Start(request Handles[Request]) error { return start.call(int(request)) }

// Cancel marks a request for cancelling.
func (r Request) Cancel() error {
	_, err := change(cancel, r)
	return err
}

// Wait completes a request.
func (r Request) Wait(status Status) error {
	_, err := change(wait, r, int(status))
	return err
}

// Test completes a request if it can. Of a send's or a collective's receipt, only Cancelled means anything.
func (r Request) Test() (receipt Receipt, done bool, err error) {
	f := newFrame()
	defer f.done()
	f.status = [len(f.status)]int64{}
	Handles[Request](f.result(0)).Set(r)
	status := Status(addressOf(&f.status))
	err = Check(f.call(test, int(f.result(0)), int(f.result(1)), int(status)))
	if done = err != nil || Ints(f.result(1)).Get() != 0; done {
		receipt = status.Get()
	}
	return receipt, done, err
}

// Peek reports whether a request is complete, and leaves it as it is.
func (r Request) Peek(status Status) (bool, error) {
	f := newFrame()
	defer f.done()
	err := Check(f.call(getStatus, int(r), int(f.result(0)), int(status)))
	return Ints(f.result(0)).Get() != 0, err
}

// TestAll completes all the requests or none.
func TestAll(count int, requests Handles[Request], statuses Status) (bool, error) {
	f := newFrame()
	defer f.done()
	err := Check(f.call(testAll, count, int(requests), int(f.result(0)), int(statuses)))
	return Ints(f.result(0)).Get() != 0, err
}

// TestAny completes one of the requests. The index is Undefined if it has not, and then done says that none is active.
func TestAny(count int, requests Handles[Request], status Status) (index int, done bool, err error) {
	f := newFrame()
	defer f.done()
	Ints(f.result(0)).Set(MPI.Undefined)
	err = Check(f.call(testAny, count, int(requests), int(f.result(0)), int(f.result(1)), int(status)))
	return Ints(f.result(0)).Get(), Ints(f.result(1)).Get() != 0, err
}

// TestSome completes those of the requests that it can, and returns how many, or Undefined if none is active.
func TestSome(count int, requests Handles[Request], indices Ints, statuses Status) (int, error) {
	f := newFrame()
	defer f.done()
	Ints(f.result(0)).Set(0)
	err := Check(f.call(testSome, count, int(requests), int(f.result(0)), int(indices), int(statuses)))
	return Ints(f.result(0)).Get(), err
}
