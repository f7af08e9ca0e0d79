package relay

import (
	"bufio"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A Lane is an authenticated, reliable byte stream to the other end of a link.
// Close must unblock Read and Write.
type Lane interface {
	io.ReadWriteCloser
	Stats() LaneStats
}

// LaneStats is what a lane's own congestion control knows.
type LaneStats struct {
	Window    int           // bytes that may be in flight
	MinRTT    time.Duration // the shortest round trip seen
	LostBytes int64         // so far
}

// A lane is a Lane in service.
type lane struct {
	Lane
	in      *bufio.Reader
	express bool

	mu      sync.Mutex
	queued  []*buffer
	writing atomic.Bool // bytes are queued or being written
	kick    chan struct{}

	// Touched by the link's sender alone.
	unacked    int           // bytes of pieces
	window     int           // as of the last ack
	ackedAt    time.Duration // when that was
	budget     float64       // bytes that its own pacing lets out now
	refilledAt time.Duration
	restUntil  time.Duration // it gets no bulk before this
	lostBytes  int64
}

func newLane(l Lane) *lane {
	// A small buffer: a piece of any size is then read straight into its own.
	return &lane{Lane: l, in: bufio.NewReaderSize(l, 256), kick: make(chan struct{}, 1)}
}

// send queues a frame, and releases it once it is written.
func (l *lane) send(frame *buffer) {
	l.mu.Lock()
	l.queued = append(l.queued, frame)
	l.writing.Store(true)
	l.mu.Unlock()
	signal(l.kick)
}

// writeLoop writes what is queued until a write fails or stop is closed.
// It calls idle whenever it has caught up.
func (l *lane) writeLoop(stop <-chan struct{}, idle func()) {
	var batch []*buffer
	for {
		l.mu.Lock()
		batch, l.queued = l.queued, batch[:0]
		l.writing.Store(len(batch) > 0)
		l.mu.Unlock()
		for _, frame := range batch {
			if _, err := l.Write(frame.bytes); err != nil {
				return
			}
			frame.release()
		}
		if len(batch) > 0 {
			continue
		}
		idle()
		select {
		case <-l.kick:
		case <-stop:
			return
		}
	}
}

// signal wakes whoever waits on c, which has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// discard reads until the lane breaks.
func (l *lane) discard() { _, _ = io.Copy(io.Discard, l.in) }
