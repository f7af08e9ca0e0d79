package codec

// binomial[n][k] is the weight of the value k+1 steps back in the polynomial
// through the last n values: (-1)^k C(n, k+1).
var binomial = func() (c [maxOrder + 1][maxOrder]int) {
	for n := range c {
		w := -1
		for k := range n {
			w = -w * (n - k) / (k + 1)
			c[n][k] = w
		}
	}
	return c
}()

// extrapolate continues the polynomial through terms, newest first, at each
// position. With x the terms and c their weights, it returns
//
//	x0 + (c1(x1-x0) + c2(x2-x0) + ...)
//
// in out, which is exact for a value that stays put. Integers wrap. Floating-point sums
// run from the left, and the conversions forbid fused multiply-adds, so every
// IEEE 754 machine gets the same bits; a NaN, whose bits would vary, gives way to x0.
func extrapolate[T number](out []byte, terms [][]byte) {
	sum := view[T](out)
	x0 := view[T](terms[0])[:len(sum)]
	weights := &binomial[len(terms)]
	term := func(k int) (T, []T) {
		if k >= len(terms) {
			return 0, x0
		}
		return T(weights[k]), view[T](terms[k])
	}
	clear(sum)
	k := 1
	for ; k+2 < len(terms); k += 3 {
		ca, a := term(k)
		cb, b := term(k + 1)
		cc, c := term(k + 2)
		a, b, c = a[:len(sum)], b[:len(sum)], c[:len(sum)]
		for i, x := range x0 {
			sum[i] = sum[i] + T(ca*(a[i]-x)) + T(cb*(b[i]-x)) + T(cc*(c[i]-x)) //nolint:unconvert // forbids fusing
		}
	}
	ca, a := term(k)
	cb, b := term(k + 1)
	a, b = a[:len(sum)], b[:len(sum)]
	for i, x := range x0 {
		p := x + (sum[i] + T(ca*(a[i]-x)) + T(cb*(b[i]-x))) //nolint:unconvert // forbids fusing
		if p != p {                                         //nolint:gocritic // the test for NaN that suits every T
			p = x
		}
		sum[i] = p
	}
}

// integrate undoes order rounds of differencing between words stride apart.
func integrate[W word](data []byte, stride, order int) {
	w := view[W](data)
	for range order {
		for i := stride; i < len(w); i++ {
			w[i] += w[i-stride]
		}
	}
}
