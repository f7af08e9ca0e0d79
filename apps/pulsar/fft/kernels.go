package fft

// Each kernel is one pass over contiguous memory, with no recursion and no
// state. The radix-4 butterfly is two radix-2 stages merged, its middle outputs
// swapped, which keeps the spectrum in plain bit-reversed order.

// A twiddle holds w, w² and w³ for one butterfly.
type twiddle struct{ w1, w2, w3 complex64 }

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

// forward2 splits x into the inputs of its even and its odd frequencies.
func forward2(x, w []complex64) {
	lo, hi := x[:len(w)], x[len(w):][:len(w)]
	for j := range w {
		a, b := lo[j], hi[j]
		lo[j], hi[j] = a+b, mul(a-b, w[j])
	}
}

// inverse2 undoes forward2, but for a factor of 2.
func inverse2(x, w []complex64) {
	lo, hi := x[:len(w)], x[len(w):][:len(w)]
	for j := range w {
		a, b := lo[j], mulConj(hi[j], w[j])
		lo[j], hi[j] = a+b, a-b
	}
}

// forward4 splits each run of 4·len(w) points of x into four transforms of len(w).
func forward4(x []complex64, w []twiddle) {
	for q := len(w); len(x) > 0; x = x[4*q:] {
		x0, x1, x2, x3 := x[:q], x[q:][:q], x[2*q:][:q], x[3*q:][:q]
		for j := range w {
			a, b, c, d := x0[j], x1[j], x2[j], x3[j]
			even, odd := a+c, b+d
			plus, minus := turn(a-c, b-d)
			x0[j] = even + odd
			x1[j] = mul(even-odd, w[j].w2)
			x2[j] = mul(minus, w[j].w1)
			x3[j] = mul(plus, w[j].w3)
		}
	}
}

// inverse4 undoes forward4, but for a factor of 4.
func inverse4(x []complex64, w []twiddle) {
	for q := len(w); len(x) > 0; x = x[4*q:] {
		x0, x1, x2, x3 := x[:q], x[q:][:q], x[2*q:][:q], x[3*q:][:q]
		for j := range w {
			t := &w[j]
			a, b := x0[j], mulConj(x1[j], t.w2)
			c, d := mulConj(x2[j], t.w1), mulConj(x3[j], t.w3)
			even, odd := a+b, c+d
			x0[j], x2[j] = even+odd, even-odd
			x1[j], x3[j] = turn(a-b, c-d)
		}
	}
}

// forwardLast transforms each run of four points, which takes no twiddle factors.
func forwardLast(x []complex64) {
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d := x[0], x[1], x[2], x[3]
		even, odd := a+c, b+d
		x[0], x[1] = even+odd, even-odd
		x[3], x[2] = turn(a-c, b-d)
	}
}

// filterFirst multiplies spectrum by filter, and undoes forwardLast from the product into dst.
func filterFirst(dst, spectrum, filter []complex64) {
	for i := 0; i < len(dst); i += 4 {
		x, s, h := (*[4]complex64)(dst[i:i+4:i+4]), (*[4]complex64)(spectrum[i:i+4:i+4]), (*[4]complex64)(filter[i:i+4:i+4])
		a, b := mul(s[0], h[0]), mul(s[1], h[1])
		s[0], s[1] = a, b
		c, d := mul(s[2], h[2]), mul(s[3], h[3])
		s[2], s[3] = c, d
		even, odd := a+b, c+d
		x[0], x[2] = even+odd, even-odd
		x[1], x[3] = turn(a-b, c-d)
	}
}
