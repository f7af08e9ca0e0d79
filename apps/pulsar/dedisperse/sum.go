package dedisperse

// A strip is as many bins as the vector registers can sum at once.
type strip = [stripBins]float32

const stripBins = 64

// addRowsGo sums, in order, the strips of values at starts, and adds the result to sums.
func addRowsGo(sums *strip, values []float32, starts []int32) {
	var total strip
	for _, start := range starts {
		for i, v := range (*strip)(values[start:]) {
			total[i] += v
		}
	}
	for i, v := range total {
		sums[i] += v
	}
}
