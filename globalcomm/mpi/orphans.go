package mpi

import (
	"slices"
	"sync"
	"sync/atomic"
)

// orphans are active tasks that the program has no request for.
type orphans struct {
	count atomic.Int32

	mu sync.Mutex
	// An urgent one has data to unpack, which must be in place before the program can hear of it some other way.
	urgent []*task
	heard  uint64 // the rings of the bell when those were last polled
	// The others only hold memory. All of them are polled only once their number has doubled.
	others   []*task
	survived int
}

// abandon releases t once it is complete.
func (l *Layer) abandon(t *task) {
	if !t.active() || t.poll() {
		t.release()
		return
	}
	o := &l.orphans
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.count.Add(1); t.urgent() {
		l.shared.Busy.Add(1)
		o.urgent = append(o.urgent, t)
		l.site.Bell().Ring()
	} else {
		o.others = append(o.others, t)
	}
}

func (t *task) urgent() bool { return t.needy || t.out != nil && t.out.staged }

func (l *Layer) reap() {
	if l.orphans.count.Load() == 0 {
		return
	}
	for _, t := range l.orphans.takeComplete(l.site.Bell().Rings()) {
		if l.orphans.count.Add(-1); t.urgent() {
			l.shared.Busy.Add(-1)
		}
		t.release()
	}
}

func (o *orphans) takeComplete(rings uint64) (complete []*task) {
	take := func(t *task) bool {
		if t.poll() {
			complete = append(complete, t)
		}
		return t.complete
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if rings != o.heard {
		o.heard, o.urgent = rings, slices.DeleteFunc(o.urgent, take)
	}
	for len(o.others) > 0 && take(o.others[0]) {
		o.others = o.others[1:]
	}
	if o.survived = min(o.survived, len(o.others)); len(o.others) > 2*o.survived {
		o.others = slices.DeleteFunc(o.others, take)
		o.survived = len(o.others)
	}
	return complete
}
