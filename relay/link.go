package relay

import (
	"context"
	"errors"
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
	// Connected, if set, is called when the first lane opens, before any record arrives.
	Connected func()
	// Moved, if set, is called when the result of [Link.Carrier] changes.
	Moved func(Carrier)
	// DialFailed, if set, hears why a link without lanes could not open one.
	DialFailed func(Carrier, error)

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

	connected  sync.Once
	bulkWanted atomic.Int64
	wantsLane  atomic.Bool // the sender waits for a lane to finish writing
	stats      atomic.Pointer[Stats]
	roundTrip  atomic.Int64

	mu           sync.Mutex
	peerID       uint64
	lanes        map[*lane]struct{} // in service
	counts       census             // of those
	diallers     []*dialler
	stopDialling context.CancelFunc
	goroutines   sync.WaitGroup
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
		lanes:        map[*lane]struct{}{},
		stopDialling: func() {},
	}
	l.alive, l.fail = context.WithCancelCause(context.Background())
	l.attached, l.detach = context.WithCancel(context.Background())
	l.bulkWanted.Store(minBulkLanes)
	l.stats.Store(new(Stats))
	return l
}

// Stats returns the link's latest figures.
func (l *Link) Stats() Stats { return *l.stats.Load() }

// RoundTrip returns the path's round trip without queues. Unlike Stats, it is known as soon as a lane is open.
func (l *Link) RoundTrip() time.Duration {
	rtt := time.Duration(l.roundTrip.Load())
	if l.Stats().RTT > 0 {
		return rtt
	}
	// The pacer has seen few pieces, but some lanes time their keep-alives.
	l.mu.Lock()
	defer l.mu.Unlock()
	for ln := range l.lanes {
		if own := ln.Stats().MinRTT; own > 0 {
			rtt = min(rtt, own)
		}
	}
	return rtt
}

// Lanes returns how many lanes are in service.
func (l *Link) Lanes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.lanes)
}

// Carrier returns the best carrier that has a lane in service.
func (l *Link) Carrier() Carrier {
	lanes := l.census()
	return lanes.best()
}

func (l *Link) census() census {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

// Run works the link until it fails, and returns why. If ctx ends first, Run takes
// a few seconds at most to deliver what is queued, and gives the other end ctx's
// cause. No handler is called after Run returns.
func (l *Link) Run(ctx context.Context) error {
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
