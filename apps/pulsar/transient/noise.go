package transient

import (
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
)

// maxSkew is that of the square of one Gaussian value, which no bin's noise exceeds.
const maxSkew = 2 * math.Sqrt2

// A noise describes the sums of some number of bins where there is no pulse.
type noise struct {
	mean, deviation, skew float64
	count                 int // of the sums that it was measured on
}

// measureNoise takes the moments of the sums that are no outliers. What counts
// as one starts from the median deviation, and then follows the moments, so
// that pulses are left out but the long tail of a skewed noise is not.
func measureNoise(sums []float32, leastSkew, mostSkew float64) noise {
	var buffer [63]float32
	sample := buffer[:min(len(buffer), len(sums))]
	for i := range sample {
		sample[i] = sums[i*len(sums)/len(sample)]
	}
	median := detect.Median(sample)
	for i, v := range sample {
		sample[i] = max(v-median, median-v)
	}
	n := noise{mean: float64(median), deviation: 2 * float64(detect.Median(sample)), skew: leastSkew}
	if n.deviation == 0 {
		n.deviation = math.Inf(1)
	}
	bulk := n.deviation // a little too high, for any noise; a bright pulsar would raise the moments without end
	for round := range 6 {
		before, skew := n.count, n.skew
		n = n.within(sums, min(bulk, n.deviation))
		if round > 0 && n.crowded(len(sums)) {
			mostSkew = leastSkew // the tail is the pulses', not the noise's
		}
		n.skew = min(max(n.skew, leastSkew), mostSkew)
		if n.count == len(sums) || n.count == before && n.skew > skew-0.1 || !(n.deviation > 0) {
			break
		}
	}
	return n
}

// crowded reports whether more of so many sums were outliers than noise would give.
func (n noise) crowded(sums int) bool { return 100*(sums-n.count) > sums+200 }

// within describes the values that are no outliers for n, were its deviation as given.
func (n noise) within(values []float32, deviation float64) noise {
	// Both limits are about as rare as 4.5 standard deviations of a Gaussian.
	return moments(values, n.mean, -4.5*deviation, (4.5+3.3*n.skew)*deviation)
}

// moments describes the values that are from low to high away from centre.
func moments(values []float32, centre, low, high float64) noise {
	var sum, squares, cubes float64
	count := 0
	for _, v := range values {
		if d := float64(v) - centre; d >= low && d <= high {
			sum, squares, cubes, count = sum+d, squares+d*d, cubes+d*d*d, count+1
		}
	}
	n := float64(count)
	mean := sum / n
	variance := (squares - n*mean*mean) / (n - 1)
	third := cubes/n - 3*mean*squares/n + 2*mean*mean*mean
	return noise{centre + mean, math.Sqrt(variance), third / (variance * math.Sqrt(variance)), count}
}

// scaled returns the noise of sums of ratio times as many bins.
func (n noise) scaled(ratio float64) noise {
	return noise{n.mean * ratio, n.deviation * math.Sqrt(ratio), n.skew / math.Sqrt(ratio), n.count}
}

func (n noise) surprise(snr float64) float64 {
	return detect.Temper(detect.GammaSurprise(snr, n.skew), float64(n.count-1)/2)
}
