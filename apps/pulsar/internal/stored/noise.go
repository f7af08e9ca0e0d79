package stored

import "math/bits"

// NoiseSize is about how many of a recording's first values are kept for FillNoise.
// That gives their power to a part in a thousand.
const NoiseSize = 1 << 22

// FillNoise makes up rows of voltages that were lost, from row number first on. Zeros would be a
// dip in power, which a search takes for pulses and periods. Each value is drawn from its own
// column of pool, which has real rows, so the noise is white and has each channel's power. The
// draw depends only on the value's place and on seed, not on how the reads are split.
func FillNoise(dst, pool []byte, columns int, first int64, seed uint64) {
	rows := uint64(len(pool) / columns)
	place := uint64(first)*uint64(columns) + seed<<52
	for ; len(dst) > 0; dst = dst[columns:] {
		for column := range dst[:columns] {
			place++
			row, _ := bits.Mul64(scramble(place), rows)
			dst[column] = pool[int(row)*columns+column]
		}
	}
}

// scramble is SplitMix64 (Steele, Lea and Flood, "Fast splittable pseudorandom number generators").
func scramble(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
