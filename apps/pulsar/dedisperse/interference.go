package dedisperse

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	badScore  = 6  // standard deviations by which a span must differ from white noise
	chunkBins = 16 // over which slow changes are summed

	spikeSigmas = 6  // over an event and a bin on each side
	nearestDM   = 2  // below that of any known pulsar
	subbands    = 16 // in which an event is seen to be broadband
)

// A finder looks for interference in a block's levelled channels. Each span is judged
// by its own data alone, so two blocks that share one agree on it.
//
// A pulse from the sky spoils the statistics too, but of many adjacent channels alike, and
// later in the lower ones. So a channel is bad only if it stands out from its neighbours,
// and a spike only if it is broadband and measurably too little dispersed.
type finder struct {
	window, channels int
	reach            int     // neighbours on each side that a channel is compared with
	descending       bool    // the first channel is the top one
	leastLag         float64 // bins by which a pulse's lower half trails its upper half, at least

	scores     []float32           // by span and channel; NaN where there is no data
	bands      [subbands][]float32 // the sums of adjacent channels at DM 0, from the top down
	total      []float32
	neighbours []float32

	bad    []bool // by span and channel
	spikes []int  // bins
}

func newFinder(p Plan, spans int) *finder {
	f, bins := p.Format, spans*p.Window
	quarter, reach := math.Abs(f.Bandwidth)/4, min(max(f.Channels/16, 4), 32)
	var bands [subbands][]float32
	for i := range bands {
		bands[i] = make([]float32, bins)
	}
	return &finder{
		window: p.Window, channels: f.Channels, reach: reach, descending: f.Bandwidth < 0,
		leastLag: max(nearestDM, p.Trials.From/2) * (lag(f, f.Centre-quarter) - lag(f, f.Centre+quarter)) / p.Resolution(),
		scores:   make([]float32, spans*f.Channels), bad: make([]bool, spans*f.Channels),
		bands: bands, total: make([]float32, p.Window), neighbours: make([]float32, 0, 2*reach+1), spikes: make([]int, 0, bins),
	}
}

func (f *finder) reset() {
	for i := range f.scores {
		f.scores[i] = float32(math.NaN())
	}
	for _, band := range f.bands {
		clear(band)
	}
	f.spikes = f.spikes[:0]
}

func (f *finder) isBad(c, span int) bool { return f.bad[span*f.channels+c] }

// examine scores one levelled span of channel c by the worst of three signs, each in its standard deviations
// for white noise: outliers, correlation of each bin with the next, and slow changes.
func (f *finder) examine(x []float32, c, span int) {
	fromTop := c
	if !f.descending {
		fromTop = f.channels - 1 - c
	}
	band := f.bands[fromTop*subbands/f.channels][span*f.window:][:len(x)]
	var squares, products, slow float64
	var previous float32
	for at := 0; at < len(x); at += chunkBins {
		var sum, square, product float32
		sums := (*[chunkBins]float32)(band[at:])
		for i, v := range (*[chunkBins]float32)(x[at:]) {
			sum, square, product, previous = sum+v, square+v*v, product+v*previous, v
			if v*v > clipSigmas*clipSigmas { // so that a few channels cannot make a spike
				v = float32(math.Copysign(clipSigmas, float64(v)))
			}
			sums[i] += v
		}
		squares, products, slow = squares+float64(square), products+float64(product), slow+float64(sum*sum)
	}
	n := float64(len(x))
	// The cube root of a mean of few squares is close to Gaussian (Wilson and Hilferty).
	spread := math.Sqrt(2 / (9 * n / chunkBins))
	f.scores[span*f.channels+c] = float32(max((squares/n-1)*math.Sqrt(n/2), math.Abs(products)/math.Sqrt(n), (math.Cbrt(slow/n)-1)/spread))
}

// decide fills f.bad and f.spikes, once every channel has been examined.
func (f *finder) decide() {
	for span := range len(f.scores) / f.channels {
		scores := f.scores[span*f.channels:][:f.channels]
		examined := 0
		for c, score := range scores {
			f.bad[span*f.channels+c] = score > badScore && f.standsOut(scores, c)
			if !math.IsNaN(float64(score)) {
				examined++
			}
		}
		f.findSpikes(span*f.window, examined)
	}
}

// standsOut reports whether channel c is far worse than its neighbours. That means nothing where they are largely
// signal, as under a bright pulsar: clipping then leaves the pulses in some channels' levels and out of others'.
func (f *finder) standsOut(scores []float32, c int) bool {
	const largely = 1.0 / 3 // the correlation of each bin with the next
	usual := f.usual(scores, c)
	return scores[c] > badScore+3*usual && float64(usual) < max(badScore, largely*math.Sqrt(float64(f.window)))
}

// usual returns the median score about channel c.
func (f *finder) usual(scores []float32, c int) float32 {
	near := f.neighbours[:0]
	for _, score := range scores[max(0, c-f.reach):min(c+f.reach+1, len(scores))] {
		if !math.IsNaN(float64(score)) {
			near = append(near, score)
		}
	}
	slices.Sort(near)
	return near[len(near)/2]
}

// findSpikes looks at the span that starts at bin start, in which so many channels were summed.
func (f *finder) findSpikes(start, channels int) {
	clear(f.total)
	for _, band := range f.bands {
		for i, v := range band[start:][:f.window] {
			f.total[i] += v
		}
	}
	noise := measureLevel(f.total)
	if noise.gain == 0 {
		return
	}
	// The channels' levels leave out a bright pulsar, which lifts their sum all the time if its sweeps overlap.
	for i := range f.total {
		f.total[i] -= noise.mean
	}
	sigma := max(1/float64(noise.gain), math.Sqrt(float64(channels)))
	// An event goes on while the next bin is high, or the next few are together: it must take in a pulse's flanks.
	raised := func(next int, few []float32) bool {
		var sum float32
		for _, v := range few {
			sum += v
		}
		return float64(f.total[next]) > 3*sigma || float64(sum) > 5*sigma
	}
	for at, done := 0, 0; at < f.window; at = max(at+1, done) {
		if float64(f.total[at]) <= 3*sigma {
			continue
		}
		from, end := at, at+1
		for from > done && raised(from-1, f.total[max(0, from-4):from]) {
			from--
		}
		for end < f.window && raised(end, f.total[end:min(end+4, f.window)]) {
			end++
		}
		before, after := max(from-1, 0), min(end+1, f.window) // where the noise may hide more of it
		if done = end; f.undispersed(start+before, start+after, float64(noise.mean), sigma) {
			for bin := from; bin < end; bin++ {
				f.spikes = append(f.spikes, start+bin)
			}
		}
	}
}

// undispersed reports whether the event in some bins is strong all across the band, and the mean times
// of the band's halves are closer than a pulse's can be. mean and sigma are of all the channels' sum.
func (f *finder) undispersed(from, end int, mean, sigma float64) bool {
	var byBand [subbands]float64
	var sums, moments [2]float64 // of the upper and the lower half
	n := float64(end - from)
	for b, band := range f.bands {
		half := b / (subbands / 2)
		for i, v := range band[from:end] {
			excess := float64(v) - mean/subbands
			byBand[b] += excess
			moments[half] += excess * (float64(i) - (n-1)/2)
		}
		sums[half] += byBand[b]
	}
	// Successive sweeps of a pulsar can be in both halves at once, but each in a few channels only.
	slices.Sort(byBand[:])
	total, broad := sums[0]+sums[1], floats.Sum(byBand[:subbands*3/4])
	if total < spikeSigmas*sigma*math.Sqrt(n) || min(sums[0], sums[1]) < total/4 || broad < total/3 {
		return false
	}
	const binning = 0.25 // how far whole bins can hide a lag
	uncertainty := sigma * math.Sqrt(n*(n*n-1)/24) * math.Hypot(1/sums[0], 1/sums[1])
	return moments[1]/sums[1]-moments[0]/sums[0]+2*uncertainty+binning < f.leastLag
}
