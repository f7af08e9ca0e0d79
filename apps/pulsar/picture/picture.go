// Package picture draws the diagnostic plots by which astronomers judge a candidate or a single pulse.
package picture

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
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

// A sheet is a picture's content: a profile above a map with the same horizontal axis, and S/N against DM beside them.
type sheet struct {
	title, caption string
	interference   bool
	across, up     string      // the names of the map's axes
	ticks          plot.Ticker // of the horizontal one
	profile        []float32
	plane          plane
	byDM           []detect.Strength
	dm             float64
}

// A plane is a plotter.GridXYZ whose columns divide the span from left to right.
type plane struct {
	rows        [][]float32
	left, right float64
	y           func(row int) float64
}

func (p plane) Dims() (columns, rows int) { return len(p.rows[0]), len(p.rows) }
func (p plane) Y(row int) float64         { return p.y(row) }
func (p plane) Z(column, row int) float64 { return float64(p.rows[row][column]) }

func (p plane) X(column int) float64 {
	return p.left + (p.right-p.left)*(float64(column)+0.5)/float64(len(p.rows[0]))
}

func (s sheet) writePNG(w io.Writer) error {
	image := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
	page := draw.Crop(draw.New(image), margin, -margin, margin/2, -margin)

	corner := vg.Point{X: page.Min.X, Y: page.Max.Y}
	page.FillText(style(17, ink), corner, s.title)
	corner.Y -= vg.Points(24)
	page.FillText(style(10.5, muted), corner, s.caption)
	if s.interference {
		warning := style(10.5, accent)
		warning.XAlign = text.XRight
		page.FillText(warning, vg.Point{X: page.Max.X, Y: corner.Y - vg.Points(14)}, "Probably interference")
	}
	page.Max.Y -= heading

	left, right := draw.Crop(page, 0, -0.45*width, 0, 0), draw.Crop(page, 0.54*width, 0, 0, 0)
	upper, lower := draw.Crop(left, 0, 0, 0.52*height, 0), draw.Crop(left, 0, 0, 0, -0.3*height)
	// The two share their horizontal axis, whatever the width of their labels.
	for _, panel := range []struct {
		plot   *plot.Plot
		canvas draw.Canvas
	}{{s.profilePlot(), upper}, {s.planePlot(), lower}} {
		panel.plot.X.Min, panel.plot.X.Max, panel.plot.X.Tick.Marker = s.plane.left, s.plane.right, s.ticks
		panel.canvas.Min.X += left.Min.X + 0.7*vg.Inch - panel.plot.DataCanvas(panel.canvas).Min.X
		panel.plot.Draw(panel.canvas)
	}
	s.trialsPlot().Draw(right)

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
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(roundTicks), plot.TickerFunc(roundTicks)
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

// roundTicks marks up to seven multiples of 1, 2 or 5 times a power of ten.
func roundTicks(start, end float64) (ticks []plot.Tick) {
	if !(end > start) {
		return nil
	}
	step := math.Pow(10, math.Floor(math.Log10((end-start)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if end-start > 6*step {
			step *= factor
		}
	}
	for i := int64(math.Ceil(start / step)); float64(i)*step <= end; i++ {
		ticks = append(ticks, plot.Tick{Value: float64(i) * step, Label: fmt.Sprintf("%.8g", float64(i)*step)})
	}
	return ticks
}

func (s sheet) profilePlot() *plot.Plot {
	p, points := newPlot("", "Profile (σ)"), make(plotter.XYs, len(s.profile))
	for i, v := range s.profile {
		points[i] = plotter.XY{X: s.plane.X(i), Y: float64(v)}
	}
	addCurve(p, points)
	p.X.Tick.Label.Color = color.Transparent // they keep their width, and the panels their alignment
	return p
}

func (s sheet) planePlot() *plot.Plot {
	p := newPlot(s.across, s.up)
	dark := color.RGBA{0x0d, 0x0f, 0x2b, 0xff}
	glow, _ := moreland.NewLuminance([]color.Color{dark, trace, accent, color.RGBA{0xff, 0xf3, 0xbf, 0xff}}) // cannot fail, as they grow lighter
	if rows := s.plane.rows; len(rows) == 1 {                                                                // a raster needs two, to know their height
		y := s.plane.y(0)
		s.plane.rows, s.plane.y = [][]float32{rows[0], rows[0]}, func(row int) float64 { return y + float64(row) - 0.5 }
		p.Y.Tick.Marker = plot.ConstantTicks{{Value: y, Label: fmt.Sprintf("%.6g", y)}}
	}
	heat := plotter.NewHeatMap(s.plane, glow.Palette(255))
	heat.Min, heat.Max, heat.Underflow = -2, max(heat.Max, 4), dark
	heat.Rasterized = true // or seams show between the cells
	p.Add(heat)
	return p
}

func (s sheet) trialsPlot() *plot.Plot {
	p, points := newPlot(dmAxis, "S/N"), make(plotter.XYs, len(s.byDM))
	for i, at := range s.byDM {
		points[i] = plotter.XY{X: at.DM, Y: at.SNR}
	}
	addCurve(p, points)
	p.Add(&plotter.Scatter{XYs: points, GlyphStyleFunc: func(i int) draw.GlyphStyle {
		if points[i].X == s.dm {
			return draw.GlyphStyle{Color: accent, Radius: 4.5, Shape: draw.CircleGlyph{}}
		}
		return draw.GlyphStyle{Color: trace, Radius: min(2.2, 100/vg.Length(len(points))), Shape: draw.CircleGlyph{}}
	}})
	return p
}
