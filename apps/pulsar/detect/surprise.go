package detect

import "math"

// A surprise, throughout, is -ln of the chance that noise gives as much in one
// try. The chances themselves are too small for a float64.

// Threshold returns the surprise that counts as a detection among so many tries.
func Threshold(tries float64) float64 { return math.Log(tries / FalseAlarms) }

// Sigma returns the Gaussian deviation that is as rare as a surprise is among so many tries.
func Sigma(surprise, tries float64) float64 {
	surprise -= math.Log(tries)
	if surprise <= math.Ln2 {
		return 0
	}
	z := math.Sqrt(2 * surprise)
	for range 8 { // Newton's method, with the slope's upper bound
		z -= (gaussianSurprise(z) - surprise) / ((z + math.Sqrt(z*z+4)) / 2)
	}
	return z
}

func gaussianSurprise(z float64) float64 {
	if z < 30 {
		return -math.Log(math.Erfc(z/math.Sqrt2) / 2)
	}
	return z*z/2 + math.Log(z*math.Sqrt(2*math.Pi))
}

// GammaSurprise returns the surprise of z standard deviations, 1 or more, above
// the mean of a gamma distribution with the given skewness; with 0 it is
// Gaussian. It is Barndorff-Nielsen's saddlepoint approximation.
func GammaSurprise(z, skew float64) float64 {
	x := z * skew / 2 // the excess, as a fraction of the mean
	if x < 1e-4 {
		return gaussianSurprise(z)
	}
	r := z / x * math.Sqrt(2*(x-math.Log1p(x)))
	return gaussianSurprise(r + math.Log(z/r)/r)
}

// Temper returns what is left of a surprise when the noise's level is itself
// an estimate, as good as the mean of n powers or the variance of 2n values.
func Temper(surprise, n float64) float64 { return n * math.Log1p(surprise/n) }
