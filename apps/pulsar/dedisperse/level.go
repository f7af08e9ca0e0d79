package dedisperse

import (
	"bytes"
	"context"
	"math"
)

const (
	clipSigmas = 4   // values further than this from the mean do not count towards a level
	fewestBins = 8   // from which a level can be measured
	roughBins  = 128 // from which the clipping limits are found
	maxSigmas  = 1e6 // the largest levelled value, so that no sum overflows
)

// A level is a channel's mean and noise about a knot.
type level struct {
	mean, gain float32 // gain is 1/σ, or 0 if the channel does not vary
	bins       int32   // that were there to measure
}

// A leveller turns a block's channels into noise of mean 0 and variance 1, with interference and missing data as 0.
//
// Knots lie at every multiple of the plan's Window. A level is measured in the window centred on each,
// and followed linearly over the span between two, so it has no steps and no block's edge shows.
// Channels are taken a group at a time, twice, so that the block is never held as floating-point values.
type leveller struct {
	plan   Plan
	bins   int // that a block's sums draw on, in whole spans
	spans  int
	named  []bool // channels that the user has masked
	group  rows   // which has half a window more at both ends
	silent []byte // a sample of no data

	// Of the block that was measured last:
	gaps   []int   // the bins of group in which a sample is missing
	end    int     // the bin at which the data ends, if it does
	levels []level // by channel and knot
	finder *finder // nil if the mask is manual
}

func newLeveller(p Plan) *leveller {
	length, channels := p.Extent/p.BinSamples, p.Format.Channels
	l := &leveller{plan: p, bins: length - p.Window, spans: length/p.Window - 1, silent: make([]byte, p.Format.SampleBytes())}
	stride := length + transposedBins // rows a power of two apart would compete for the cache
	l.group = rows{make([]float32, min(groupChannels, channels)*stride), length, stride}
	l.gaps, l.levels = make([]int, 0, length), make([]level, channels*(l.spans+1))
	for c := range channels {
		l.named = append(l.named, p.Mask.removes(p.Format.Channel(c)))
	}
	if !p.Mask.Manual {
		l.finder = newFinder(p, l.spans)
	}
	return l
}

// measure finds a block's gaps, levels and interference.
func (l *leveller) measure(ctx context.Context, raw []byte) error {
	l.findGaps(raw)
	if l.finder != nil {
		l.finder.reset()
	}
	window := l.plan.Window
	for c := range l.plan.Format.Channels {
		if c%groupChannels == 0 {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			l.load(raw, c, 0, l.group.length)
		}
		if l.named[c] {
			continue
		}
		row := l.group.row(c % groupChannels)
		for knot := range l.spans + 1 {
			l.levels[c*(l.spans+1)+knot] = measureLevel(row[knot*window:][:window])
		}
		for span := 0; span < l.spans && l.finder != nil; span++ {
			if x := row[window/2+span*window:][:window]; l.apply(x, c, span) {
				l.finder.examine(x, c, span)
			}
		}
	}
	if l.finder != nil {
		l.finder.decide()
	}
	return nil
}

// findGaps takes a sample that is 0 in every channel as missing. That is what pads a block, and what recorders write for lost data.
func (l *leveller) findGaps(raw []byte) {
	l.gaps = l.gaps[:0]
	size, width := len(l.silent), l.plan.BinSamples
	l.end = -l.plan.Window / 2
	for bin := range l.group.length {
		missing := false
		for i := 0; i < width && !missing; i++ {
			missing = bytes.Equal(raw[(bin*width+i)*size:][:size], l.silent)
		}
		if missing {
			l.gaps = append(l.gaps, bin)
		} else {
			l.end = bin + 1 - l.plan.Window/2
		}
	}
}

// load fills part of l.group from the channels from first on, with NaN in the gaps.
func (l *leveller) load(raw []byte, first, from, end int) {
	transpose(l.group, l.plan.Format, raw, first, l.plan.BinSamples, from, end)
	for c := range min(groupChannels, l.plan.Format.Channels-first) {
		row := l.group.row(c)
		for _, bin := range l.gaps {
			row[bin] = float32(math.NaN())
		}
	}
}

// cleaned returns the group of channels from first on, of the block that was measured. Only bins from to end are filled.
func (l *leveller) cleaned(raw []byte, first, from, end int) rows {
	window := l.plan.Window
	from, end = from/window*window, roundUp(end, window)
	l.load(raw, first, window/2+from, window/2+end)
	group := rows{l.group.values[window/2:], l.bins, l.group.stride}
	for c := first; c < min(first+groupChannels, l.plan.Format.Channels); c++ {
		row := group.row(c - first)
		for span := from / window; span < end/window; span++ {
			if x := row[span*window:][:window]; l.named[c] || l.finder != nil && l.finder.isBad(c, span) || !l.apply(x, c, span) {
				clear(x)
			}
		}
		if l.finder != nil {
			for _, bin := range l.finder.spikes {
				row[bin] = 0
			}
		}
	}
	return group
}

// apply levels one span of channel c, unless it has no level.
func (l *leveller) apply(x []float32, c, span int) (ok bool) {
	a, b := l.levels[c*(l.spans+1)+span], l.levels[c*(l.spans+1)+span+1]
	// Beside a gap, a level from a few bins is worse than the neighbour's.
	if a.gain == 0 || 4*a.bins < b.bins {
		a = b
	} else if b.gain == 0 || 4*b.bins < a.bins {
		b = a
	}
	if a.gain == 0 {
		return false
	}
	meanSlope, gainSlope := (b.mean-a.mean)/float32(len(x)), (b.gain-a.gain)/float32(len(x))
	var t float32
	for i, raw := range x {
		v := (raw - a.mean - t*meanSlope) * (a.gain + t*gainSlope)
		if !(v*v <= maxSigmas*maxSigmas) {
			if v = 0; finite(raw) {
				v = float32(math.Copysign(maxSigmas, float64(raw-a.mean)))
			}
		}
		x[i] = v
		t++
	}
	return true
}

// measureLevel returns the mean and noise of x without its outliers. Unlike a median, a clipped
// mean also suits samples of one or two bits, and noise that is skewed.
func measureLevel(x []float32) level {
	for len(x) > 0 && !finite(x[0]) {
		x = x[1:]
	}
	for len(x) > 0 && !finite(x[len(x)-1]) {
		x = x[:len(x)-1]
	}
	if len(x) == 0 {
		return level{}
	}
	// Rounds of clipping are done on a few of the values, unless those do not vary.
	mean, sigma := converge(x, len(x)/roughBins|1)
	if sigma == 0 {
		mean, sigma = converge(x, 1)
	}
	mean, sigma, n := clipped(x, 1, mean, clipSigmas*sigma)
	if gain := float32(1 / sigma); n >= fewestBins && finite(gain) {
		return level{float32(mean), gain, int32(n)}
	}
	return level{}
}

func finite(v float32) bool { return -math.MaxFloat32 <= v && v <= math.MaxFloat32 }

// converge clips every step'th value of x until that no longer narrows them much.
func converge(x []float32, step int) (mean, sigma float64) {
	mean, sigma, _ = clipped(x, step, float64(x[0]), math.MaxFloat64)
	for range 16 {
		// A tighter limit than the final one sheds outliers that are up to a tenth of the values.
		m, s, _ := clipped(x, step, mean, 3*sigma)
		if s == 0 || s > 0.9*sigma {
			break
		}
		mean, sigma = m, s
	}
	return mean, sigma
}

// clipped returns the statistics of every step'th value of x that is within limit of centre.
func clipped(x []float32, step int, centre, limit float64) (mean, sigma float64, n int) {
	var sum, squares float64
	for i := 0; i < len(x); i += step {
		if d := float64(x[i]) - centre; math.Abs(d) <= limit {
			sum, squares, n = sum+d, squares+d*d, n+1
		}
	}
	if n == 0 {
		return centre, 0, 0
	}
	offset := sum / float64(n)
	return centre + offset, math.Sqrt(max(0, squares/float64(n)-offset*offset)), n
}
