package verdict

import (
	"slices"

	"github.com/farspan-hpc/farspan/internal/record"
)

const (
	// A link that sends for this much of a run is full: the rest goes in starting and in packets' headers.
	full = 0.8

	// No path between computing sites is filled by fewer bytes a second than this.
	trickle = 100e3 / 8

	nearlyAll = 0.9
)

// Sending returns the seconds that a link's traffic takes at its bandwidth, or 0 if that is unknown.
func Sending(l record.Link) float64 { return Ratio(float64(l.WireBytes), l.BytesPerSecond) }

type link struct {
	record.Link
	sending float64
}

func (l link) touches(site string) bool { return l.From == site || l.To == site }

// links are those that carried anything. Each one singled out is zero if there is none such.
type links struct {
	all        []link
	fullest    link
	farthest   link
	unrated    link   // the one that carried most of those without a bandwidth
	source     string // the site that sends nearly all of the traffic
	allSending float64
	inbound    map[string]float64 // for each site, the longest that a link sent to it
}

func sending(l *link) float64 { return l.sending }
func latency(l *link) float64 { return l.Latency }

func measureLinks(r *record.Record) links {
	ls := links{inbound: make(map[string]float64)}
	sent, total := make(map[string]float64), 0.0
	for _, l := range r.Links {
		if l.WireBytes > 0 {
			ls.all = append(ls.all, link{l, Sending(l)})
			sent[l.From] += float64(l.WireBytes)
			ls.allSending += Sending(l)
			total += float64(l.WireBytes)
			ls.inbound[l.To] = max(ls.inbound[l.To], Sending(l))
			if l.BytesPerSecond == 0 && l.WireBytes > ls.unrated.WireBytes {
				ls.unrated = link{Link: l}
			}
		}
	}
	for site, bytes := range sent {
		if bytes > nearlyAll*total {
			ls.source = site
		}
	}
	if len(ls.all) > 0 {
		ls.fullest, ls.farthest = ls.all[largest(ls.all, sending)], ls.all[largest(ls.all, latency)]
	}
	return ls
}

// blame names the cause of the waiting in a run that neither computing nor the fullest link explains.
func (ls links) blame(waiting, run float64) Cause {
	// A few busy links that send in turn, as in a scatter and a gather, look just like latency.
	const turns = 3
	inTurn := min(ls.allSending-ls.fullest.sending, turns*ls.fullest.sending)
	switch {
	case ls.fullest.sending >= full*run:
		return Bandwidth
	case len(ls.all) == 0 || float64(ls.unrated.WireBytes) > trickle*run || inTurn >= waiting*full:
		return WideArea
	}
	return Latency
}

// remaining returns the fraction of a cost, which worst has most of, that stays when a site leaves.
func (ls links) remaining(site string, worst link, cost func(*link) float64) float64 {
	if !worst.touches(site) || cost(&worst) == 0 {
		return 1
	}
	others := slices.DeleteFunc(slices.Clone(ls.all), func(l link) bool { return l.touches(site) })
	if len(others) == 0 {
		return 0
	}
	return Ratio(cost(&others[largest(others, cost)]), cost(&worst))
}
