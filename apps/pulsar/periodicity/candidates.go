package periodicity

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

const (
	minSNR   = 6                 // that a fold must reach, to confirm a peak
	maxLeads = 3 * MaxCandidates // followed up in one search

	leastPulsarDM = 2 // pc/cm³: even the nearest have more

	// A candidate is folded at so many trials over the whole range, and at those this near its peak's.
	spreadTrials = 64
	nearTrials   = 16
)

// A Candidate is a possible pulsar, at the trial DM and the period that fold best.
type Candidate struct {
	DM           float64 `json:"dm"`
	Period       float64 `json:"period_s"`
	SNR          float64 `json:"snr"`
	Width        float64 `json:"width_s"`      // at half maximum, of the Gaussian pulse that gave SNR
	Sigma        float64 `json:"sigma"`        // of its best sum of harmonics, allowing for every sum that was tried
	Interference bool    `json:"interference"` // it is as strong at DM 0, or seems to be the mains

	// Profiles are in standard deviations of the noise, with the pulse in the middle.
	Profile []float32         `json:"-"`
	Parts   [][]float32       `json:"-"` // the profiles of equal, successive parts of the series
	ByDM    []detect.Strength `json:"-"`
}

// A Crew runs a Searcher's methods on the series of the given trials, wherever
// it likes, and returns their results in order.
type Crew interface {
	Follow(ctx context.Context, trials []int, leads []Lead) ([]Fold, error)
	Strengths(ctx context.Context, trials []int, filters []Filter) ([][]float64, error)
}

// A find is a peak that its fold has confirmed.
type find struct {
	peak Peak
	fold Fold
}

// Candidates merges the peaks of all the series, which it takes over, and returns one
// candidate for each signal: the strongest first, and interference after the rest.
func Candidates(ctx context.Context, g detect.Grid, peaks []Peak, crew Crew) ([]Candidate, error) {
	finds, err := confirm(ctx, newSieve(g, peaks), crew)
	if err != nil || len(finds) == 0 {
		return []Candidate{}, err
	}
	trials, filters := g.Spread(0, g.Trials.Count, spreadTrials), make([]Filter, len(finds))
	for i, f := range finds {
		trials, filters[i] = append(trials, g.Spread(f.peak.Trial-nearTrials, f.peak.Trial+nearTrials, spreadTrials)...), f.fold.Filter
	}
	slices.Sort(trials)
	trials = slices.Compact(trials)
	snr, err := crew.Strengths(ctx, trials, filters)
	if err != nil {
		return nil, err
	}

	candidates, bestTrials, leads := make([]Candidate, len(finds)), make([]int, len(finds)), make([]Lead, len(finds))
	for i, f := range finds {
		c, best := &candidates[i], 0
		for j, trial := range trials {
			if c.ByDM = append(c.ByDM, detect.Strength{DM: g.Trials.DM(trial), SNR: snr[j][i]}); snr[j][i] > snr[best][i] {
				best = j
			}
		}
		c.DM, c.Sigma = c.ByDM[best].DM, detect.Sigma(f.peak.Surprise, tries(g))
		least, most := snr[0][i], snr[best][i] // at the least DM, and at the best
		c.Interference = g.Undispersed(least, most) || nearMains(f.fold.Filter.Frequency) && (least > 0.8*most || c.DM < leastPulsarDM)
		bestTrials[i], leads[i] = trials[best], newLead(f.fold.Filter.Frequency, finds[:i])
		leads[i].Fundamental = true
	}
	folds, err := crew.Follow(ctx, bestTrials, leads)
	if err != nil {
		return nil, err
	}
	for i := range folds {
		candidates[i].describe(&folds[i])
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int {
		if a.Interference == b.Interference {
			return cmp.Compare(b.SNR, a.SNR)
		} else if a.Interference {
			return 1
		}
		return -1
	})
	return candidates, nil
}

// confirm follows up the peaks that pass the sieve. What each proves to be decides
// which of the weaker ones pass, so they go in waves, which double. The
// waves do not depend on the crew's size, and so neither does the result.
func confirm(ctx context.Context, s *sieve, crew Crew) (finds []find, err error) {
	for followed := 0; followed < maxLeads && len(finds) < MaxCandidates; {
		wave := s.next(min(followed+1, MaxCandidates-len(finds)), Peak.signal)
		if len(wave) == 0 {
			break
		}
		followed += len(wave)
		trials, leads := make([]int, len(wave)), make([]Lead, len(wave))
		for i, p := range wave {
			trials[i], leads[i] = p.Trial, newLead(p.Frequency, finds)
		}
		folds, err := crew.Follow(ctx, trials, leads)
		if err != nil {
			return nil, err
		}
		for i, p := range wave {
			fold := &folds[i]
			if !s.passes(p, s.found) {
				continue
			}
			if fold.SNR < minSNR || slices.ContainsFunc(finds, func(f find) bool { return related(s.grid, f.fold.Filter.Frequency, fold.Filter.Frequency) }) {
				s.found = append(s.found, p.signal()) // or it comes up again at each DM
				continue
			}
			finds, s.found = append(finds, find{p, *fold}), append(s.found, listed(fold.Filter.Frequency, fold.Powers[:fold.Filter.Harmonics]))
		}
	}
	return finds, nil
}

// related reports whether one frequency is a harmonic of the other, as far as the series can tell.
func related(g detect.Grid, a, b float64) bool {
	return math.Abs(math.Remainder(max(a, b), min(a, b)))*g.Duration() < 1
}

func newLead(frequency float64, stronger []find) Lead {
	lead := Lead{Frequency: frequency}
	for i := range stronger {
		lead.Stronger[i] = stronger[i].fold.Filter.Frequency
	}
	return lead
}

// describe fills in c from its last fold.
func (c *Candidate) describe(f *Fold) {
	c.Period, c.SNR, c.Profile = 1/f.Filter.Frequency, f.SNR, f.Profile[:f.Phases]
	c.Width = f.Width * c.Period
	for i := range f.Parts {
		c.Parts = append(c.Parts, f.ByPart[i][:f.Phases])
	}
}
