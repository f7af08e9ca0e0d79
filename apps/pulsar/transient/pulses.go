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
	for _, e := range events {
		causes := func(p Pulse) bool { return p.causes(g, e, dms[e.Trial]) }
		if slices.ContainsFunc(pulses, causes) || slices.ContainsFunc(interference, causes) {
			continue
		}
		p := Pulse{
			DM: dms[e.Trial], Time: (float64(e.Start) + float64(e.Width)/2) * g.Resolution,
			SNR: e.SNR, Width: float64(e.Width) * g.Resolution, Sigma: detect.Sigma(e.Surprise, tries(g)), event: e,
		}
		if i := slices.IndexFunc(atFirst, func(first Event) bool { return e.covers(first, 0) }); i >= 0 {
			p.Interference = g.Undispersed(atFirst[i].SNR, e.SNR)
		}
		if p.Interference {
			interference = append(interference, p)
		} else if pulses = append(pulses, p); len(pulses) == MaxPulses {
			break
		}
	}
	return append(pulses, interference[:min(len(interference), MaxPulses)]...)
}

// Same reports whether p and other, from searches of different bins, can be one pulse.
func (p Pulse) Same(g detect.Grid, other Pulse) bool { return p.causes(g, other.event, other.DM) }

// causes reports whether e, which was seen at dm, can be an echo of p.
func (p Pulse) causes(g detect.Grid, e Event, dm float64) bool {
	return p.event.covers(e, int(math.Round((p.DM-dm)*g.Sweep/g.Resolution)))
}
