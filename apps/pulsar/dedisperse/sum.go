package dedisperse

// addRowsGo adds to sums, in order, the run of values at each of starts. The length of sums is a multiple of 64.
func addRowsGo(sums, values []float32, starts []int32) {
	for _, start := range starts {
		for i, v := range values[start:][:len(sums)] {
			sums[i] += v
		}
	}
}
