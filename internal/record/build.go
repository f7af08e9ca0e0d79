package record

import (
	"fmt"
	"math"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// A Builder makes a record from what a gateway tells the launcher that has asked for one.
type Builder struct {
	job     wire.Job
	started time.Time
	usages  []wire.Usage // by site
	fault   error        // in a usage
}

// NewBuilder begins the record of a job that has just formed.
func NewBuilder(job wire.Job) *Builder {
	return &Builder{job: job, started: time.Now(), usages: make([]wire.Usage, len(job.Sites))}
}

// Add takes a piece of some site's usage. A fault in it costs the record, and not the job.
func (b *Builder) Add(u wire.Usage) {
	if u.Site < 0 || u.Site >= len(b.usages) {
		b.fault = fmt.Errorf("%w: the usage of a site that the job does not have", wire.ErrMalformed)
	} else if err := b.usages[u.Site].Add(u, b.job.Sites[u.Site].Ranks); err != nil {
		b.fault = fmt.Errorf("from site %q: %w", b.job.Sites[u.Site].Name, err)
	}
}

// Record returns the record of the job, which has ended. [Read] would accept it.
func (b *Builder) Record(emulated bool) (*Record, error) {
	if b.fault != nil {
		return nil, b.fault
	}
	r := &Record{Version: Version, Job: b.job.Name, Started: b.started.UTC().Round(time.Millisecond), Emulated: emulated, Links: b.links()}
	for i, site := range b.job.Sites {
		if b.usages[i].Ranks != site.Ranks {
			return nil, fmt.Errorf("the figures of site %q did not arrive", site.Name)
		}
		r.Sites = append(r.Sites, siteOf(site, b.usages[i]))
		r.Seconds = max(r.Seconds, r.Sites[i].Finish)
	}
	for i := range r.Sites {
		r.Sites[i].Energy = b.energy(i, emulated)
	}
	return r, r.check()
}

func siteOf(site wire.Site, u wire.Usage) Site {
	s := Site{
		Name: site.Name, Speed: site.Speed, MPI: site.Traits != "", RankCount: site.Ranks,
		Times: meanOf(u.Effort.Spent, u.Ranks), Finish: rounded(u.Effort.Finish), Work: workOf(u.Effort.Work, u.Unit),
		Timeline: Timeline{Step: u.Timeline.Step(), Steps: make([]Times, len(u.Timeline.Steps))},
	}
	for i, step := range u.Timeline.Steps {
		s.Timeline.Steps[i] = meanOf(step, u.Ranks)
	}
	for _, l := range u.Listed {
		s.Ranks = append(s.Ranks, Rank{Rank: l.Rank, Times: meanOf(l.Spent, 1), Finish: rounded(l.Finish), Work: workOf(l.Work, u.Unit)})
	}
	return s
}

func workOf(w wire.Work, unit string) Work {
	if w.Ranks == 0 {
		return Work{}
	}
	return Work{
		Unit: unit, Planned: w.Planned, Done: w.Done, Start: rounded(w.Start), End: rounded(w.End),
		Predicted: rounded(w.Predicted), Times: meanOf(w.Spent, max(w.Workers, 1)),
	}
}

func meanOf(s wire.Spent, ranks int) Times {
	mean := func(a wire.Activity) float64 { return rounded(s[a] / float64(ranks)) }
	return Times{Compute: mean(wire.Computing), SiteWait: mean(wire.SiteWait), WideWait: mean(wire.WideWait)}
}

// rounded keeps a file free of digits that mean nothing.
func rounded(seconds float64) float64 { return math.Round(seconds*1e9) / 1e9 }

func (b *Builder) links() []Link {
	told := map[[2]string]wire.Link{}
	for _, l := range b.job.Links {
		one, other := b.job.Sites[l.Between[0]].Name, b.job.Sites[l.Between[1]].Name
		told[[2]string{one, other}], told[[2]string{other, one}] = l, l
	}
	links := []Link{}
	for i, site := range b.job.Sites {
		for _, t := range b.usages[i].Traffic {
			l := told[[2]string{site.Name, t.To}]
			links = append(links, Link{
				From: site.Name, To: t.To, Bytes: t.Bytes, WireBytes: t.WireBytes, Latency: l.Latency.Seconds(), BytesPerSecond: l.BytesPerSecond,
			})
		}
	}
	return links
}

// energy prefers a site's own counters. Those of a machine that it shares with other
// sites, or on which it is only emulated, say less than its watts do.
func (b *Builder) energy(site int, emulated bool) Energy {
	own := b.usages[site]
	var sharers int
	var joules, computed float64
	for i, u := range b.usages {
		if own.Energy != nil && u.Energy != nil && (i == site || u.Energy.Machine != "" && u.Energy.Machine == own.Energy.Machine) {
			sharers, joules, computed = sharers+1, max(joules, u.Energy.Joules), computed+u.Effort.Spent[wire.Computing]
		}
	}
	switch watts := b.job.Sites[site].Watts; {
	case sharers == 1 && !emulated:
		return Energy{Joules: joules}
	case watts > 0:
		return Energy{Joules: watts * rounded(own.Effort.Finish), Estimated: true}
	case computed > 0:
		return Energy{Joules: joules * own.Effort.Spent[wire.Computing] / computed, Estimated: true}
	}
	return Energy{}
}
