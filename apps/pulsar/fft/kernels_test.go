package fft

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"
)

// An arena hands out rows of noise, with a guard row on each side that no kernel may change.
type arena struct {
	rows []row
	used int
}

func newArena() *arena {
	a, rng := &arena{rows: make([]row, 256)}, rand.New(rand.NewPCG(5, 0))
	for i := range floats(a.rows) {
		floats(a.rows)[i] = 2*rng.Float32() - 1
	}
	return a
}

func (a *arena) take(n int) []row {
	a.used += 1 + n
	return a.rows[a.used-n : a.used]
}

func floats(x []row) []float32 { return unsafe.Slice(&x[0].re[0], len(x)*2*lanes) }

func TestKernelsMatchTheirTwins(t *testing.T) {
	w, twists, data := newTwiddles(64), newTwists(8), randomBytes(256)
	cases := map[string]func(k *kernels, a *arena){
		"forwardTiles": func(k *kernels, a *arena) { k.forwardTiles(a.take(48), a.take(48), w[8:], twists[2:]) },
		"inverseTiles": func(k *kernels, a *arena) { k.inverseTiles(a.take(48), a.take(48), a.take(48), w[8:], twists[2:]) },
		"multiply":     func(k *kernels, a *arena) { k.multiply(a.take(3), a.take(3)) },
		"untangle":     func(k *kernels, a *arena) { k.untangle(a.take(16), a.take(16), &w[5][0]) },
	}
	for i, radix := range []int{4, 8, 16} {
		cases[fmt.Sprint("forward", radix)] = func(k *kernels, a *arena) { k.passes[i].forward(a.take(5*radix), w, 11) }
		cases[fmt.Sprint("inverse", radix)] = func(k *kernels, a *arena) { k.passes[i].inverse(a.take(5*radix), w, 11) }
		cases[fmt.Sprint("detect", radix)] = func(k *kernels, a *arena) {
			k.passes[i].detect(floats(a.take(2*radix)), 4*lanes, a.take(5*radix), 5, 3)
		}
	}
	for _, stride := range []int{2, 4} {
		cases[fmt.Sprint("decode", stride)] = func(k *kernels, a *arena) {
			k.decode(a.take(3), data, &Samples{Levels: offset, Stride: stride, Imag: stride - 1})
		}
	}
	for width := 1; width <= 25; width++ {
		cases[fmt.Sprint("addBins", width)] = func(k *kernels, a *arena) {
			k.addBins(floats(a.take(1))[:3*binsAtOnce], floats(a.take(width))[1:], width, 0.5)
		}
	}
	for _, k := range vectorKernels() {
		for name, run := range cases {
			untouched, got, want := floats(newArena().rows), newArena(), newArena()
			run(k, got)
			run(&portable, want)
			for i, wanted := range floats(want.rows) {
				tolerance := 2e-5 * (1 + math.Abs(float64(wanted))/16) // the twins fuse different multiplications and additions
				if wanted == untouched[i] {
					tolerance = 0
				}
				if value := floats(got.rows)[i]; !(math.Abs(float64(value-wanted)) <= tolerance) {
					t.Errorf("%s %s: value %d is %v, want %v", k.name, name, i, value, wanted)
					break
				}
			}
		}
	}
}
