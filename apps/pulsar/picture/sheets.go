package picture

import (
	"fmt"
	"io"

	"gonum.org/v1/plot"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

const dmAxis = "Trial DM (pc/cm³)"

// Candidate draws c as a PNG: its profile, its phase against time, and its S/N against DM.
func Candidate(w io.Writer, caption string, g detect.Grid, c periodicity.Candidate) error {
	var ticks plot.ConstantTicks
	for _, phase := range []float64{-0.5, -0.25, 0, 0.25, 0.5} {
		ticks = append(ticks, plot.Tick{Value: phase, Label: fmt.Sprint(phase)})
	}
	middle := func(part int) float64 { return (float64(part) + 0.5) / float64(len(c.Parts)) * g.Duration() }
	return sheet{
		title:   fmt.Sprintf("Period %.6f ms     DM %.6g pc/cm³     S/N %.1f", c.Period*1e3, c.DM, c.SNR),
		caption: caption, interference: c.Interference,
		across: "Pulse phase (turns)", up: "Time (s)", ticks: ticks,
		profile: c.Profile, plane: plane{c.Parts, -0.5, 0.5, middle}, byDM: c.ByDM, dm: c.DM,
	}.writePNG(w)
}

// Pulse draws p as a PNG: its profile, DM against time, and its S/N against DM.
func Pulse(w io.Writer, caption string, p transient.Pulse, v transient.View) error {
	left := (v.Start - p.Time) * 1e3
	dm := func(row int) float64 { return v.ByDM[row].DM }
	return sheet{
		title:   fmt.Sprintf("Pulse at %.6f s     DM %.6g pc/cm³     S/N %.1f     width %.3g ms", p.Time, p.DM, p.SNR, p.Width*1e3),
		caption: caption, interference: p.Interference,
		across: "Time from the pulse (ms)", up: dmAxis, ticks: plot.TickerFunc(roundTicks),
		profile: v.Profile, plane: plane{v.Plane, left, left + float64(len(v.Profile))*v.Step*1e3, dm}, byDM: v.ByDM, dm: p.DM,
	}.writePNG(w)
}
