package loadbalance

import (
	"fmt"
	"math"
	"math/big"
	"slices"
)

// Apportion splits total in proportion to weights. Each part is its exact
// quota rounded down, and what is left goes to the largest remainders, the
// earlier on a tie. If all weights are zero they count as equal.
//
// The arithmetic is exact, so every site computes the same parts whatever its
// processor. Apportion panics if total is negative, if a weight is negative or
// not finite, or if there is something to split and no weight.
func Apportion(total int64, weights []float64) []int64 {
	if total < 0 || total > 0 && len(weights) == 0 {
		panic(fmt.Sprintf("loadbalance: cannot split %d into %d parts", total, len(weights)))
	}
	scaled, sum := wholeWeights(weights)
	parts, order := make([]int64, len(weights)), make([]int, len(weights))
	remainders := make([]big.Int, len(weights))
	left, bigTotal := total, big.NewInt(total)
	var quota big.Int
	for i := range scaled {
		quota.QuoRem(quota.Mul(&scaled[i], bigTotal), sum, &remainders[i])
		parts[i], order[i] = quota.Int64(), i
		left -= parts[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return remainders[b].Cmp(&remainders[a]) })
	for _, i := range order[:left] {
		parts[i]++
	}
	return parts
}

// wholeWeights returns integers in exactly the weights' proportions, and their sum.
func wholeWeights(weights []float64) ([]big.Int, *big.Int) {
	const mantissaBits = 53
	lowest := math.MaxInt
	for _, w := range weights {
		if err := checkAmount("weight", w); err != nil {
			panic("loadbalance: " + err.Error())
		}
		_, exponent := math.Frexp(w)
		lowest = min(lowest, exponent)
	}
	allZero := !slices.ContainsFunc(weights, func(w float64) bool { return w > 0 })
	scaled, sum := make([]big.Int, len(weights)), new(big.Int)
	for i, w := range weights {
		if allZero {
			w = 1
		}
		fraction, exponent := math.Frexp(w)
		scaled[i].Lsh(big.NewInt(int64(math.Ldexp(fraction, mantissaBits))), uint(exponent-lowest))
		sum.Add(sum, &scaled[i])
	}
	return scaled, sum
}
