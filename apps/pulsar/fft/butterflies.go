package fft

// mul is a*b in single precision; the operator would widen to double.
func mul(a, b complex64) complex64 {
	return complex(real(a)*real(b)-imag(a)*imag(b), real(a)*imag(b)+imag(a)*real(b))
}

// mulConj is a times the conjugate of b.
func mulConj(a, b complex64) complex64 {
	return complex(real(a)*real(b)+imag(a)*imag(b), imag(a)*real(b)-real(a)*imag(b))
}

// turn returns a+ib and a-ib.
func turn(a, b complex64) (plus, minus complex64) {
	return complex(real(a)-imag(b), imag(a)+real(b)), complex(real(a)+imag(b), imag(a)-real(b))
}

// split2 replaces a remainder modulo z²ᵐ-w² by those modulo zᵐ-w and zᵐ+w.
func split2(x []row, w complex64) {
	half := len(x) / 2
	for j := range half {
		x0, x1 := &x[j], &x[half+j]
		for lane := range lanes {
			a, b := x0.at(lane), mul(x1.at(lane), w)
			x0.set(lane, a+b)
			x1.set(lane, a-b)
		}
	}
}

// merge2 undoes split2, but for a factor of 2.
func merge2(x []row, w complex64) {
	half := len(x) / 2
	for j := range half {
		x0, x1 := &x[j], &x[half+j]
		for lane := range lanes {
			a, b := x0.at(lane), x1.at(lane)
			x0.set(lane, a+b)
			x1.set(lane, mulConj(a-b, w))
		}
	}
}

// split4 is split2 on x, and then on each half.
func split4(x []row, w *twiddle) {
	q := len(x) / 4
	for j := range q {
		x0, x1, x2, x3 := &x[j], &x[q+j], &x[2*q+j], &x[3*q+j]
		for lane := range lanes {
			a, b, c, d := x0.at(lane), mul(x1.at(lane), w[0]), mul(x2.at(lane), w[1]), mul(x3.at(lane), w[2])
			even, odd := a+c, b+d
			plus, minus := turn(a-c, b-d)
			x0.set(lane, even+odd)
			x1.set(lane, even-odd)
			x2.set(lane, minus)
			x3.set(lane, plus)
		}
	}
}

// merge4 undoes split4, but for a factor of 4.
func merge4(x []row, w *twiddle) {
	q := len(x) / 4
	for j := range q {
		x0, x1, x2, x3 := &x[j], &x[q+j], &x[2*q+j], &x[3*q+j]
		for lane := range lanes {
			a, b, c, d := x0.at(lane), x1.at(lane), x2.at(lane), x3.at(lane)
			even, odd := a+b, c+d
			plus, minus := turn(a-b, c-d)
			x0.set(lane, even+odd)
			x2.set(lane, mulConj(even-odd, w[1]))
			x1.set(lane, mulConj(plus, w[0]))
			x3.set(lane, mulConj(minus, w[2]))
		}
	}
}

// untanglePair takes bins k and n-k of the spectrum of 2n real values packed into n points, and w = exp(-πi·k/n).
// It returns twice those bins of the values' own spectrum.
func untanglePair(p, q, w complex64) (complex64, complex64) {
	even := complex(real(p)+real(q), imag(p)-imag(q))
	odd := mul(complex(imag(p)+imag(q), real(q)-real(p)), w)
	return even + odd, complex(real(even)-real(odd), imag(odd)-imag(even))
}
