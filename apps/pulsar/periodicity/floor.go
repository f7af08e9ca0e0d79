package periodicity

import (
	"cmp"
	"math"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// The noise is measured in windows of this many independent bins: narrow at
// low frequencies, where red noise is steep, and wider above.
const (
	minWindow = 12
	maxWindow = 1024
)

// leastLevel stands for the noise of a series that has none, since powers are divided by it.
const leastLevel = 1e-30

// A floor is the mean power of a spectrum's noise. Its logarithm is linear between the knots.
type floor []knot

type knot struct {
	bin    int
	level  float64
	window float64 // the independent bins that it was measured on
}

// measure returns the floor of power, in f's memory.
func (f floor) measure(power []float32, oversample float64) floor {
	f, level := f[:0], math.Inf(1)
	for from := int(minRotations / 2 * oversample); from < len(power); {
		width := min(max(int(minWindow*oversample), from/3), int(maxWindow*oversample))
		if from+2*width > len(power) {
			width = len(power) - from
		}
		level = noiseLevel(power[from:from+width], level)
		f = append(f, knot{from + width/2, level, float64(width) / oversample})
		from += width
	}
	return f
}

// noiseLevel returns the mean of the noise in power, starting from a guess.
// It clips the powers at four times that, so that signals hardly raise it.
func noiseLevel(power []float32, level float64) float64 {
	const clip = 4
	kept := 1 - math.Exp(-clip)
	for range 64 {
		var sum float32
		ceiling := float32(clip * level)
		for _, p := range power {
			if p > ceiling {
				p = ceiling
			}
			sum += p
		}
		guess := level
		if level = max(leastLevel, float64(sum)/float64(len(power))/kept); math.Abs(level/guess-1) < 0.04 {
			break
		}
	}
	return level
}

// at returns the floor in one bin.
func (f floor) at(bin int) float64 {
	i, _ := slices.BinarySearchFunc(f, bin, func(k knot, bin int) int { return cmp.Compare(k.bin, bin) })
	a, b := f[max(i-1, 0)], f[min(i, len(f)-1)]
	return a.level * math.Pow(b.level/a.level, float64(bin-a.bin)/float64(max(1, b.bin-a.bin)))
}

// whiten scales power so that its noise is exponentially distributed with mean 1.
// Where the floor rests on few bins, that takes tempering the high powers.
func (f floor) whiten(power []float32) {
	a := knot{0, f[0].level, f[0].window}
	last := f[len(f)-1]
	for _, b := range append(f, knot{len(power), last.level, last.window}) {
		between := power[a.bin:b.bin]
		scale, ratio := 1/a.level, math.Pow(a.level/b.level, 1/float64(len(between)))
		for k, p := range between {
			between[k] = p * float32(scale)
			scale *= ratio
		}
		if a.window < maxWindow/2 {
			for k, p := range between {
				if p > 2 {
					between[k] = float32(detect.Temper(float64(p), a.window))
				}
			}
		}
		a = b
	}
}
