package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
	"github.com/farspan-hpc/farspan/internal/report/words"
)

const stackHeight = 100

// A stack is a chart of columns, as SVG paths. Each path holds those before it, so the last is drawn first.
type stack struct {
	Width, Height               int
	Compute, SiteWait, WideWait string
}

// stackOf draws columns whose times are fractions of the chart's height.
func stackOf(columns []record.Times) stack {
	area := func(height func(record.Times) float64) string {
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %d", stackHeight)
		level := stackHeight
		for x, column := range columns {
			if y := stackHeight - int(math.Round(stackHeight*min(1, height(column)))); y != level {
				fmt.Fprintf(&path, "H%dV%d", x, y)
				level = y
			}
		}
		fmt.Fprintf(&path, "H%dV%dZ", len(columns), stackHeight)
		return path.String()
	}
	return stack{
		Width: len(columns), Height: stackHeight,
		Compute:  area(func(t record.Times) float64 { return t.Compute }),
		SiteWait: area(func(t record.Times) float64 { return t.Compute + t.SiteWait }),
		WideWait: area(record.Times.Total),
	}
}

// along gives part of a whole as an SVG length.
func along(part, whole float64) string {
	return fmt.Sprintf("%.2f%%", 100*min(1, verdict.Ratio(part, whole)))
}

type tick struct{ At, Label string }

// ticks marks up to six round times along a run, leaving room for the last one's label.
func ticks(seconds float64) []tick {
	marks := []tick{{along(0, 1), "0"}}
	if seconds < 1e-6 {
		return marks
	}
	unit := time.Second
	for _, larger := range []time.Duration{time.Minute, time.Hour} {
		if seconds >= 10*larger.Seconds() {
			unit = larger
		}
	}
	step := unit.Seconds() * math.Pow10(int(math.Floor(math.Log10(seconds/unit.Seconds()/6))))
	for _, factor := range []float64{2, 2.5, 2} {
		if seconds/step > 6 {
			step *= factor
		}
	}
	for i := 1.0; i*step < 0.93*seconds; i++ {
		label := words.Seconds(i * step)
		if unit > time.Second { // one unit all along
			label = words.Number(i*step/unit.Seconds()) + map[time.Duration]string{time.Minute: " min", time.Hour: " h"}[unit]
		}
		marks = append(marks, tick{along(i*step, seconds), label})
	}
	return marks
}
