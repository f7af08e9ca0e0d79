package pulsar

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

const (
	lookInterval = 250 * time.Millisecond // the least between two looks of a kind
	lookRest     = 4                      // after a look, the watcher rests for this many times as long
	lookGrowth   = 1.25                   // of the series between two looks for periods, which thus cost five of the last in all
	maxHarmonic  = 16                     // by which a first look may mistake a pulsar's period
)

// A Finding is a signal that has appeared in a stream: a single pulse or a periodic candidate.
// The final result is searched for afresh, so its figures are better, and it may drop a weak one.
type Finding struct {
	After     float64 // seconds of data
	Pulse     *transient.Pulse
	Candidate *periodicity.Candidate
}

// A snapshot is the part of the series that is complete, and will not be written again.
type snapshot struct {
	plan   dedisperse.Plan
	series Series
}

func (s snapshot) duration() float64 { return float64(s.plan.Bins) * s.plan.Resolution() }

// A watcher searches the series of a stream as they grow, and speaks to the user. The
// server only ever leaves it the latest of what it has, so the server never waits.
type watcher struct {
	live            Live
	birdies         periodicity.Birdies
	paces           latest[Pace]
	pulses, periods latest[snapshot]
	stopped         chan struct{}
	speaking        sync.Mutex
}

// latest holds one value, which its only sender replaces.
type latest[T any] chan T

func (l latest[T]) put(v T) {
	select {
	case <-l:
	default:
	}
	l <- v
}

// each calls use with every value that it is in time for, until ctx ends.
func (l latest[T]) each(ctx context.Context, use func(T)) {
	for ctx.Err() == nil {
		select {
		case v := <-l:
			use(v)
		case <-ctx.Done():
		}
	}
}

func newWatcher(req Request) *watcher {
	return &watcher{
		live: *req.Live, birdies: req.Birdies, paces: make(latest[Pace], 1), pulses: make(latest[snapshot], 1), periods: make(latest[snapshot], 1),
		stopped: make(chan struct{}),
	}
}

func (w *watcher) show(s snapshot) {
	w.pulses.put(s)
	w.periods.put(s)
}

// run returns when stopped is closed or ctx ends.
func (w *watcher) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	if w.live.Status != nil {
		loops.Go(func() { w.paces.each(ctx, func(p Pace) { w.say(func() { w.live.Status(p) }) }) })
	}
	if w.live.Found != nil {
		loops.Go(func() { w.pulses.each(ctx, w.looking(ctx, new(pulseWatch).look)) })
		loops.Go(func() { w.periods.each(ctx, w.looking(ctx, (&periodWatch{birdies: w.birdies}).look)) })
	}
	select {
	case <-w.stopped:
	case <-ctx.Done():
	}
	cancel()
	loops.Wait()
}

func (w *watcher) say(speak func()) {
	w.speaking.Lock()
	defer w.speaking.Unlock()
	speak()
}

// looking returns a function that looks, tells what is new, and then leaves the processor to the workers.
func (w *watcher) looking(ctx context.Context, look func(context.Context, snapshot) []Finding) func(snapshot) {
	return func(s snapshot) {
		start := time.Now()
		for _, finding := range look(ctx, s) {
			w.say(func() { w.live.Found(finding) })
		}
		select {
		case <-time.After(max(lookInterval, lookRest*time.Since(start))):
		case <-ctx.Done():
		}
	}
}

type pulseWatch struct {
	next int64 // the first bin of the next look
	told []transient.Pulse
}

// look leaves a pulse near the end for the next time, since it may be the echo of one still to come.
func (w *pulseWatch) look(ctx context.Context, s snapshot) (found []Finding) {
	g, margin := detect.GridOf(s.plan), s.plan.Format.Sweep(s.plan.Trials.Max())
	pulses, err := pulsesSince(ctx, s.plan, s.series, w.next)
	if err != nil || s.plan.Bins < transient.MinBins {
		return nil
	}
	w.told = slices.DeleteFunc(w.told, func(p transient.Pulse) bool { // those too old to be met again
		return p.Time+2*(p.Width+margin)+1 < float64(w.next)*g.Resolution
	})
	next := s.duration() - 2*margin
	for _, p := range pulses {
		if p.Time+p.Width+margin > s.duration() {
			next = min(next, p.Time-p.Width)
		} else if !slices.ContainsFunc(w.told, func(q transient.Pulse) bool { return p.Same(g, q) }) {
			if w.told = append(w.told, p); !p.Interference {
				found = append(found, Finding{After: s.duration(), Pulse: &p})
			}
		}
	}
	w.next = max(w.next, int64(next/g.Resolution))
	return found
}

type periodWatch struct {
	birdies periodicity.Birdies
	bins    int64 // at the last look
	told    []tone
}

// A tone is a candidate's frequency, in Hz.
type tone struct{ frequency, doubt float64 }

// same reports whether either tone can be a harmonic of the other.
func (t tone) same(u tone) bool {
	if t.frequency > u.frequency {
		t, u = u, t
	}
	harmonic := math.Round(u.frequency / t.frequency)
	return harmonic <= maxHarmonic && math.Abs(u.frequency-harmonic*t.frequency) <= harmonic*t.doubt+u.doubt
}

func (w *periodWatch) look(ctx context.Context, s snapshot) (found []Finding) {
	if float64(s.plan.Bins) < lookGrowth*float64(w.bins) {
		return nil
	}
	w.bins = s.plan.Bins
	candidates, _ := candidatesSoFar(ctx, s.plan, s.series, w.birdies) // it fails only when the search is over
	for _, c := range candidates {
		if c.Interference {
			continue
		}
		t := tone{1 / c.Period, 0.5 / s.duration()}
		if i := slices.IndexFunc(w.told, t.same); i >= 0 {
			w.told[i] = t
		} else {
			w.told, found = append(w.told, t), append(found, Finding{After: s.duration(), Candidate: &c})
		}
	}
	return found
}
