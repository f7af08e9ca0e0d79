package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// A residual is a word less its prediction, as a wrapping integer. The low zero
// bits that all of a block's residuals share are shifted out, and the sign is
// moved to the lowest bit. Its bit length is then a symbol for the entropy coder;
// the bits below its leading one are noise, and are packed as they are, lowest first.

// subtract writes the residuals to out, which may be predicted, and returns their shared low zeros.
func subtract[W word](out, actual, predicted []byte) uint {
	r := view[W](out)
	a, p := view[W](actual)[:len(r)], view[W](predicted)[:len(r)]
	var all W
	for i := range r {
		d := a[i] - p[i]
		r[i] = d
		all |= d
	}
	return uint(bits.TrailingZeros64(uint64(all))) & 63
}

func zigzag[W word](d W, shift uint) uint64 {
	spare := uint(64 - 8*sizeOf[W]())
	v := int64(uint64(d)<<spare) >> ((spare + shift) & 63)
	return uint64(v<<1 ^ v>>63)
}

// By symbol: how many bits follow the leading one, and that one's value.
var noiseBits, leadingOne = func() (n [256]uint8, one [256]uint64) {
	for length := 1; length <= 64; length++ {
		n[length], one[length] = uint8(length-1), 1<<(length-1)
	}
	return n, one
}()

// A noiseBuffer has room for whole-word loads and stores past the end of the noise.
type noiseBuffer [MaxBlock + 16]byte

// split parts residuals into symbols and noise, and returns the noise's length in bytes.
func split[W word](symbols []byte, noise *noiseBuffer, residuals []byte, shift uint) int {
	r := view[W](residuals)
	symbols = symbols[:len(r)]
	var pending uint64 // the bits of the word being filled
	var pos uint
	for i, d := range r {
		z := zigzag(d, shift)
		symbol := uint8(bits.Len64(z))
		symbols[i] = symbol
		z ^= leadingOne[symbol]
		used := pos & 63
		pending |= z << used
		binary.LittleEndian.PutUint64(noise[pos>>3&(MaxBlock-8):], pending)
		carry := z >> 1 >> (63 - used)
		n := uint(noiseBits[symbol])
		pos += n
		if used+n >= 64 {
			pending = carry
		}
	}
	binary.LittleEndian.PutUint64(noise[pos>>6<<3:], pending)
	return int(pos+7) / 8
}

// join reverses subtract and split, and returns how many bytes of noise it used.
func join[W word](out, predicted, symbols []byte, noise *noiseBuffer, shift uint) (int, error) {
	w := view[W](out)
	p := view[W](predicted)[:len(w)]
	var pos uint
	for i, symbol := range symbols[:len(w)] {
		if int(symbol) > 8*sizeOf[W]() {
			return 0, errors.New("a residual is wider than its word")
		}
		at := noise[pos>>3&(MaxBlock-1):][:9]
		z := binary.LittleEndian.Uint64(at)>>(pos&7) | uint64(at[8])<<1<<(63-pos&7)
		one := leadingOne[symbol]
		z = z&(one-1)&uint64(-int64(symbol)>>63) | one
		pos += uint(noiseBits[symbol])
		w[i] = p[i] + W((z>>1^-(z&1))<<(shift&63))
	}
	return int(pos+7) / 8, nil
}

// nLogN returns n log2 n, from a table for the small counts that abound.
func nLogN(n int) float32 {
	if n < len(smallNLogN) {
		return smallNLogN[n]
	}
	return float32(float64(n) * math.Log2(float64(n)))
}

var smallNLogN = func() (t [257]float32) {
	for n := 1; n < len(t); n++ {
		t[n] = float32(float64(n) * math.Log2(float64(n)))
	}
	return t
}()

// codedRatio estimates the fraction of their size to which a sample of residuals would shrink.
func codedRatio[W word](residuals []byte, shift uint) float32 {
	r := view[W](residuals)
	var counts [65]uint16
	for _, d := range r {
		counts[bits.Len64(zigzag(d, shift))]++
	}
	total := nLogN(len(r))
	for symbol, n := range counts[:8*sizeOf[W]()+1] {
		if n > 0 {
			total += float32(int(n)*int(noiseBits[symbol])) - nLogN(int(n))
		}
	}
	return total / float32(8*len(residuals))
}
