package detect

import "slices"

// baselineReach is how many blocks on either side of one have a say in its level.
const baselineReach = 4

// Flatten sets dst to series less its baseline: the line through the running
// median of the means of its blocks. That follows drifts and steps, but no
// pulse that spans four blocks or fewer.
func Flatten(dst, series []float32, block int) {
	means := make([]float32, max(1, len(series)/block))
	for b := range means {
		means[b] = Mean(series[b*block : min((b+1)*block, len(series))])
	}
	from, level := 0, means[0]
	for b := range means {
		// Near an end the window shrinks on both sides, or a slope would bias it.
		reach := min(baselineReach, b, len(means)-1-b)
		var window [2*baselineReach + 1]float32
		next := Median(window[:copy(window[:], means[b-reach:b+reach+1])])
		to, slope := min(b*block+block/2, len(series)), (next-level)/float32(block)
		var rise float32
		out := dst[from:to]
		for i, v := range series[from:to] {
			out[i] = v - level - rise
			rise += slope
		}
		from, level = to, next
	}
	for i := from; i < len(series); i++ {
		dst[i] = series[i] - level
	}
}

// Mean returns the mean of values, of which there is at least one.
func Mean(values []float32) float32 {
	var even, odd float64 // two sums, so that neither waits for the other
	for i := 1; i < len(values); i += 2 {
		even, odd = even+float64(values[i-1]), odd+float64(values[i])
	}
	if len(values)%2 == 1 {
		even += float64(values[len(values)-1])
	}
	return float32((even + odd) / float64(len(values)))
}

// Median sorts values, of which there is at least one, and returns the middle one.
func Median(values []float32) float32 {
	slices.Sort(values)
	return values[len(values)/2]
}
