package grid

import (
	"cmp"
	"math"
	"slices"
)

// Dims returns extents for a grid of some cells, if there are any. It keeps the positive entries
// of fixed, and replaces the zeroes by descending extents that are as equal as can be.
func Dims(cells int, fixed []int) ([]int, bool) {
	if cells < 1 {
		return nil, false
	}
	free := 0
	for _, extent := range fixed {
		switch {
		case extent == 0:
			free++
		case extent < 0 || cells%extent != 0:
			return nil, false
		default:
			cells /= extent
		}
	}
	if free == 0 && cells > 1 {
		return nil, false
	}
	factors := evenFactors(cells, free)
	dims := slices.Clone(fixed)
	for d := range dims {
		if dims[d] == 0 {
			dims[d], factors = factors[0], factors[1:]
		}
	}
	return dims, true
}

// divisors returns those of n that exceed 1, ascending.
func divisors(n int) []int {
	all := []int{n}
	for d := 2; d*d <= n; d++ {
		if n%d == 0 {
			all = append(all, d, n/d)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// evenFactors writes n as count descending factors. As in MPICH, the largest and the smallest
// are as close as can be, and of several such answers the one with the larger small factors wins.
func evenFactors(n, count int) (best []int) {
	spread := func(factors []int) int { return factors[0] - factors[count-1] }
	var extend func(factors []int, rest int, allowed []int)
	extend = func(factors []int, rest int, allowed []int) {
		missing := count - len(factors)
		if rest == 1 {
			whole := slices.Concat(factors, slices.Repeat([]int{1}, missing))
			if best == nil || cmp.Or(spread(whole)-spread(best), compareFromEnd(best, whole)) < 0 {
				best = whole
			}
			return
		}
		// The smallest factor cannot exceed the mean of those to come.
		mean := math.Pow(float64(rest), 1/float64(missing))
		if missing == 0 || best != nil && factors[0]-int(mean+0.5) > spread(best) {
			return
		}
		for i, factor := range allowed {
			if float64(factor) > mean-0.5 && rest%factor == 0 {
				extend(append(factors, factor), rest/factor, allowed[:i+1])
			}
		}
	}
	extend(nil, n, divisors(n))
	return best
}

func compareFromEnd(a, b []int) int {
	for i := range slices.Backward(a) {
		if a[i] != b[i] {
			return a[i] - b[i]
		}
	}
	return 0
}
