package relay

import (
	"context"
	"errors"
	"time"
)

const (
	minRedial = 50 * time.Millisecond
	maxRedial = 2 * time.Second
	// maxRetry is the longest pause between tries of a way that the link can do without,
	// or that costs a login.
	maxRetry = 5 * time.Minute
	// headStart is how long a link without lanes tries each way before it adds the next.
	headStart = time.Second
	// maxDials is how many handshakes may be under way at once.
	maxDials = 48
)

// Dial has the link open lanes by the given ways, the best first, in place of any
// given before. Both ends may dial: each counts the other's lanes as its own.
func (l *Link) Dial(ways ...Way) {
	ctx, cancel := context.WithCancel(l.alive)
	diallers := make([]*dialler, len(ways))
	for i, way := range ways {
		diallers[i] = &dialler{link: l, way: way, handicap: time.Duration(i) * headStart, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1)}
	}
	l.mu.Lock()
	l.stopDialling()
	l.diallers, l.stopDialling = diallers, cancel
	l.mu.Unlock()
	for _, d := range diallers {
		l.spawn(func() { d.run(ctx) })
	}
}

// Hurry cuts short the long pause of a link that has no lanes, since someone now waits for it.
func (l *Link) Hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.diallers {
		signal(d.hurry)
	}
}

// A dialler keeps open as many lanes of one way as the link wants. It rests while
// a better carrier works, and keeps trying now and then while a worse one does.
type dialler struct {
	link     *Link
	way      Way
	handicap time.Duration
	wake     chan struct{} // the lanes in service, or those wanted, have changed
	hurry    chan struct{}

	hasWorked bool
	dialling  laneCount
	backoff   time.Duration
	resume    <-chan time.Time // set while it pauses
}

type outcome struct {
	express bool
	err     error
}

func (d *dialler) run(ctx context.Context) {
	outcomes := make(chan outcome, maxDials)
	for was := carriers; ; {
		lanes := d.link.census()
		best := lanes.best()
		if best == None && was == d.way.Carrier {
			d.backoff, d.resume = 0, nil // the better ways have had their chance
		} else if best == None && was != None {
			d.backoff, d.resume = 0, time.After(d.handicap)
		}
		if was = best; d.resume == nil && (best == None || best >= d.way.Carrier) {
			d.topUp(ctx, lanes[d.way.Carrier], outcomes)
		}

		select {
		case <-ctx.Done():
			return
		case <-d.wake:
		case <-d.hurry:
			if best == None && d.backoff > maxRedial {
				d.backoff, d.resume = 0, nil
			}
		case <-d.resume:
			d.resume = nil
		case o := <-outcomes:
			*d.dialling.of(o.express)--
			if ctx.Err() == nil {
				d.judge(o.err)
			}
		}
	}
}

func (d *dialler) topUp(ctx context.Context, have laneCount, outcomes chan<- outcome) {
	start := func(express bool) {
		*d.dialling.of(express)++
		d.link.spawn(func() {
			ln, err := d.dial(ctx, express)
			outcomes <- outcome{express, err}
			if err == nil {
				d.link.serve(ln)
			}
		})
	}
	want := d.way.Carrier.wants(int(d.link.bulkWanted.Load()))
	for have.express+d.dialling.express < want.express {
		start(true)
	}
	// The number at once grows with the number that worked, lest they choke a slow path.
	atOnce := min(2*(have.express+have.bulk), maxDials-expressLanes)
	if want.express == 0 {
		atOnce = 1
	}
	for have.bulk+d.dialling.bulk < want.bulk && d.dialling.bulk < atOnce {
		start(false)
	}
}

func (d *dialler) dial(ctx context.Context, express bool) (*lane, error) {
	opened, err := d.way.Dial(ctx)
	if err != nil {
		return nil, err
	}
	return d.link.greet(opened, func(ln *lane) error {
		ln.express, ln.carrier, ln.dialled = express, d.way.Carrier, true
		return d.link.offerHello(ln)
	})
}

// judge acts on the outcome of a dial.
func (d *dialler) judge(err error) {
	l, best := d.link, d.link.Carrier()
	switch {
	case err == nil:
		d.backoff, d.hasWorked = 0, true
	case errors.Is(err, ErrMalformed), isRefusal(err) && best == None:
		l.fail(err)
	case d.resume == nil:
		least, most := minRedial, maxRedial
		if best > d.way.Carrier || d.way.Carrier == Tunnel {
			least, most = headStart, maxRetry
		}
		if best == None && d.hasWorked { // the link's patience is running out
			most = min(most, Silence)
		}
		d.backoff = min(max(2*d.backoff, least), most)
		d.resume = time.After(d.backoff)
		if l.cfg.DialFailed != nil && best == None {
			l.cfg.DialFailed(d.way.Carrier, err)
		}
	}
}

// wantBulkLanes has the diallers open lanes until there are n.
func (l *Link) wantBulkLanes(n int) {
	if int64(n) > l.bulkWanted.Load() {
		l.bulkWanted.Store(int64(n))
		l.mu.Lock()
		defer l.mu.Unlock()
		l.wakeDiallers()
	}
}

// wakeDiallers needs mu held.
func (l *Link) wakeDiallers() {
	for _, d := range l.diallers {
		signal(d.wake)
	}
}
