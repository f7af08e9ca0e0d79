// Package verdict says where a run's time went, and what to do about it.
// It is arithmetic on a record; package report draws the answer.
//
// A rank that waits does not know why, so waiting is never taken at face value.
// The run's length is explained from what was computed, and when: time in which
// the busiest rank computed is not the network's fault, however long others waited.
// docs/report.md gives the rules.
package verdict

import (
	"cmp"
	"slices"

	"github.com/farspan-hpc/farspan/internal/record"
)

// A Cause is something that a run spends time on.
type Cause string

// The causes, and the verdict on a run that has no time to explain.
const (
	Processors   Cause = "processors"    // computing, were it perfectly shared
	UnequalSites Cause = "unequal-sites" // one site computes for longer than the others
	UnequalRanks Cause = "unequal-ranks" // one rank computes for longer than the rest of its site
	Serial       Cause = "serial"        // one rank or site computes a part that is not shared
	Turns        Cause = "turns"         // now one site is late, now another
	Bandwidth    Cause = "bandwidth"
	Latency      Cause = "latency"
	WideArea     Cause = "wide-area" // bandwidth or latency: the record cannot tell which
	InSite       Cause = "in-site"   // messages within a site
	TooShort     Cause = "too-short"
)

const (
	shortestRun = 1e-3 // seconds

	// A run is bound by its processors unless one other cause, or all together, take this much of it.
	oneLoss, allLosses = 0.10, 0.25

	noticeable = 0.05 // of a run
)

// A Verdict is the judgement of one run.
type Verdict struct {
	Bottleneck Cause    `json:"bottleneck"`
	At         []string `json:"at"` // the site that the headline names, or the ends of its link
	Headline   string   `json:"headline"`
	Evidence   []string `json:"evidence"`
	Advice     string   `json:"advice"`
	Tune       bool     `json:"tune"` // the advice is to run farspan tune on the record

	Seconds float64 `json:"seconds"`
	Budget  []Part  `json:"budget"` // largest first; the parts add up to Seconds
	Sites   []Site  `json:"sites"`  // in the record's order
	Another Outlook `json:"another_site"`

	// Unit is that of the marked work. Marked is false if shares are inferred from times.
	Marked bool   `json:"work_marked"`
	Unit   string `json:"unit,omitzero"`
}

// A Part is the time that a run spent on one cause.
type Part struct {
	Cause   Cause   `json:"cause"`
	Seconds float64 `json:"seconds"`
}

// A Site is the judgement of one site. Shares are fractions of the whole job's work.
type Site struct {
	Name      string  `json:"name"`
	Predicted float64 `json:"predicted_share"` // as planned, or else as the speeds imply
	Actual    float64 `json:"actual_share"`    // as marked, or else as assumed
	Balanced  float64 `json:"balanced_share"`  // that would have ended every site's computing together

	Worth   Worth   `json:"worth"`
	Without float64 `json:"without_s,omitzero"` // an estimate of the run's length without the site
}

// Of judges a run.
func Of(r *record.Record) Verdict {
	a := analyse(r)
	v := Verdict{At: []string{}, Seconds: r.Seconds, Marked: a.marked, Unit: a.unit, Budget: a.parts()}
	v.Bottleneck = bottleneck(v.Budget, r.Seconds)
	for i, s := range a.sites {
		site := Site{Name: s.Name, Predicted: s.predicted, Actual: s.share, Balanced: s.power, Worth: Unknown}
		if v.Bottleneck != TooShort {
			site.Worth, site.Without = a.worthOf(i)
		}
		v.Sites = append(v.Sites, site)
	}
	v.Another = a.outlook(v.Bottleneck)
	a.explain(&v)
	return v
}

func (a *analysis) parts() []Part {
	parts := []Part{}
	for cause, seconds := range a.spent {
		if seconds > 1e-9*a.Seconds {
			parts = append(parts, Part{cause, seconds})
		}
	}
	slices.SortFunc(parts, func(p, q Part) int {
		return cmp.Or(cmp.Compare(q.Seconds, p.Seconds), cmp.Compare(p.Cause, q.Cause))
	})
	return parts
}

func bottleneck(budget []Part, seconds float64) Cause {
	if seconds < shortestRun || len(budget) == 0 {
		return TooShort
	}
	var worst Part
	var lost float64
	for _, p := range budget {
		if p.Cause != Processors {
			worst, lost = cmp.Or(worst, p), lost+p.Seconds
		}
	}
	if worst.Seconds < oneLoss*seconds && lost < allLosses*seconds {
		return Processors
	}
	return worst.Cause
}

// Ratio is a/b, or 0 where b is as good as nothing.
func Ratio(a, b float64) float64 {
	if b < 1e-12 {
		return 0
	}
	return a / b
}

// largest returns the index of the first item with the highest score, or -1 if there are none.
func largest[T any](items []T, score func(*T) float64) int {
	best, highest := -1, 0.0
	for i := range items {
		if s := score(&items[i]); best < 0 || s > highest {
			best, highest = i, s
		}
	}
	return best
}
