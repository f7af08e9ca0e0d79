package detect

import "slices"

// baselineReach is how many blocks on either side of one have a say in its level.
const baselineReach = 2

// Flatten sets dst to series less its baseline: the line through the running
// median of the levels of its blocks, which measure gives. That follows
// drifts and steps, but no pulse that spans two blocks or fewer.
func Flatten(dst, series []float32, block int, measure func([]float32) float32) {
	levels := make([]float32, max(1, len(series)/block))
	for b := range levels {
		levels[b] = measure(series[b*block : min((b+1)*block, len(series))])
	}
	from, level := 0, levels[0]
	for b := range levels {
		// Near an end the window shrinks on both sides, or a slope would bias it.
		reach := min(baselineReach, b, len(levels)-1-b)
		var window [2*baselineReach + 1]float32
		next := Median(window[:copy(window[:], levels[b-reach:b+reach+1])])
		to, slope := min(b*block+block/2, len(series)), (next-level)/float32(block)
		in := series[from:to]
		out := dst[from:to][:len(in)]
		var steps float32
		for i, v := range in {
			out[i] = v - level - steps*slope
			steps++
		}
		from, level = to, next
	}
	for i := from; i < len(series); i++ {
		dst[i] = series[i] - level
	}
}

// Mean returns the mean of values, of which there is at least one.
func Mean(values []float32) float32 {
	var a, b, c, d float64 // four sums, so that none waits for the last addition
	rest := values
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d = a+float64(rest[0]), b+float64(rest[1]), c+float64(rest[2]), d+float64(rest[3])
	}
	for _, v := range rest {
		a += float64(v)
	}
	return float32((a + b + c + d) / float64(len(values)))
}

// Median sorts values, of which there is at least one, and returns the middle one.
func Median(values []float32) float32 {
	slices.Sort(values)
	return values[len(values)/2]
}
