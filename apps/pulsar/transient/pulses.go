package transient

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// A Pulse is a single pulse, at the trial DM and the width that suit it best.
type Pulse struct {
	DM           float64 `json:"dm"`
	Time         float64 `json:"time_s"` // of its middle, at the top of the band
	SNR          float64 `json:"snr"`
	Width        float64 `json:"width_s"`
	Sigma        float64 `json:"sigma"`        // allowing for every boxcar that was tried
	Interference bool    `json:"interference"` // it is as strong at DM 0

	event Event
}

// Merge joins the events of all the series, which it reorders, into pulses:
// the strongest first, and interference after the rest. There are at most
// MaxPulses of either kind.
//
// A pulse shows at other DMs than its own, smeared over the sweep that is left
// uncorrected: after its time at a lower DM, and before it at a higher one.
// Weaker events there are taken for its echoes.
func Merge(g detect.Grid, events []Event) []Pulse {
	slices.SortStableFunc(events, byStrength)
	dms := make([]float64, g.Trials.Count)
	for trial := range dms {
		dms[trial] = g.Trials.DM(trial)
	}
	atFirst := slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Trial > 0 })
	pulses, interference := []Pulse{}, []Pulse{}
	for i, e := range events {
		causes := func(p Pulse) bool { return p.causes(g, e, dms[e.Trial]) }
		if slices.ContainsFunc(pulses, causes) || slices.ContainsFunc(interference, causes) {
			continue
		}
		e = sharpest(events[i:])
		p := Pulse{
			DM: dms[e.Trial], Time: (float64(e.Start) + float64(e.Width)/2) * g.Resolution,
			SNR: e.SNR, Width: float64(e.Width) * g.Resolution, Sigma: detect.Sigma(e.Surprise, tries(g)), event: e,
		}
		if j := slices.IndexFunc(atFirst, func(first Event) bool { return e.covers(first, 0) }); j >= 0 {
			first := atFirst[j].SNR
			if e.rivals(atFirst[j]) {
				first = e.SNR * atFirst[j].height() / e.height()
			}
			p.Interference = g.Undispersed(first, e.SNR)
		}
		if p.Interference {
			interference = append(interference, p)
		} else if pulses = append(pulses, p); len(pulses) == MaxPulses {
			break
		}
	}
	slices.SortStableFunc(pulses, func(a, b Pulse) int { return byStrength(a.event, b.event) })
	return append(pulses, interference[:min(len(interference), MaxPulses)]...)
}

// Each series has its own estimate of the noise, and their errors can outweigh
// what a bright pulse loses at the wrong DM. So S/N within this ratio decides nothing.
const tie = 0.75

// sharpest returns the highest of the first event and its rivals.
func sharpest(events []Event) Event {
	best := events[0]
	for _, e := range events[1:] {
		if e.SNR < tie*events[0].SNR {
			break
		}
		if events[0].rivals(e) && e.height() > best.height() {
			best = e
		}
	}
	return best
}

// rivals reports whether other is much like e, in time, width and strength.
func (e Event) rivals(other Event) bool {
	return e.covers(other, 0) && other.SNR >= tie*e.SNR && max(e.Width, other.Width) <= 2*min(e.Width, other.Width)
}

// height returns e's S/N in white noise of unit variance.
func (e Event) height() float64 { return e.SNR * e.Deviation / math.Sqrt(float64(e.Width)) }

// Same reports whether p and other, from searches of different bins, can be one pulse.
func (p Pulse) Same(g detect.Grid, other Pulse) bool { return p.causes(g, other.event, other.DM) }

// causes reports whether e, which was seen at dm, can be an echo of p.
func (p Pulse) causes(g detect.Grid, e Event, dm float64) bool {
	return p.event.covers(e, int(math.Round((p.DM-dm)*g.Sweep/g.Resolution)))
}
