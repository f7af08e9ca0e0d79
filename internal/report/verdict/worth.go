package verdict

import (
	"fmt"

	"github.com/farspan-hpc/farspan/internal/report/words"
)

// Worth answers whether a site was worth adding, or whether another would be.
type Worth string

// The answers.
const (
	Yes          Worth = "yes"
	Little       Worth = "little"        // it gains less than half of what its processors could
	OnceBalanced Worth = "once-balanced" // not with the work shared as it was
	BalanceFirst Worth = "balance-first" // of another site, when the present ones are not yet used
	No           Worth = "no"
	Source       Worth = "source"  // it feeds the others, so the run cannot be imagined without it
	Unknown      Worth = "unknown" // the only site, the only one with work, or too short a run
)

// An Outlook says what one more site, like the average of the present ones, would bring.
type Outlook struct {
	Worth  Worth   `json:"worth"`
	Saves  float64 `json:"saves_at_most_s"`
	Reason string  `json:"reason"`
}

// worthOf estimates the run without a site: the others take over its work in
// proportion to their own, and its links no longer hold anyone up.
func (a *analysis) worthOf(index int) (worth Worth, without float64) {
	s := a.sites[index]
	const all = 0.999
	if len(a.sites) == 1 || s.share > all || s.share == 0 && s.serial > 0 {
		return Unknown, 0
	}
	if s.Name == a.links.source && a.spent[Bandwidth]+a.spent[WideArea] >= noticeable*a.Seconds {
		return Source, 0
	}
	var othersMost float64
	for i, other := range a.sites {
		if i != index {
			othersMost = max(othersMost, other.most)
		}
	}
	overhead := a.spent[Serial] + a.spent[InSite]
	if len(a.sites) > 2 {
		overhead += a.spent[Turns] + a.spent[WideArea] +
			(a.spent[Bandwidth]-a.starved)*a.links.remaining(s.Name, a.links.fullest, sending) +
			a.spent[Latency]*a.links.remaining(s.Name, a.links.farthest, latency)
	}
	without = overhead + othersMost/(1-s.share)

	balanced := a.Seconds - a.spent[UnequalSites]
	balancedWithout := overhead + a.spent[UnequalRanks] + Ratio(a.spent[Processors]+a.starved, 1-s.power)
	pays := func(with, without float64) bool { return s.power > 0 && without-with >= s.power/2*without }
	switch {
	case pays(a.Seconds, without):
		return Yes, without
	case pays(balanced, balancedWithout) && a.spent[UnequalSites] >= noticeable*a.Seconds:
		return OnceBalanced, without
	case s.share > 0 && without > a.Seconds:
		return Little, without
	}
	return No, without
}

// outlook supposes that the new site's link costs nothing, so what it promises is a ceiling.
func (a *analysis) outlook(bottleneck Cause) Outlook {
	computing := a.spent[Processors]
	o := Outlook{Worth: No, Saves: computing / float64(len(a.sites)+1)}
	saves := fmt.Sprintf("at most %s (%s)", words.Seconds(o.Saves), words.Percent(Ratio(o.Saves, a.Seconds)))
	switch {
	case bottleneck == TooShort:
		o.Worth, o.Reason = Unknown, "The run is too short to tell."
	case bottleneck == UnequalSites && computing+a.spent[UnequalSites] >= a.Seconds/2:
		o.Worth = BalanceFirst
		o.Reason = fmt.Sprintf("Balancing saves about %s at no cost. One more average site would then save at most %s.",
			words.Seconds(a.spent[UnequalSites]), words.Seconds(o.Saves))
	case computing < a.Seconds/2:
		o.Reason = fmt.Sprintf("Work that more processors could share is %s of the run. One more average site would save %s, and adds waiting of its own.",
			words.Percent(Ratio(computing, a.Seconds)), saves)
	default:
		o.Worth = Little
		if computing >= (1-allLosses)*a.Seconds {
			o.Worth = Yes
		}
		o.Reason = fmt.Sprintf("One more average site would save %s, if its link keeps up.", saves)
	}
	return o
}
