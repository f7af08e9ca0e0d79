package grid

import "slices"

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
	factors, ok := evenFactors(cells, free, divisors(cells))
	if !ok {
		return nil, false
	}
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

// evenFactors writes n as count descending factors from allowed, the larger ones as small as possible.
func evenFactors(n, count int, allowed []int) ([]int, bool) {
	if n == 1 || count == 0 {
		return slices.Repeat([]int{1}, count), n == 1
	}
	for i, first := range allowed {
		if n%first == 0 {
			if others, ok := evenFactors(n/first, count-1, allowed[:i+1]); ok {
				return append([]int{first}, others...), true
			}
		}
	}
	return nil, false
}
