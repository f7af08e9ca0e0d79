package relay

import (
	"bufio"
	"context"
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

// LaneStats is what a lane's own congestion control knows. A stream gives at most its MinRTT.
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
	carrier Carrier
	dialled bool          // by this end
	rtt     time.Duration // when it opened

	dropped <-chan struct{}
	drop    func()      // has it closed, without waiting for that
	heard   atomic.Bool // a frame, since watch last looked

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

// newLane returns a lane that is dropped when ctx ends, if not before.
func newLane(ctx context.Context, l Lane) *lane {
	ctx, cancel := context.WithCancel(ctx)
	// A small buffer: a piece of any size is then read straight into its own.
	return &lane{Lane: l, in: bufio.NewReaderSize(l, 256), rtt: l.Stats().MinRTT, dropped: ctx.Done(), drop: cancel, kick: make(chan struct{}, 1)}
}

// currentWindow returns the bytes that the lane may have in flight. A stream
// keeps that to itself, so only the pacer limits it.
func (l *lane) currentWindow() int {
	if l.carrier != QUIC {
		return maxSpanBytes
	}
	return l.Stats().Window
}

// watch returns when the lane is dropped or has fallen silent. QUIC sees to the
// latter itself, but TCP's keep-alives end at the first proxy, forwarder or ssh.
func (l *lane) watch() {
	var ticks <-chan time.Time
	if l.carrier != QUIC {
		ticks = time.Tick(KeepAlive)
	}
	for silent := time.Duration(0); silent < l.carrier.silence(); {
		select {
		case <-l.dropped:
			return
		case <-ticks:
			l.send(newFrame(frameAlive, nil))
			if silent += KeepAlive; l.heard.Swap(false) {
				silent = 0
			}
		}
	}
}

// send queues a frame, and releases it once it is written.
func (l *lane) send(frame *buffer) {
	l.mu.Lock()
	l.queued = append(l.queued, frame)
	l.writing.Store(true)
	l.mu.Unlock()
	signal(l.kick)
}

// writeLoop writes what is queued until a write fails or the lane is dropped.
// It calls idle whenever it has caught up.
func (l *lane) writeLoop(idle func()) {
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
		case <-l.dropped:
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
