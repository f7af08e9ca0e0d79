package report

import (
	"errors"
	"fmt"
	"image/color"
	"io/fs"
	"math"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

const (
	chartWidth  = 9 * vg.Inch
	lineHeight  = 0.24 * vg.Inch
	chartMargin = 0.1 * vg.Inch
	keyWidth    = 1.5 * vg.Inch
	chartDPI    = 130
)

// peerStyle tells peers apart by shape as well as by colour (Okabe and Ito's).
func peerStyle(i int) draw.GlyphStyle {
	styles := []draw.GlyphStyle{
		{Color: color.RGBA{86, 180, 233, 255}, Shape: draw.CircleGlyph{}},
		{Color: color.RGBA{0, 70, 140, 255}, Shape: draw.BoxGlyph{}},
		{Color: color.RGBA{230, 159, 0, 255}, Shape: draw.PyramidGlyph{}},
		{Color: color.RGBA{213, 94, 0, 255}, Shape: draw.BoxGlyph{}},
		{Color: color.RGBA{0, 158, 115, 255}, Shape: draw.CircleGlyph{}},
		{Color: color.RGBA{204, 121, 167, 255}, Shape: draw.PyramidGlyph{}},
	}
	style := styles[i%len(styles)]
	style.Radius = 3.5
	return style
}

// A dotChart has a line for each row, and on it a dot for each peer at log2 of farspan's advantage.
type dotChart struct {
	lines []plot.Tick
	peers []string
	dots  map[string]plotter.XYs
}

func (r *Report) dotChart() dotChart {
	c := dotChart{dots: map[string]plotter.XYs{}}
	for _, row := range r.Rows {
		ours, peers := row.with(Farspan), row.with(Peer)
		peers = slices.DeleteFunc(peers, func(f Figure) bool { return f.Value <= 0 })
		if row.ChartLabel == "" || len(peers) == 0 || len(ours) == 0 || ours[0].Value <= 0 {
			continue
		}
		y := -float64(len(c.lines))
		c.lines = append(c.lines, plot.Tick{Value: y, Label: row.ChartLabel})
		for _, peer := range peers {
			c.peers = include(c.peers, peer.Column)
			c.dots[peer.Column] = append(c.dots[peer.Column], plotter.XY{X: math.Log2(row.advantage(ours[0], peer)), Y: y})
		}
	}
	return c
}

// saveChart draws the chart. With nothing to draw, it removes an earlier run's.
func (r *Report) saveChart(path string) error {
	c := r.dotChart()
	if len(c.lines) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	p, key, err := c.plot()
	if err != nil {
		return err
	}
	image := vgimg.NewWith(vgimg.UseWH(chartWidth, vg.Inch+lineHeight*vg.Length(len(c.lines))), vgimg.UseDPI(chartDPI))
	page := draw.Crop(draw.New(image), chartMargin, -chartMargin, chartMargin, -chartMargin)
	p.Draw(draw.Crop(page, 0, -keyWidth, 0, 0))
	key.Draw(draw.Crop(page, page.Size().X-keyWidth+2*chartMargin, 0, 0, 0))
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(file)
	return errors.Join(err, file.Close())
}

func (c dotChart) plot() (*plot.Plot, plot.Legend, error) {
	p, key := plot.New(), plot.NewLegend()
	key.Top, key.Left, key.Padding = true, true, 3
	key.Add("against")
	p.X.Label.Text = "farspan's advantage (left of 1×, the peer wins)"
	for _, style := range []*draw.TextStyle{&p.X.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &key.TextStyle} {
		style.Font.Variant, style.Font.Size = "Sans", 10
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 215}, color.Gray{Y: 235}
	top, bottom := 0.6, 0.4-float64(len(c.lines))
	tie, err := plotter.NewLine(plotter.XYs{{Y: top}, {Y: bottom}})
	if err != nil {
		return nil, key, err
	}
	p.Add(grid, tie)
	for i, peer := range c.peers {
		dots, err := plotter.NewScatter(c.dots[peer])
		if err != nil {
			return nil, key, err
		}
		dots.GlyphStyle = peerStyle(i)
		p.Add(dots)
		key.Add(peer, dots)
	}
	p.X.Min, p.X.Max = min(math.Floor(p.X.Min), -1), max(math.Ceil(p.X.Max), 1)
	var doublings plot.ConstantTicks
	for x := p.X.Min; x <= p.X.Max; x++ {
		label := fmt.Sprintf("%.0f×", math.Exp2(x))
		if x < 0 {
			label = fmt.Sprintf("1/%.0f", math.Exp2(-x))
		}
		doublings = append(doublings, plot.Tick{Value: x, Label: label})
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = doublings, plot.ConstantTicks(c.lines)
	p.Y.Width, p.Y.Tick.Length = 0, 0
	return p, key, nil
}
