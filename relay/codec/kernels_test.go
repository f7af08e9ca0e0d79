package codec

import (
	"bytes"
	"hash/crc32"
	"testing"
)

// awkward returns bytes that, read as numbers of either width, include every
// bit length, NaNs, infinities, denormals and values close enough to round.
func awkward(seed uint64, size int) []byte {
	r := seeded(seed)
	return fill(size, func(i int) uint64 {
		switch v := r.Uint64(); i % 4 {
		case 0:
			return uint64(int64(v) >> r.IntN(64))
		case 1:
			return []uint64{0, 1 << 63, 0x7ff0 << 48, 0x7f800000_ff800000, v}[r.IntN(5)]
		default:
			return 0x40100000_40100000 ^ v&0x01ffffff_01ffffff
		}
	})
}

func awkwardTerms(order, size int) (terms [][]byte) {
	for k := range order {
		terms = append(terms, awkward(uint64(k), size))
	}
	return terms
}

func TestKernelsMatchTheirPortableTwins(t *testing.T) {
	got, want := new(scratch), new(scratch)
	for a := range numArithmetics {
		fast, twin := kernels[a], portableKernels[a]
		for size := 0; size <= 400; size += fast.width {
			terms := awkwardTerms(2+size/fast.width%(maxOrder-1), size)
			fast.extrapolate(got.predicted[:size], terms)
			twin.extrapolate(want.predicted[:size], terms)
			if got.predicted != want.predicted {
				t.Fatalf("arithmetic %d: predictions of %d bytes from %d terms differ", a, size, len(terms))
			}
			words, shift := size/fast.width, uint(size%3)
			n := fast.split(got.symbols[:words], &got.bits, terms[0], shift)
			m := twin.split(want.symbols[:words], &want.bits, terms[0], shift)
			if got.symbols != want.symbols || !bytes.Equal(got.bits[:n], want.bits[:m]) {
				t.Fatalf("arithmetic %d: splits of %d bytes differ", a, size)
			}
		}
	}
}

// Both ends must predict the same bits, whatever their CPUs and compilers.
func TestPredictionsAreTheSameEverywhere(t *testing.T) {
	sum, out := crc32.NewIEEE(), make([]byte, 4096)
	for _, k := range portableKernels {
		for order := 2; order <= maxOrder; order++ {
			k.extrapolate(out, awkwardTerms(order, len(out)))
			sum.Write(out)
		}
	}
	if got := sum.Sum32(); got != 0xb5e0c659 {
		t.Errorf("the predictions' checksum is %#x: the format has changed, or depends on this machine", got)
	}
}

func TestExtrapolationContinuesAPolynomial(t *testing.T) {
	cubic := func(x float64) []byte { return fill(8, func(int) float64 { return x*x*x - 7*x + 2 }) }
	got := make([]byte, 8)
	extrapolate[float64](got, [][]byte{cubic(4), cubic(3), cubic(2), cubic(1)})
	if !bytes.Equal(got, cubic(5)) {
		t.Errorf("got %v, want %v", view[float64](got), view[float64](cubic(5)))
	}
}
