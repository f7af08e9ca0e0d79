package bench

import "fmt"

// noise returns word i of one of many endless streams. No codec can shorten a
// stream or predict it from another, and a receiver can compute what it should hold.
func noise(stream, i int) uint64 {
	z := (uint64(stream)<<32 + uint64(i) + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>31) * 0xbf58476d1ce4e5b9
	return z ^ z>>29
}

func fill(words []uint64, stream int) {
	for i := range words {
		words[i] = noise(stream, i)
	}
}

// checkEvery is the stride of check: a prime, so that it falls anywhere in a piece.
const checkEvery = 61

// check compares a sample of words, the last among them, with what they should be.
func check(words []uint64, want func(i int) uint64) error {
	for i := len(words) - 1; i >= 0; i -= checkEvery {
		if words[i] != want(i) {
			return fmt.Errorf("wrong data arrived: word %d is %#x, not %#x", i, words[i], want(i))
		}
	}
	return nil
}

func checkStream(words []uint64, stream int) error {
	return check(words, func(i int) uint64 { return noise(stream, i) })
}
