package dedisperse

import (
	"encoding/binary"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// power returns value i of raw.
func power(coding recording.Coding, raw []byte, i int) float32 {
	switch coding {
	case recording.Float32:
		return math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	case recording.Unsigned16:
		return float32(binary.LittleEndian.Uint16(raw[2*i:]))
	case recording.Signed8:
		return float32(int8(raw[i]))
	default:
		return float32(raw[i])
	}
}

// transposedBins is how many bins of each channel are filled together: a cache line.
const transposedBins = 16

// transpose fills bins from to end of each row of dst with the sums of width samples of a channel. Row 0 is channel first.
func transpose(dst rows, f recording.Format, raw []byte, first, width, from, end int) {
	channels, size := min(groupChannels, f.Channels-first), f.SampleBytes()
	raw = raw[first*f.Coding.Bytes():]
	for ; from < end; from += transposedBins {
		bins := min(transposedBins, end-from)
		if f.Coding == recording.Unsigned8 && width == 1 { // by far the most common
			for c := range channels {
				row, at := dst.row(c)[from:][:bins], from*size+c
				for bin := range row {
					row[bin], at = float32(raw[at]), at+size
				}
			}
			continue
		}
		var tile [transposedBins][groupChannels]float32
		for bin := range bins {
			addSamples(tile[bin][:channels], f.Coding, raw[(from+bin)*width*size:], size, width)
		}
		for c := range channels {
			row := dst.row(c)[from:][:bins]
			for bin := range row {
				row[bin] = tile[bin][c]
			}
		}
	}
}

// addSamples adds to sums the values that start each of n samples of size bytes.
func addSamples(sums []float32, coding recording.Coding, raw []byte, size, n int) {
	if coding != recording.Unsigned8 || len(sums)%8 != 0 {
		for i := range n {
			for c := range sums {
				sums[c] += power(coding, raw[i*size:], c)
			}
		}
		return
	}
	// Eight bytes are added at once, as the even and the odd ones in 16 bits each, which hold 256 of them.
	const evenBytes, run = 0x00ff00ff00ff00ff, 256
	for ; n > 0; n -= run {
		for c := 0; c < len(sums); c += 8 {
			var even, odd uint64
			for i := max(0, n-run); i < n; i++ {
				word := binary.LittleEndian.Uint64(raw[i*size+c:])
				even, odd = even+word&evenBytes, odd+word>>8&evenBytes
			}
			eight := (*[8]float32)(sums[c:])
			for lane := range 4 {
				eight[2*lane] += float32(uint16(even))
				eight[2*lane+1] += float32(uint16(odd))
				even, odd = even>>16, odd>>16
			}
		}
	}
}
