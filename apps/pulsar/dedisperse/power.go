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
	channels, step := min(groupChannels, f.Channels-first), f.Channels
	for ; from < end; from += transposedBins {
		for c := range channels {
			bins, at := dst.row(c)[from:min(from+transposedBins, end)], from*width*step+first+c
			if f.Coding == recording.Unsigned8 && width == 1 { // by far the most common
				for i := range bins {
					bins[i] = float32(raw[at])
					at += step
				}
				continue
			}
			for i := range bins {
				var sum float32
				for range width {
					sum += power(f.Coding, raw, at)
					at += step
				}
				bins[i] = sum
			}
		}
	}
}
