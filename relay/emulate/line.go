package emulate

import (
	"container/heap"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// maxHeld bounds a line that nobody reads, as a socket's buffer would. It is
	// above what 10 Gbit/s puts in flight in 200 ms.
	maxHeld = 1 << 18
	// minBuffer lets any packet's buffer be reused for any other of ordinary size.
	minBuffer = 1500
)

// A line holds packets until they are due. Any number of goroutines may put; one at a time may take.
type line struct {
	alarm alarm
	// tick is the least time between two alarms for packets, so that a fast
	// link costs one wake-up for a burst rather than one for each packet.
	tick time.Duration

	mu       sync.Mutex
	held     packetHeap
	spare    []*packet
	count    uint64
	deadline time.Time // of take; zero is none
	closed   bool
	sleeping bool      // take is waiting for the alarm,
	wakeAt   time.Time // which is set for this time; zero is never
	lastWake time.Time
}

type packet struct {
	due   time.Time
	order uint64       // breaks ties
	peer  *net.UDPAddr // the other end
	data  []byte
}

// put adds a copy of data.
func (l *line) put(data []byte, peer *net.UDPAddr, due time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || len(l.held) >= maxHeld {
		return
	}
	var p *packet
	if last := len(l.spare) - 1; last >= 0 {
		p, l.spare = l.spare[last], l.spare[:last]
	} else {
		p = &packet{data: make([]byte, 0, minBuffer)}
	}
	l.count++
	*p = packet{due: due, order: l.count, peer: peer, data: append(p.data[:0], data...)}
	heap.Push(&l.held, p)
	l.advanceAlarm()
}

// take waits until a packet is due and copies it to buf. It fails once the
// deadline has passed, or the line is closed and empty.
func (l *line) take(buf []byte) (int, *net.UDPAddr, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		now := time.Now()
		switch {
		case l.closed && len(l.held) == 0:
			return 0, nil, net.ErrClosed
		case !l.deadline.IsZero() && !l.deadline.After(now):
			return 0, nil, os.ErrDeadlineExceeded
		case len(l.held) > 0 && !l.held[0].due.After(now):
			p := heap.Pop(&l.held).(*packet)
			l.spare = append(l.spare, p)
			return copy(buf, p.data), p.peer, nil
		}
		l.sleep()
	}
}

func (l *line) sleep() {
	l.sleeping, l.wakeAt = true, l.nextEvent()
	l.alarm.set(l.wakeAt)
	l.mu.Unlock()
	l.alarm.wait()
	l.mu.Lock()
	l.sleeping, l.lastWake = false, time.Now()
}

// nextEvent is when take must next look, or zero if only a change can give it cause.
func (l *line) nextEvent() time.Time {
	if len(l.held) == 0 {
		if l.closed {
			return time.Now()
		}
		return l.deadline
	}
	next := l.held[0].due
	if rested := l.lastWake.Add(l.tick); next.Before(rested) {
		next = rested
	}
	if !l.deadline.IsZero() && l.deadline.Before(next) {
		return l.deadline
	}
	return next
}

// advanceAlarm wakes a sleeping take sooner, if a change calls for that.
func (l *line) advanceAlarm() {
	if !l.sleeping {
		return
	}
	if next := l.nextEvent(); !next.IsZero() && (l.wakeAt.IsZero() || next.Before(l.wakeAt)) {
		l.wakeAt = next
		l.alarm.set(next)
	}
}

func (l *line) setDeadline(t time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deadline = t
	l.advanceAlarm()
}

// close refuses further packets. Those held can still be taken if keep is set.
func (l *line) close(keep bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if !keep {
		l.held, l.spare = nil, nil
	}
	l.advanceAlarm()
}

// packetHeap is a [heap.Interface] with the first packet due on top.
type packetHeap []*packet

func (h packetHeap) Len() int      { return len(h) }
func (h packetHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *packetHeap) Push(p any)   { *h = append(*h, p.(*packet)) }

func (h packetHeap) Less(i, j int) bool {
	if c := h[i].due.Compare(h[j].due); c != 0 {
		return c < 0
	}
	return h[i].order < h[j].order
}

func (h *packetHeap) Pop() any {
	last := len(*h) - 1
	p := (*h)[last]
	*h = (*h)[:last]
	return p
}
