package transient

import (
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// The size of a View.
const (
	shownTimes  = 160
	shownTrials = 129
)

// A View is a pulse's surroundings in time and DM, in standard deviations of the noise at its own DM.
type View struct {
	Start, Step float64           // seconds: the first column's start, and a column's length
	Profile     []float32         // at the pulse's DM
	Plane       [][]float32       // the S/N of a boxcar of the pulse's width, for each DM of ByDM
	ByDM        []detect.Strength // the highest of each row, where the pulse can be
}

// View returns the surroundings of p in the series that it was found in.
func (p Pulse) View(g detect.Grid, series [][]float32) View {
	e := p.event
	step := max(1, e.Width/4)
	span := (e.Width + step/2) / step
	before := min(e.Start/step, (shownTimes-span)/2)
	start := e.Start - before*step
	columns := min(shownTimes, (g.Bins-start)/step)
	v := View{Start: float64(start) * g.Resolution, Step: float64(step) * g.Resolution}

	// The DMs reach to where the pulse is smeared over the view's width.
	smear := func(trial int) float64 { return (p.DM - g.Trials.DM(trial)) * g.Sweep / v.Step }
	reach := 8
	for reach < g.Trials.Count && math.Abs(smear(max(0, e.Trial-reach))) < shownTimes/2 && math.Abs(smear(min(g.Trials.Count-1, e.Trial+reach))) < shownTimes/2 {
		reach++
	}
	stride := 1 + (2*reach)/shownTrials
	for trial := e.Trial - min(reach, e.Trial)/stride*stride; trial <= min(e.Trial+reach, g.Trials.Count-1); trial += stride {
		sums := make([]float32, columns)
		for i := range sums {
			sums[i] = detect.Mean(series[trial][start+i*step:][:step]) * float32(step)
		}
		level := detect.Median(slices.Clone(sums))
		for i := range sums {
			sums[i] = (sums[i] - level) / float32(e.Deviation/math.Sqrt(float64(e.Width)/float64(step)))
		}
		if trial == e.Trial {
			v.Profile = sums
		}
		row := make([]float32, columns)
		for i := range row {
			boxcar := sums[max(0, i-span/2):min(columns, i-span/2+span)]
			row[i] = detect.Mean(boxcar) * float32(math.Sqrt(float64(len(boxcar))))
		}
		middle, shift := before+span/2, int(smear(trial))
		near := row[max(0, middle-span+min(shift, 0)):min(columns, middle+span+max(shift, 0))]
		v.Plane, v.ByDM = append(v.Plane, row), append(v.ByDM, detect.Strength{DM: g.Trials.DM(trial), SNR: float64(slices.Max(near))})
	}
	return v
}
