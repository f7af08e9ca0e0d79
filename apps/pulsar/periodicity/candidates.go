package periodicity

import (
	"cmp"
	"slices"
)

// The size of a candidate's diagnostics.
const (
	shownPhases = 128
	shownParts  = 32
)

// A Candidate is a possible pulsar, at the trial DM and the period that fold best.
type Candidate struct {
	DM     float64 `json:"dm"`
	Period float64 `json:"period_s"`
	SNR    float64 `json:"snr"`
	Width  float64 `json:"width_s"` // of the boxcar that gave SNR

	// Profiles are in standard deviations of the noise, with the pulse in the middle.
	Profile []float64   `json:"-"`
	Parts   [][]float64 `json:"-"` // the profiles of equal, successive parts of the series
	ByTrial []float64   `json:"-"` // SNR at each trial DM
}

// Candidates merges the peaks of all the series, and returns one candidate for
// each signal, strongest first. dm gives the DM of a trial.
func Candidates(g Grid, series [][]float32, peaks []Peak, dm func(trial int) float64) []Candidate {
	candidates := []Candidate{}
	if len(peaks) == 0 {
		return candidates
	}
	folders := make([]folder, len(series))
	for trial, s := range series {
		folders[trial] = newFolder(g, s)
	}
	g.sift(slices.Clone(peaks), func(peak Peak) float64 {
		// A stronger pulsar would pass for noise in this one's folds, or for its pulse.
		if n := len(candidates); n > 0 {
			for trial, f := range folders {
				folders[trial] = f.without(1 / candidates[n-1].Period)
			}
		}
		f := folders[peak.Trial]
		p := f.fundamental(f.refine(peak.Frequency))
		trial, _ := bestTrial(folders, p.frequency)
		if trial != peak.Trial {
			p = folders[trial].refine(p.frequency)
		}
		trial, byTrial := bestTrial(folders, p.frequency)
		candidates = append(candidates, folders[trial].candidate(p.frequency, dm(trial), byTrial))
		return p.frequency
	})
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(b.SNR, a.SNR) })
	return candidates
}

func bestTrial(folders []folder, frequency float64) (trial int, snr []float64) {
	for _, f := range folders {
		snr = append(snr, f.pulse(frequency).snr)
	}
	return slices.Index(snr, slices.Max(snr)), snr
}

func (f folder) candidate(frequency, dm float64, byTrial []float64) Candidate {
	p, n := f.pulse(frequency), len(f.series)
	phases := f.grid.phaseBins(frequency, shownPhases)
	c := Candidate{
		DM: dm, Period: 1 / frequency, SNR: p.snr, Width: p.width / frequency,
		Profile: f.standardised(p, phases, 0, n), ByTrial: byTrial,
	}
	parts := min(shownParts, int(frequency*f.grid.Duration())) // each of a whole turn at least
	for i := range parts {
		c.Parts = append(c.Parts, f.standardised(p, phases, i*n/parts, (i+1)*n/parts))
	}
	return c
}
