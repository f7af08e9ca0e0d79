package relay

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// DefaultPatience outlasts a minute's outage and the redialling after it.
	DefaultPatience = 90 * time.Second

	helloTimeout = 10 * time.Second
	flushTimeout = 3 * time.Second // for queued records, when a link is closed
	byeTimeout   = time.Second     // for the other end to hang up
	maxByeLength = 1 << 10
)

// ErrRestarted ends a link whose other end has lost its state.
var ErrRestarted = errors.New("its gateway restarted")

// A RefusalError says that dialling again cannot help, as with a wrong key.
// It ends a link that has no lanes.
type RefusalError struct{ Reason string }

func (e *RefusalError) Error() string { return e.Reason }

func isRefusal(err error) bool {
	_, ok := errors.AsType[*RefusalError](err)
	return ok
}

// A ClosedError ends a link that the other end has closed.
type ClosedError struct{ Reason string }

func (e *ClosedError) Error() string { return "it closed the link: " + e.Reason }

// Config describes one end of a link.
type Config struct {
	// Dial opens a lane. It is nil if the other end cannot be dialled.
	Dial func(context.Context) (Lane, error)
	// Connected, if set, is called when the first lane opens, before any record arrives.
	Connected func()
	// DialFailed, if set, hears why a link without lanes could not open one.
	DialFailed func(error)

	// Patience is how long the link outlives its last lane; the default is DefaultPatience.
	// A link waits for its first lane for ever.
	Patience time.Duration
	// MaxRate caps the bytes a second that this end sends, if above zero.
	MaxRate       float64
	NoCompression bool
}

// A Link is one end of a link. Its methods may be called from any goroutine.
type Link struct {
	cfg      Config
	id       uint64
	born     time.Time
	inbox    inbox
	receiver *receiver

	// alive ends, with the cause, when the link is beyond use.
	alive context.Context
	fail  context.CancelCauseFunc
	// attached ends a little later, when the lanes are to be closed.
	attached context.Context
	detach   context.CancelFunc

	connected    sync.Once
	cannotDial   atomic.Bool   // so the other end must
	lanesChanged chan struct{} // wakes the dialler
	bulkWanted   atomic.Int64
	wantsLane    atomic.Bool // the sender waits for a lane to finish writing
	stats        atomic.Pointer[Stats]

	mu         sync.Mutex
	peerID     uint64
	express    int // lanes in service
	bulk       int
	goroutines sync.WaitGroup
}

// Stats is what a link has measured of its outward path.
type Stats struct {
	BytesPerSecond float64
	RTT            time.Duration
}

// New returns a link, which queues records until Run has a lane for them.
func New(cfg Config) *Link {
	if cfg.Patience == 0 {
		cfg.Patience = DefaultPatience
	}
	l := &Link{
		cfg: cfg, id: rand.Uint64() | 1, born: time.Now(),
		inbox:        inbox{wake: make(chan struct{}, 1)},
		receiver:     newReceiver(),
		lanesChanged: make(chan struct{}, 1),
	}
	l.alive, l.fail = context.WithCancelCause(context.Background())
	l.attached, l.detach = context.WithCancel(context.Background())
	l.bulkWanted.Store(minBulkLanes)
	l.cannotDial.Store(cfg.Dial == nil)
	l.stats.Store(new(Stats))
	return l
}

// Stats returns the link's latest figures.
func (l *Link) Stats() Stats { return *l.stats.Load() }

// Lanes returns how many lanes are in service.
func (l *Link) Lanes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.express + l.bulk
}

// Run works the link until it fails, and returns why. If ctx ends first, Run takes
// a few seconds at most to deliver what is queued, and gives the other end ctx's
// cause. No handler is called after Run returns.
func (l *Link) Run(ctx context.Context) error {
	if l.cfg.Dial != nil {
		l.spawn(l.dialLoop)
	}
	s := newSender(l)
	l.fail(s.run(ctx))
	cause := context.Cause(l.alive)
	if _, closed := errors.AsType[*ClosedError](cause); !closed && !errors.Is(cause, ErrRestarted) {
		s.sayBye(cause)
	}

	l.mu.Lock()
	l.detach() // under mu, so that spawn cannot add to goroutines from here on
	l.mu.Unlock()
	l.goroutines.Wait()
	l.inbox.close()
	return cause
}

// spawn runs f on a goroutine that Run waits for, unless it is too late for that.
func (l *Link) spawn(f func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.attached.Err() != nil {
		return false
	}
	l.goroutines.Go(f)
	return true
}

// Accept takes over a lane that the other end has dialled.
func (l *Link) Accept(carrier Lane) {
	accepted := l.spawn(func() {
		if ln, err := l.greet(carrier, l.answerHello); err == nil {
			l.serve(ln)
		} else if errors.Is(err, ErrMalformed) {
			l.fail(err)
		}
	})
	if !accepted {
		_ = carrier.Close()
	}
}

// greet runs an exchange of hellos under a time limit and puts the lane in
// service. On an error it closes the lane.
func (l *Link) greet(carrier Lane, exchange func(*lane) error) (*lane, error) {
	ctx, cancel := context.WithTimeout(l.alive, helloTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = carrier.Close() })()
	ln := newLane(carrier)
	err := exchange(ln)
	if err == nil && l.countLane(ln, +1) > maxLanes {
		l.countLane(ln, -1)
		err = fmt.Errorf("over %d lanes", maxLanes)
	}
	if err != nil {
		_ = carrier.Close()
		return nil, err
	}
	return ln, nil
}

func (l *Link) offerHello(ln *lane) error {
	l.mu.Lock()
	mine := hello{express: ln.express, mine: l.id, theirs: l.peerID}
	l.mu.Unlock()
	if _, err := ln.Write(mine.frame()); err != nil {
		return err
	}
	theirs, err := readHello(ln.in)
	if err != nil {
		return err
	}
	return l.bind(theirs.mine)
}

func (l *Link) answerHello(ln *lane) error {
	theirs, err := readHello(ln.in)
	if err == nil && theirs.theirs != 0 && theirs.theirs != l.id {
		err = &RefusalError{"it still has a link to an earlier gateway"}
	}
	if isRefusal(err) {
		// The dialler finds the same fault in our hello, and then hangs up.
		_, _ = ln.Write(hello{mine: l.id}.frame())
		_, _ = ln.in.ReadByte()
	}
	if err != nil {
		return err
	}
	if err := l.bind(theirs.mine); err != nil {
		return err
	}
	ln.express = theirs.express
	_, err = ln.Write(hello{express: ln.express, mine: l.id, theirs: theirs.mine}.frame())
	return err
}

// bind ties the link to the first other end that it meets, and fails it on meeting another.
func (l *Link) bind(peerID uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.peerID == 0 {
		l.peerID = peerID
	}
	if l.peerID != peerID {
		l.fail(ErrRestarted)
		return ErrRestarted
	}
	return nil
}

// countLane notes a lane's coming or going, and returns how many there are.
func (l *Link) countLane(ln *lane, change int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ln.express {
		l.express += change
	} else {
		l.bulk += change
	}
	signal(l.lanesChanged)
	return l.express + l.bulk
}

// serve reads and writes a greeted lane until it breaks.
func (l *Link) serve(ln *lane) {
	if l.cfg.Connected != nil {
		l.connected.Do(l.cfg.Connected)
	}
	ctx, cancel := context.WithCancel(l.attached)
	var helpers sync.WaitGroup
	helpers.Go(func() {
		defer cancel()
		ln.writeLoop(ctx.Done(), func() {
			if l.wantsLane.Load() {
				signal(l.inbox.wake)
			}
		})
	})
	helpers.Go(func() {
		<-ctx.Done()
		_ = ln.Close() // a blocked Read or Write does not watch ctx
	})
	l.inbox.post(func(m *mail) { m.opened = append(m.opened, ln) })

	err := l.readLoop(ln)
	if errors.Is(err, ErrMalformed) {
		l.fail(err)
		ln.discard() // keeps the lane open for the bye
	}
	cancel()
	helpers.Wait()
	l.inbox.post(func(m *mail) { m.lost = append(m.lost, ln) })
	l.countLane(ln, -1)
}

func (l *Link) readLoop(ln *lane) error {
	for {
		t, body, err := readFrame(ln.in)
		if err != nil {
			return err
		}
		err = l.takeFrame(t, body.bytes)
		body.release()
		if err != nil {
			return err
		}
	}
}

func (l *Link) takeFrame(t frameType, body []byte) (err error) {
	switch t {
	case framePiece:
		at := time.Since(l.born)
		number, floor, err := l.receiver.take(body)
		if err != nil {
			return err
		}
		l.inbox.arrived(arrival{number, at}, len(body), floor)
	case frameAck:
		l.inbox.post(func(m *mail) { err = m.acked.merge(body) })
	case frameBye:
		err = &ClosedError{string(body[:min(len(body), maxByeLength)])}
		l.fail(err)
	default:
		err = malformed("unknown type %d", t)
	}
	return err
}
