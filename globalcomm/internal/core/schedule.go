package core

import (
	"fmt"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// A collective's tag is its number on the communicator, and above that a slot:
// the n-th message that one rank's schedule has for another is the n-th that
// the other's expects from it. Steps may then run in any order.
const (
	numberBits = 16
	stampMask  = 1<<20 - 1
)

// A schedule is one rank's part of a collective: a graph of steps, each of which
// starts when those before it have finished. It is built once and then launched.
type schedule struct {
	comm   *Comm
	call   string
	elem   int
	stamp  uint32
	reduce Reducer

	// For the record.
	relaysFar    bool // what is spread within the site has come from others
	nearUnderWay int

	steps   []step
	edges   []edge
	slots   map[int]slotCount // by peer
	scratch *message.Block

	number     uint16
	unfinished int
	request    *Request
}

type slotCount struct{ sends, recvs int32 }

// A stepID is an index into the steps, plus one. Zero stands for the launch.
type stepID int32

type stepKind uint8

const (
	sendStep stepKind = iota
	recvStep
	foldStep
	copyStep
	callStep
)

type step struct {
	kind                stepKind
	relayed             bool
	peer, slot          int32
	data, left, right   []byte
	call                func()
	awaited             int32 // earlier steps that have not finished
	firstEdge, lastEdge int32 // indices into the edges, plus one
}

// An edge leads to a step that waits. A step's edges form a list.
type edge struct {
	to   stepID
	next int32
}

// A value is data, and the step after which it is there.
type value struct {
	data  []byte
	ready stepID
}

func given(data []byte) value { return value{data: data} }

// part returns the bytes of v within r.
func (v value) part(r region) value { return value{r.of(v.data), v.ready} }

// A schedule with more peers is not recycled: every later user would pay for clearing its map.
const maxRecycledPeers = 64

var schedules = sync.Pool{New: func() any { return &schedule{slots: map[int]slotCount{}} }}

// newSchedule begins the schedule of a call. Every rank must give the same facts.
func (c *Comm) newSchedule(call string, elem int, facts ...int) *schedule {
	c.rank.Brake.Enter()
	s := schedules.Get().(*schedule)
	s.comm, s.call, s.elem, s.relaysFar = c, call, elem, len(c.group.sites) > 1
	for i := range len(call) {
		s.stamp = message.Mix(s.stamp, uint64(call[i]))
	}
	for _, fact := range facts {
		s.stamp = message.Mix(s.stamp, uint64(fact))
	}
	s.stamp &= stampMask
	return s
}

func (s *schedule) add(st step, after ...stepID) stepID {
	s.steps = append(s.steps, st)
	id := stepID(len(s.steps))
	for _, earlier := range after {
		if earlier == 0 {
			continue
		}
		s.step(id).awaited++
		s.edges = append(s.edges, edge{to: id})
		from, index := s.step(earlier), int32(len(s.edges))
		if from.firstEdge == 0 {
			from.firstEdge = index
		} else {
			s.edges[from.lastEdge-1].next = index
		}
		from.lastEdge = index
	}
	return id
}

func (s *schedule) step(id stepID) *step { return &s.steps[id-1] }

// space returns memory that lasts as long as the schedule.
func (s *schedule) space(size int) []byte {
	if size == 0 {
		return nil
	}
	b := s.comm.rank.process.near.NewBlock(size)
	b.Next, s.scratch = s.scratch, b
	return b.Data
}

// send sends v to a rank, which may be this one.
func (s *schedule) send(v value, to int) {
	count := s.slots[to]
	s.add(step{kind: sendStep, peer: int32(to), slot: count.sends, data: v.data}, v.ready)
	count.sends++
	s.slots[to] = count
}

// recv fills into from a rank.
func (s *schedule) recv(into []byte, from int, after ...stepID) value {
	count := s.slots[from]
	id := s.add(step{kind: recvStep, peer: int32(from), slot: count.recvs, data: into}, after...)
	count.recvs++
	s.slots[from] = count
	return value{into, id}
}

// fold combines two values into memory that may be that of either.
func (s *schedule) fold(into []byte, left, right value) value {
	return value{into, s.add(step{kind: foldStep, data: into, left: left.data, right: right.data}, left.ready, right.ready)}
}

func (s *schedule) copy(into []byte, v value) value {
	return value{into, s.add(step{kind: copyStep, data: into, left: v.data}, v.ready)}
}

// then calls f, if it is not nil, after some steps.
func (s *schedule) then(f func(), after ...stepID) stepID {
	return s.add(step{kind: callStep, call: f}, after...)
}

// apart returns input, or a copy of it if the collective will overwrite it as output.
func (s *schedule) apart(input, output []byte) value {
	if !overlap(input, output) {
		return given(input)
	}
	saved := s.space(len(input))
	copy(saved, input)
	return given(saved)
}

// launch starts the schedule, which then belongs to the rank.
func (s *schedule) launch() *Request {
	c, r := s.comm, s.comm.rank
	defer r.Brake.Leave()
	if err := c.checkLive(); err != nil {
		return c.Refused(s.call, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	q := &Request{comm: c, call: s.call}
	if _, taken := c.running[c.started]; taken {
		_ = r.process.Abort(fmt.Errorf("rank %d: %s: a collective that began %d calls ago on this communicator has not finished",
			r.global, s.call, 1<<numberBits))
	}
	if r.process.Err() != nil {
		return q // whoever waits for it gets the job's failure
	}
	if c.running == nil {
		c.running = map[uint16]struct{}{}
	}
	s.request, s.number = q, c.started
	c.running[s.number] = struct{}{}
	c.started++
	r.collectives.Add(1)

	// The launch counts as a step that all wait for, each in its turn. So the
	// first segment of the data goes as far as it can before the second starts.
	s.unfinished = len(s.steps) + 1
	for i := range s.steps {
		s.steps[i].awaited++
	}
	for i := range s.steps {
		s.release(stepID(i + 1))
	}
	s.countFinished()
	q.watch()
	return q
}

// release notes that one of the steps before id has finished.
func (s *schedule) release(id stepID) {
	st := s.step(id)
	if st.awaited--; st.awaited > 0 {
		return
	}
	switch st.kind {
	case sendStep, recvStep:
		s.transfer(id)
		return
	case foldStep:
		if len(st.data) > 0 {
			s.reduce(st.data, st.left, st.right)
		}
	case copyStep:
		copy(st.data, st.left)
	case callStep:
		if st.call != nil {
			st.call()
		}
	}
	s.finish(id)
}

func (s *schedule) transfer(id stepID) {
	st, c := s.step(id), s.comm
	q := requests.Get()
	q.comm, q.schedule, q.step = c, s, id
	t, peer := &q.transfer, c.group.globals[st.peer]
	t.Context, t.Tag, t.Data = c.context+1, st.slot<<numberBits|int32(s.number), st.data
	s.countUnderWay(st, +1)
	var unfinished bool
	if st.kind == sendStep {
		t.To, t.Mode, t.Stamp, t.Elem = peer, message.Frugal, s.stamp, elemHint(s.elem)
		t.Hint = message.Mix(message.Mix(s.stamp, t.Context), uint64(st.slot)<<48|uint64(len(st.data)))
		unfinished = c.rank.startSend(q)
	} else {
		t.Source = peer
		unfinished = c.rank.startRecv(q)
	}
	if !unfinished {
		s.transferred(q)
	}
}

// transferred acts on a finished send or receive.
func (s *schedule) transferred(q *Request) {
	id, t := q.step, &q.transfer
	s.countUnderWay(s.step(id), -1)
	if t.Stamp != s.stamp || t.Size != len(t.Data) {
		s.mismatch("ranks %d and %d of the communicator differ in the collective, its root or its counts (%d bytes expected, %d sent)",
			s.comm.me, s.step(id).peer, len(t.Data), t.Size)
	} else {
		s.finish(id)
	}
	requests.Put(q)
}

// mismatch keeps the schedule from ever finishing. Other ranks would wait for it for ever, so the job ends.
func (s *schedule) mismatch(format string, args ...any) {
	s.unfinished++
	r := s.comm.rank
	_ = r.process.Abort(fmt.Errorf("rank %d: %s: %w: %s", r.global, s.call, ErrMismatch, fmt.Sprintf(format, args...)))
}

func (s *schedule) finish(id stepID) {
	for e := s.step(id).firstEdge; e != 0; e = s.edges[e-1].next {
		s.release(s.edges[e-1].to)
	}
	s.countFinished()
}

func (s *schedule) countFinished() {
	if s.unfinished--; s.unfinished > 0 {
		return
	}
	delete(s.comm.running, s.number)
	s.comm.rank.collectives.Add(-1)
	s.request.Finished()

	s.scratch.Release()
	if len(s.slots) > maxRecycledPeers {
		return
	}
	clear(s.steps)
	clear(s.slots)
	*s = schedule{steps: s.steps[:0], edges: s.edges[:0], slots: s.slots}
	schedules.Put(s)
}
