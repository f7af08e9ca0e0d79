//go:build !purego

package codec

import "golang.org/x/sys/cpu"

// accelerate swaps in assembly for the loops that dominate, where the CPU allows.
func accelerate(k [numArithmetics]kernel) [numArithmetics]kernel {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		return k
	}
	k[asFloat64].extrapolate = vectorized[float64](extrapolate64AVX2)
	k[asFloat32].extrapolate = vectorized[float32](extrapolate32AVX2)
	k[asUint64].split, k[asFloat64].split = split64BMI2, split64BMI2
	k[asUint32].split, k[asFloat32].split = split32BMI2, split32BMI2
	k[asUint16].split = split16BMI2
	return k
}

const vectorStep = 64 // bytes

func vectorized[T float32 | float64](loop func(out []byte, terms [][]byte, weights *[maxOrder]T)) func([]byte, [][]byte) {
	var weights [maxOrder + 1][maxOrder]T
	for n, row := range binomial {
		for k, w := range row {
			weights[n][k] = T(w)
		}
	}
	return func(out []byte, terms [][]byte) {
		whole := len(out) &^ (vectorStep - 1)
		var tails [maxOrder][]byte
		for k, t := range terms {
			tails[k] = t[whole:len(out)]
		}
		loop(out[:whole], terms, &weights[len(terms)])
		if whole < len(out) {
			extrapolate[T](out[whole:], tails[:len(terms)])
		}
	}
}

// These are extrapolate for two or more terms and a multiple of vectorStep bytes.

//go:noescape
func extrapolate64AVX2(out []byte, terms [][]byte, weights *[maxOrder]float64)

//go:noescape
func extrapolate32AVX2(out []byte, terms [][]byte, weights *[maxOrder]float32)

// These are split, for one residual a symbol.

//go:noescape
func split64BMI2(symbols []byte, noise *noiseBuffer, residuals []byte, shift uint) int

//go:noescape
func split32BMI2(symbols []byte, noise *noiseBuffer, residuals []byte, shift uint) int

//go:noescape
func split16BMI2(symbols []byte, noise *noiseBuffer, residuals []byte, shift uint) int
