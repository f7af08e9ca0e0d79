//go:build !purego

package dedisperse

import "golang.org/x/sys/cpu"

//go:generate go run -C generate . -pkg dedisperse -out ../rows_amd64.s -stubs ../rows_amd64.go

// addRows gives addRowsGo's bits. The cache bounds its speed, so wider vectors would gain little.
func addRows(sums *strip, values []float32, starts []int32) {
	if cpu.X86.HasAVX2 {
		addRowsAVX2(sums, values, starts)
	} else {
		addRowsGo(sums, values, starts)
	}
}
