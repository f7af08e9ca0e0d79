package wire

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// Limits of a [Usage].
const (
	MaxListed    = 1 << 16 // ranks of one job that are listed one by one, and one more for each site
	MaxUnit      = 64      // bytes in the name of a unit of work
	MaxQuantity  = 1e30    // any number in one rank's usage
	listedAtOnce = 4096    // keeps a piece well within MaxControl
)

// An Activity is what a rank does at some moment.
type Activity uint8

// The activities.
const (
	Computing Activity = iota
	SiteWait
	WideWait
)

// Spent is seconds by [Activity].
type Spent [3]float64

// Add adds more to s.
func (s *Spent) Add(more Spent) {
	for a := range s {
		s[a] += more[a]
	}
}

// Effort is what some ranks did in all. Times are seconds from when the job formed.
type Effort struct {
	Spent  Spent   `json:"spent"`
	Finish float64 `json:"finish"` // the last one's
	Work   Work    `json:"work,omitzero"`
}

// Work is what some ranks did in the stretches that their program has marked.
type Work struct {
	Ranks     int     `json:"ranks"` // that have marked any
	Planned   float64 `json:"planned"`
	Done      float64 `json:"done"`
	Start     float64 `json:"start"`     // the earliest
	End       float64 `json:"end"`       // the latest
	Predicted float64 `json:"predicted"` // the longest
	Workers   int     `json:"workers"`   // ranks that have done any
	Spent     Spent   `json:"spent"`     // in a sum, by those alone
}

// Add adds the effort of other ranks.
func (e *Effort) Add(more Effort) {
	e.Spent.Add(more.Spent)
	e.Finish = max(e.Finish, more.Finish)
	w, v := &e.Work, more.Work
	if v.Ranks > 0 && (w.Ranks == 0 || v.Start < w.Start) {
		w.Start = v.Start
	}
	w.Ranks, w.Workers, w.Planned, w.Done = w.Ranks+v.Ranks, w.Workers+v.Workers, w.Planned+v.Planned, w.Done+v.Done
	w.End, w.Predicted = max(w.End, v.End), max(w.Predicted, v.Predicted)
	if v.Workers > 0 {
		w.Spent.Add(v.Spent)
	}
}

func (e Effort) sound() bool {
	w := e.Work
	return e.Spent.sound() && w.Spent.sound() && plausible(e.Finish, w.Planned, w.Done, w.Start, w.End, w.Predicted) &&
		w.Workers >= 0 && w.Workers <= w.Ranks && w.Ranks <= MaxRanks
}

func (s Spent) sound() bool { return plausible(s[:]...) }

func plausible(numbers ...float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return x < 0 || x > MaxQuantity*MaxRanks })
}

// A Listing is one rank's effort.
type Listing struct {
	Rank int `json:"rank"` // in the job
	Effort
}

// ListingStride returns n for a job that lists every n-th rank of each site, from its first.
func ListingStride(jobRanks int) int { return (jobRanks + MaxListed - 1) / MaxListed }

// Energy is what the counters of some machines have shown.
type Energy struct {
	Joules  float64 `json:"joules"`
	Machine string  `json:"machine,omitempty"` // identifies it, if there is just one
}

// A Usage tells what some of a site's ranks did in a recorded job. Usages add up: a process
// gives the gateway its own, and that passes the site's to the launchers that have asked.
type Usage struct {
	Site     int       `json:"site"`  // set by the gateway that tells a launcher
	Ranks    int       `json:"ranks"` // how many the effort and the timeline cover
	Unit     string    `json:"unit,omitempty"`
	Effort   Effort    `json:"effort,omitzero"`
	Timeline Timeline  `json:"timeline,omitzero"`
	Listed   []Listing `json:"listed,omitempty"`

	// These do not add up. The gateway works them out for the site.
	Energy  *Energy   `json:"energy,omitempty"` // nil unless every machine has counters
	Traffic []Traffic `json:"traffic,omitempty"`
}

// Add adds the usage of other ranks, or another piece, unless that is impossible at a site of siteRanks.
func (u *Usage) Add(more Usage, siteRanks int) error {
	t := more.Timeline
	var err error
	switch {
	case more.Ranks < 0 || more.Ranks > siteRanks-u.Ranks || len(u.Listed)+len(more.Listed) > min(siteRanks, MaxListed):
		err = errors.New("more ranks than the site has")
	case t.Doublings < 0 || t.Doublings > maxDoublings || len(t.Steps) > MaxSteps:
		err = errors.New("too long a timeline")
	case len(more.Unit) > MaxUnit || more.Energy != nil && len(more.Energy.Machine) > MaxUnit:
		err = errors.New("too long a name")
	case !more.Effort.sound() || more.Energy != nil && !plausible(more.Energy.Joules),
		slices.ContainsFunc(t.Steps, func(s Spent) bool { return !s.sound() }),
		slices.ContainsFunc(more.Listed, func(l Listing) bool { return !l.sound() }):
		err = errors.New("an absurd number")
	}
	if err != nil {
		return fmt.Errorf("%w: %v with %w", ErrMalformed, KindUsage, err)
	}
	u.Ranks, u.Unit, u.Listed = u.Ranks+more.Ranks, cmp.Or(u.Unit, more.Unit), append(u.Listed, more.Listed...)
	u.Effort.Add(more.Effort)
	u.Timeline.Add(t)
	if more.Ranks > 0 {
		u.Energy, u.Traffic = more.Energy, more.Traffic
	}
	return nil
}

// Pieces cuts u into usages that each fit a frame. Only the last has Ranks.
func (u Usage) Pieces() iter.Seq[Usage] {
	return func(yield func(Usage) bool) {
		for ; len(u.Listed) > listedAtOnce; u.Listed = u.Listed[listedAtOnce:] {
			if !yield(Usage{Site: u.Site, Listed: u.Listed[:listedAtOnce]}) {
				return
			}
		}
		yield(u)
	}
}

// SendUsage queues u on c.
func SendUsage(c *Conn, u Usage) {
	for piece := range u.Pieces() {
		SendControl(c, KindUsage, piece)
	}
}
