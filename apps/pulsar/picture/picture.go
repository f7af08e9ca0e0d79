// Package picture draws the diagnostic plots by which astronomers judge a candidate.
package picture

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
)

const (
	width, height = 10 * vg.Inch, 5.6 * vg.Inch
	margin        = 0.25 * vg.Inch
	heading       = 0.75 * vg.Inch
	dotsPerInch   = 144
)

var (
	ink    = color.RGBA{0x22, 0x27, 0x33, 0xff}
	muted  = color.RGBA{0x66, 0x6e, 0x7d, 0xff}
	faint  = color.RGBA{0xe4, 0xe7, 0xec, 0xff}
	trace  = color.RGBA{0x3b, 0x3f, 0xa8, 0xff}
	accent = color.RGBA{0xe8, 0x59, 0x0c, 0xff}
)

// WritePNG draws c, which a search by plan found in the named recording: its
// profile, its phase against time, and its S/N against DM.
func WritePNG(w io.Writer, name string, plan dedisperse.Plan, c periodicity.Candidate) error {
	duration := float64(plan.Bins) * plan.Resolution()
	image := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
	page := draw.Crop(draw.New(image), margin, -margin, margin/2, -margin)

	corner := vg.Point{X: page.Min.X, Y: page.Max.Y}
	page.FillText(style(17, ink), corner, fmt.Sprintf("Period %.6f ms     DM %g pc/cm³     S/N %.1f", c.Period*1e3, c.DM, c.SNR))
	corner.Y -= vg.Points(24)
	page.FillText(style(10.5, muted), corner, fmt.Sprintf("%s: %.3g s of %g to %g MHz, de-dispersed coherently into bins of %.3g µs",
		name, duration, plan.Format.Bottom(), plan.Format.Top(), plan.Resolution()*1e6))
	page.Max.Y -= heading

	left, right := draw.Crop(page, 0, -0.45*width, 0, 0), draw.Crop(page, 0.54*width, 0, 0, 0)
	upper, lower := draw.Crop(left, 0, 0, 0.52*height, 0), draw.Crop(left, 0, 0, 0, -0.3*height)
	profile, parts := profilePlot(c), partsPlot(c, duration)
	// The two share their phase axis, whatever the width of their labels.
	for _, panel := range []struct {
		plot   *plot.Plot
		canvas draw.Canvas
	}{{profile, upper}, {parts, lower}} {
		panel.canvas.Min.X += left.Min.X + 0.6*vg.Inch - panel.plot.DataCanvas(panel.canvas).Min.X
		panel.plot.Draw(panel.canvas)
	}
	trialsPlot(c, plan.Trials).Draw(right)

	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}

func style(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: sans(size), YAlign: text.YTop, Handler: plot.DefaultTextHandler}
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	p.Y.Tick.Marker = plot.TickerFunc(roundTicks)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Label.Padding = 0, 4
		axis.Color, axis.Tick.Color, axis.Tick.Length = muted, muted, 4
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = sans(11), ink
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans(9.5), muted
	}
	return p
}

// addCurve adds a line through points, over a grid and with room above it.
func addCurve(p *plot.Plot, points plotter.XYs) {
	rule := draw.LineStyle{Color: faint, Width: 0.6}
	p.Add(&plotter.Grid{Vertical: rule, Horizontal: rule}, &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: trace, Width: 1.5}})
	p.Y.Min = min(0, p.Y.Min)
	room := 0.06 * (p.Y.Max - p.Y.Min)
	if p.Y.Max += room; p.Y.Min < 0 {
		p.Y.Min -= room
	}
}

// phases labels the phase axis, on which the pulse is at 0.
func phases(p *plot.Plot, labelled bool) {
	var ticks plot.ConstantTicks
	for _, phase := range []float64{-0.5, -0.25, 0, 0.25, 0.5} {
		ticks = append(ticks, plot.Tick{Value: phase, Label: fmt.Sprint(phase)})
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = -0.5, 0.5, ticks
	if !labelled {
		p.X.Tick.Label.Color = color.Transparent // they keep their width, and the panels their alignment
	}
}

func phase(bin, bins int) float64 { return (float64(bin)+0.5)/float64(bins) - 0.5 }

func profilePlot(c periodicity.Candidate) *plot.Plot {
	p, points := newPlot("", "Profile (σ)"), make(plotter.XYs, len(c.Profile))
	for i, v := range c.Profile {
		points[i] = plotter.XY{X: phase(i, len(points)), Y: v}
	}
	addCurve(p, points)
	phases(p, false)
	return p
}

// A waterfall is a candidate's parts as a plotter.GridXYZ.
type waterfall struct {
	parts    [][]float64
	duration float64
}

func (w waterfall) Dims() (columns, rows int) { return len(w.parts[0]), len(w.parts) }
func (w waterfall) X(column int) float64      { return phase(column, len(w.parts[0])) }
func (w waterfall) Y(row int) float64         { return (phase(row, len(w.parts)) + 0.5) * w.duration }
func (w waterfall) Z(column, row int) float64 { return w.parts[row][column] }

// roundTicks marks up to six multiples of 1, 2 or 5 times a power of ten, from 0 on.
func roundTicks(_, end float64) (ticks []plot.Tick) {
	if !(end > 0) {
		return nil
	}
	step := math.Pow(10, math.Floor(math.Log10(end/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if end > 6*step {
			step *= factor
		}
	}
	for at := 0.0; at <= end; at += step {
		ticks = append(ticks, plot.Tick{Value: at, Label: fmt.Sprintf("%.6g", at)})
	}
	return ticks
}

func partsPlot(c periodicity.Candidate, duration float64) *plot.Plot {
	p := newPlot("Pulse phase (turns)", "Time (s)")
	dark := color.RGBA{0x0d, 0x0f, 0x2b, 0xff}
	glow, _ := moreland.NewLuminance([]color.Color{dark, trace, accent, color.RGBA{0xff, 0xf3, 0xbf, 0xff}}) // cannot fail, as they grow lighter
	heat := plotter.NewHeatMap(waterfall{c.Parts, duration}, glow.Palette(255))
	heat.Min, heat.Underflow = max(heat.Min, -2), dark
	p.Add(heat)
	phases(p, true)
	return p
}

func trialsPlot(c periodicity.Candidate, trials dedisperse.Trials) *plot.Plot {
	p, points := newPlot("Trial DM (pc/cm³)", "S/N"), make(plotter.XYs, len(c.ByTrial))
	for i, snr := range c.ByTrial {
		points[i] = plotter.XY{X: trials.DM(i), Y: snr}
	}
	addCurve(p, points)
	best := slices.Index(c.ByTrial, c.SNR)
	p.Add(&plotter.Scatter{XYs: points, GlyphStyleFunc: func(i int) draw.GlyphStyle {
		if i == best {
			return draw.GlyphStyle{Color: accent, Radius: 4.5, Shape: draw.CircleGlyph{}}
		}
		return draw.GlyphStyle{Color: trace, Radius: min(2.2, 100/vg.Length(len(points))), Shape: draw.CircleGlyph{}}
	}})
	return p
}
