package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/farspan-hpc/farspan/apps/tune"
)

// rankAdvice is for a program that splits its work evenly among its ranks.
type rankAdvice struct {
	Layouts   []rankLayout `json:"layouts"`
	IdealGain float64      `json:"ideal_gain"`
}

type rankLayout struct {
	Sites []siteRanks `json:"sites"`
	Gain  float64     `json:"gain"`
}

type siteRanks struct {
	Name    string `json:"name"`
	Ranks   int    `json:"ranks"`
	PerCore int    `json:"per_core"`
}

func newRankAdvice(sites []tune.Site) *rankAdvice {
	advice := tune.Advise(sites)
	a := &rankAdvice{Layouts: []rankLayout{}, IdealGain: advice.Ideal}
	for _, layout := range []*tune.Layout{advice.Fewer, advice.Shared} {
		if layout == nil {
			continue
		}
		l := rankLayout{Gain: layout.Gain}
		for i, s := range sites {
			l.Sites = append(l.Sites, siteRanks{s.Name, layout.Ranks[i], layout.PerCore[i]})
		}
		a.Layouts = append(a.Layouts, l)
	}
	return a
}

func (a *rankAdvice) print(w io.Writer) {
	fmt.Fprintln(w, "A program that gives every rank the same work goes at its slowest rank's pace. It would compute")
	if len(a.Layouts) == 0 {
		fmt.Fprintln(w, "  no faster to speak of with other numbers of ranks")
	}
	for _, l := range a.Layouts {
		fmt.Fprintf(w, "  %.2f times as fast with %s\n", l.Gain, l)
	}
	fmt.Fprintf(w, "  %.2f times as fast if it split its work by speed\n\n", a.IdealGain)
}

func (l rankLayout) String() string {
	var used, unused []string
	for _, s := range l.Sites {
		switch s.PerCore {
		case 0:
			unused = append(unused, s.Name)
		case 1:
			used = append(used, fmt.Sprintf("-np %d at %s", s.Ranks, s.Name))
		default:
			used = append(used, fmt.Sprintf("-np %d at %s (%d to a core)", s.Ranks, s.Name, s.PerCore))
		}
	}
	if len(unused) > 0 {
		used = append(used, "leaving out "+strings.Join(unused, " and "))
	}
	return strings.Join(used, ", ")
}
