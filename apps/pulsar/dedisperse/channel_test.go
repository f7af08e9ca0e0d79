package dedisperse

import (
	"fmt"
	"math"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// toneIn returns a block that is silent but for a tone of amplitude 100, at a sky frequency, in polarisation 1 of a channel.
func toneIn(f recording.Format, channel int, sky float64, samples int) []byte {
	c, raw := f.Channel(channel), make([]byte, samples*f.SampleBytes())
	radians := 2 * math.Pi * (sky - c.Centre) / c.Bandwidth // in a sample
	quantise := func(x float64) byte { return byte(int8(math.Round(100 * x))) }
	for i := range samples {
		if sample := raw[i*f.SampleBytes():]; f.Real {
			for half := range 2 {
				sample[(half*f.Channels+channel)*2+1] = quantise(math.Cos((radians + math.Pi) * (float64(i) + float64(half)/2)))
			}
		} else {
			sin, cos := math.Sincos(radians * float64(i))
			sample[4*channel+2], sample[4*channel+3] = quantise(cos), quantise(sin)
		}
	}
	return raw
}

func TestAChannelPassesItsOwnToneUnlessThatIsMasked(t *testing.T) {
	const size = 1024
	for _, isReal := range []bool{false, true} {
		for _, bandwidth := range []float64{3, -3} {
			f := recording.Format{Centre: 400, Bandwidth: bandwidth, Channels: 3, Polarisations: 2, Real: isReal}
			sky, whole := f.Channel(2).Centre+37.0/size, 1e4/float64(f.SampleValues())
			v, raw := newConvolver(f, size), toneIn(f, 2, sky, size)
			for name, c := range map[string]struct {
				channel, pol int
				masked       [][2]float64
				want         float64
			}{
				"unmasked":           {2, 1, nil, whole},
				"masked":             {2, 1, [][2]float64{{1, 2}, {sky - 1e-4, sky + 1e-4}}, 0},
				"masked all around":  {2, 1, [][2]float64{{1, sky - 1e-4}, {sky + 1e-4, 500}}, whole},
				"other polarisation": {2, 0, nil, 0},
				"other channel":      {1, 1, nil, 0},
			} {
				var bin [1]float32
				v.load(v.newChannel(c.channel, Trials{From: 1, Step: 1, Count: 2}, c.masked), c.pol, raw)
				v.detect(nil, 0, 1)
				if v.detect(bin[:], 0, size); !(math.Abs(float64(bin[0])-c.want) < whole/500) {
					t.Errorf("%+v, %s: the power is %v, want %v", f, name, bin[0], c.want)
				}
			}
		}
	}
}

func BenchmarkChannel(b *testing.B) {
	const size = 4096
	for _, channels := range []int{1, 64, 1024} {
		f := recording.Format{Centre: 400, Bandwidth: 100, Channels: channels, Polarisations: 2}
		v, raw := newConvolver(f, size), toneIn(f, 0, 400, size)
		for i := range raw {
			raw[i]++ // so that no page is the system's shared one of zeros
		}
		run := func(name string, step func(index int)) {
			b.Run(fmt.Sprint(channels, "/", name), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					step(i % channels)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/sample")
			})
		}
		run("filter", func(index int) { v.newChannel(index, Trials{From: 100, Count: 1}, nil) })
		run("load", func(index int) { v.load(&channel{index: index}, 0, raw) })
	}
}
