package verdict

import (
	"fmt"
	"math"
	"strings"

	"github.com/farspan-hpc/farspan/internal/report/words"
)

// Label names a cause in a list.
func (c Cause) Label() string {
	return map[Cause]string{
		Processors:   "Computing, evenly shared",
		UnequalSites: "Unequal sites",
		UnequalRanks: "Unequal ranks in a site",
		Serial:       "Serial part",
		Turns:        "Sites taking turns",
		Bandwidth:    "Link bandwidth",
		Latency:      "Link latency",
		WideArea:     "Bandwidth or latency",
		InSite:       "Messages within a site",
	}[c]
}

// Label gives the answer in words.
func (w Worth) Label() string {
	return map[Worth]string{
		Yes: "Yes", Little: "A little", OnceBalanced: "Once balanced", BalanceFirst: "Balance first",
		No: "No", Source: "It sends the data", Unknown: "Cannot tell",
	}[w]
}

const shortLink = 1e-3 // seconds

// explain puts the verdict into words.
func (a *analysis) explain(v *Verdict) {
	say := func(format string, args ...any) { v.Evidence = append(v.Evidence, fmt.Sprintf(format, args...)) }
	at := func(site string) string {
		v.At = append(v.At, site)
		return words.Name(site)
	}
	cost := a.ofRun(a.spent[v.Bottleneck])
	switch v.Bottleneck {
	case TooShort:
		v.Headline = "The run is too short to judge."
		say("It lasted %s.", words.Seconds(a.Seconds))
		v.Advice = "Record a run of a few seconds or more."
		return

	case Processors:
		v.Headline = "The run is well balanced, and bound by its processors."
		say("Evenly shared computing takes %s.", cost)
		say("A perfect split and instant links would save only %s.", words.Seconds(a.Seconds-a.spent[Processors]))
		v.Advice = "There is little to tune. Only more or faster processors, or faster code, will end it much sooner."

	case UnequalSites:
		slow := a.sites[a.slowest]
		quick := a.sites[largest(a.sites, func(s *site) float64 { return s.power * (slow.mean - s.mean - s.unfed) })]
		v.Headline = fmt.Sprintf("The sites are unequal: the others wait for %s.", at(slow.Name))
		say("%s computes for %s, and %s for only %s. This waiting is for a late site, and no faster link would shorten it.",
			words.Name(slow.Name), words.Seconds(slow.mean), words.Name(quick.Name), words.Seconds(quick.mean))
		say("%s %s %s of the work, but has %s of the measured speed.", words.Name(slow.Name),
			map[bool]string{true: "did", false: "is taken to have done"}[a.marked], words.Percent(slow.share), words.Percent(slow.power))
		say("Sharing the work by measured speed would save about %s.", cost)
		v.Advice, v.Tune = "Update the sites' speeds from this record, and run again.", true
		if slow.MPI {
			v.Advice = "Work out from this record how many ranks to use at each site, and run again."
		}

	case UnequalRanks:
		s := a.sites[a.busiest]
		v.Headline = fmt.Sprintf("The ranks of %s are unequal: the job waits for rank %d.", at(s.Name), s.busiest.Rank)
		say("Rank %d computes for %s, against a mean of %s at its site. That costs %s.",
			s.busiest.Rank, words.Seconds(s.most), words.Seconds(s.mean), cost)
		v.Advice = "Share the work more evenly within that site, or look for a slow or crowded node. The sites' speeds are not the cause."

	case Serial:
		s := a.sites[largest(a.sites, func(s *site) float64 { return s.serial })]
		v.Headline = fmt.Sprintf("A serial part at %s holds up the rest.", at(s.Name))
		say("The job waits while one rank or one site computes alone, for %s.", cost)
		say("However many sites join, the speed-up over this run cannot exceed %s.", words.Number(Ratio(a.Seconds, a.spent[Serial])))
		v.Advice = "Shorten that part or share it out: it is often reading input or writing results. Or give each run more parallel work."

	case Turns:
		v.Headline = "The sites take turns: each waits while another computes."
		say("Now one site is late and now another, which costs %s. No fixed split or faster link would cure that.", cost)
		v.Advice = "Let the sites work on different steps at once, or rebalance as the load moves."

	case Bandwidth:
		l := a.links.fullest
		v.Headline = fmt.Sprintf("The link from %s to %s is short of bandwidth.", at(l.From), at(l.To))
		say("It carries %s after compression, which at %s takes %s.", words.Bytes(float64(l.WireBytes)), words.Rate(l.BytesPerSecond), a.ofRun(l.sending))
		say("Waiting for those bytes costs about %s.", cost)
		v.Advice = "Send less over that link: give the site behind it less work, cut the problem where less data crosses, or compute while the data travels."

	case Latency:
		v.Headline = "The run is bound by the latency between sites."
		say("Even the busiest rank waits on the wide area for %s, with no site late and no link full.", cost)
		if l := a.links.farthest; l.Latency < shortLink {
			say("No link is known to be long, so this may be the gateways' own work, or sites late by turns too quick for the timeline.")
		} else {
			say("That is the time of about %s crossings of the link %s, at %s each.",
				words.Number(math.Round(Ratio(a.spent[Latency], l.Latency))), l.route(), words.Seconds(l.Latency))
		}
		v.Advice = "Cross the wide area less often: do more work between exchanges, combine messages, or compute while they travel. More bandwidth will not help."

	case WideArea:
		v.Headline = "The run is bound by the wide area."
		say("Even the busiest rank waits on it for %s, with no site late.", a.ofRun(a.spent[WideArea]+a.spent[Bandwidth]-a.starved))
		v.Advice = "Measure the links with farspan tune --write, and record another run."
		if l := a.links.unrated; l.WireBytes > 0 {
			say("The link %s averages %s. The site file gives it no bandwidth, so the record cannot tell a full link from a long one.",
				l.route(), words.Rate(Ratio(float64(l.WireBytes), a.Seconds)))
		} else if l := a.links.fullest; l.sending > 0 {
			say("The link %s alone sends for %s, and all links together for %s. The rest of the waiting is for bandwidth if they send in turn, and for latency if at once.",
				l.route(), a.ofRun(l.sending), words.Seconds(a.links.allSending))
			v.Advice = "Send less between the sites, or compute while the data travels."
		}

	case InSite:
		v.Headline = fmt.Sprintf("The run is bound by messages within %s.", at(a.sites[a.busiest].Name))
		say("Even the busiest rank waits for its own site for %s.", cost)
		v.Advice = "Use fewer ranks there or give each more work, and check that no two share a core. The wide area is not the cause."
	}
	v.Evidence = append(v.Evidence, a.asides(v)...)
}

// asides tells what else the user would meet on curing the bottleneck.
func (a *analysis) asides(v *Verdict) (notes []string) {
	for _, p := range v.Budget {
		told := p.Cause == v.Bottleneck || p.Cause == Bandwidth && v.Bottleneck == WideArea
		if p.Cause != Processors && !told && p.Seconds >= oneLoss*a.Seconds {
			notes = append(notes, fmt.Sprintf("The next largest loss: %s, %s.", strings.ToLower(p.Cause.Label()), a.ofRun(p.Seconds)))
			break
		}
	}
	const tolerance = 1.1
	switch l := a.links.fullest; {
	case l.sending > tolerance*a.Seconds:
		notes = append(notes, fmt.Sprintf("The link %s carried more than its bandwidth in the site file allows, so that figure is too low. farspan tune measures it.", l.route()))
	case l.sending >= full*a.Seconds && v.Bottleneck != Bandwidth:
		notes = append(notes, fmt.Sprintf("The link %s sends for %s of the run, so it would soon limit a faster one.", l.route(), words.Percent(l.sending/a.Seconds)))
	}
	return notes
}

func (a *analysis) ofRun(seconds float64) string {
	return fmt.Sprintf("%s (%s of the run)", words.Seconds(seconds), words.Percent(Ratio(seconds, a.Seconds)))
}

func (l link) route() string { return "from " + words.Name(l.From) + " to " + words.Name(l.To) }
