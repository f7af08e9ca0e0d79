//go:build !amd64 || purego

package dedisperse

func addRows(sums *strip, values []float32, starts []int32) { addRowsGo(sums, values, starts) }
