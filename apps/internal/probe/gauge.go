package probe

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A span has at least so many arrivals, which lengthens it on a very slow link,
	// and at most so many bytes, which shortens it on a very fast one.
	minArrivals  = 32
	maxSpanBytes = 2 << 30

	// The rate must be level at so many marks in a row. Losses can make a ramp look level for a while.
	levelMarks, levelMarksIfStalled = 2, 6

	clockTick = time.Microsecond // the least that anything is taken to last
)

// An arrival says how many bytes had arrived by some time.
type arrival struct {
	at    time.Duration
	bytes int64
}

func (a arrival) rateUntil(b arrival) float64 {
	return float64(b.bytes-a.bytes) / max(b.at-a.at, clockTick).Seconds()
}

// A gauge finds the rate at which a stream settles. Twice in each span, it compares
// the last span with the one before it.
type gauge struct {
	Effort
	roundTrip time.Duration

	arrivals []arrival
	marks    []int     // in arrivals, half a span apart
	level    int       // marks in a row
	rates    []float64 // over two spans, up to each mark; sorted
	settled  bool
	rate     float64
}

func (g *gauge) note(a arrival) {
	if g.settled {
		return
	}
	if g.arrivals = append(g.arrivals, a); len(g.arrivals) == 1 {
		g.marks = []int{0}
	}
	half := g.arrivals[g.marks[len(g.marks)-1]:]
	long := a.at-half[0].at >= max(g.span, time.Duration(g.spanTrips)*g.roundTrip)/2
	if long && len(half) > minArrivals/2 || a.bytes-half[0].bytes >= maxSpanBytes/2 {
		g.marks = append(g.marks, len(g.arrivals)-1)
		g.judge()
	}
}

func (g *gauge) judge() {
	n := len(g.marks) - 1
	between := func(from, to int) float64 { return steadyRate(g.arrivals[g.marks[from] : g.marks[to]+1]) }
	if n < 2 {
		return
	}
	last := between(n-2, n)
	if g.enough > 0 && last >= g.enough {
		g.settled, g.rate = true, last
	} else if n >= 4 {
		before, both := between(n-4, n-2), between(n-4, n)
		if g.level++; max(last, before, both) >= g.growth*min(last, before, both) {
			g.level = 0
		}
		g.settled = g.level >= levelMarksIfStalled || g.level >= levelMarks && !g.stalled(g.arrivals[g.marks[n-4]:], both) || n >= 2*g.maxSpans
		// Under heavy loss the link often falls short of the path, so its better times count.
		g.rates = append(g.rates, both)
		slices.Sort(g.rates)
		g.rate = g.rates[len(g.rates)*7/8]
	}
}

// stalled reports whether arrivals at about that rate ever stopped for as long as the repair of a loss takes.
func (g *gauge) stalled(arrivals []arrival, rate float64) bool {
	for i, a := range arrivals[1:] {
		if a.at-arrivals[i].at > max(g.roundTrip/2, windowSlack) && arrivals[i].rateUntil(a) < rate/3 {
			return true
		}
	}
	return false
}

func (g *gauge) arrived() int64 {
	if len(g.arrivals) == 0 {
		return 0
	}
	return g.arrivals[len(g.arrivals)-1].bytes
}

// arrivedWithin returns the bytes that came in the last d.
func (g *gauge) arrivedWithin(d time.Duration) int64 {
	if len(g.arrivals) == 0 {
		return 0
	}
	since := g.arrivals[len(g.arrivals)-1].at - d
	i, _ := slices.BinarySearchFunc(g.arrivals, since, func(a arrival, t time.Duration) int { return cmp.Compare(a.at, t) })
	if i == 0 {
		return g.arrived()
	}
	return g.arrived() - g.arrivals[i-1].bytes
}

// steadyRate returns the slope of the line that lies closest above two or more arrivals.
//
// A lost packet or a busy host holds messages up, and then they come in a rush. They are
// never early, so the arrivals that were not held up are the ones on the upper convex hull.
func steadyRate(arrivals []arrival) float64 {
	var hull []arrival
	for _, a := range arrivals {
		for n := len(hull); n >= 2 && hull[n-2].rateUntil(hull[n-1]) <= hull[n-2].rateUntil(a); n-- {
			hull = hull[:n-1]
		}
		hull = append(hull, a)
	}
	middle := (hull[0].at + hull[len(hull)-1].at) / 2
	i := 1 + slices.IndexFunc(hull[1:], func(a arrival) bool { return a.at >= middle })
	return hull[i-1].rateUntil(hull[i])
}
