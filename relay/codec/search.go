package codec

import "math"

const (
	maxLag = 6 // streams that may be interleaved under one hint

	sampleRun   = 32
	sampleBytes = 32 * sampleRun
)

// A search looks for the model that predicts a block best, judging each on a sample.
type search struct {
	*scratch
	data  []byte
	past  *history // nil to look within the block
	best  model
	ratio float32 // the estimate for best
}

// climb tries m at rising orders, up to limit, until they stop paying.
func (s *search) climb(m model, limit int) {
	k, words := &kernels[m.arithmetic], m.words(s.data)
	actual := gather(&s.samples[maxOrder], words, len(s.data))
	residuals := s.predicted[:len(actual)]
	sampled := s.sampled[:0]
	for last := float32(math.MaxFloat32); m.order <= limit && m.fits(s.past); m.order++ {
		for _, t := range s.termsOf(m, s.past, len(words))[len(sampled):] {
			sampled = append(sampled, gather(&s.samples[len(sampled)], t, len(s.data)))
		}
		ratio := k.codedRatio(residuals, k.subtract(residuals, actual, s.predict(k, sampled)))
		if ratio >= last {
			return
		}
		if last = ratio; ratio < s.ratio {
			s.best, s.ratio = m, ratio
		}
	}
}

// gather samples the words of a block of the given size. The runs sit at uneven
// steps, so that they do not fall on the same fields of every record.
func gather(dst *[sampleBytes]byte, words []byte, size int) []byte {
	runs := min(max(size/256, 4), sampleBytes/sampleRun)
	step := (size - 16) / runs
	for i := range runs {
		at := (i*step + int(uint32(i+1)*0x9e3779b9>>16)*(step-sampleRun)>>16) &^ 7
		*(*[sampleRun]byte)(dst[i*sampleRun:]) = [sampleRun]byte(words[at:])
	}
	return dst[:runs*sampleRun]
}

// widths lists the integer arithmetics worth trying on elements of this size.
// An element of 8 bytes may well be two numbers of 4.
func widths(elem int) []arithmetic {
	switch {
	case elem <= 1 || elem%2 == 1:
		return integers[:]
	case elem%8 == 0:
		return integers[:2]
	case elem%4 == 0:
		return integers[1:2]
	}
	return integers[2:]
}

var integers = [...]arithmetic{asUint64, asUint32, asUint16}

// doublePhases returns at how many offsets doubles may start. Untyped bytes were
// packed by the application, perhaps behind a header of any length.
func doublePhases(elem int) int {
	switch {
	case elem <= 1:
		return 8
	case elem%8 == 0:
		return 1
	}
	return 0
}

// searchTime finds a temporal model from nothing, one choice after another.
func (s *scratch) searchTime(b Block, past *history) (model, float32) {
	const roughly = 3 // an order that is enough to tell lags and widths apart
	q := search{scratch: s, data: b.Data, past: past, ratio: math.MaxFloat32}
	for lag := 1; lag <= min(maxLag, past.depth()); lag++ {
		q.climb(model{arithmetic: widths(b.Elem)[0], lag: lag, order: 1}, roughly)
	}
	lag := q.best.lag
	for _, a := range widths(b.Elem)[1:] {
		q.climb(model{arithmetic: a, lag: lag, order: 1}, roughly)
	}
	if b.Elem <= 1 && q.best.order == 1 {
		return q.best, q.ratio // no trend for floats to follow
	}
	// Misplaced word boundaries hardly hurt integers, so the best of those says little about floats.
	if b.Elem%4 == 0 || b.Elem%2 == 1 {
		q.climb(model{arithmetic: asFloat32, lag: lag, order: 2}, roughly)
	}
	for phase := range doublePhases(b.Elem) {
		q.climb(model{arithmetic: asFloat64, phase: phase, lag: lag, order: 2}, roughly)
	}
	if q.best.order == roughly {
		q.climb(q.best, maxOrder)
	}
	return q.best, q.ratio
}

// refineTime tries the model that served the series last, and the orders near it.
func (s *scratch) refineTime(data []byte, past *history, m model) (model, float32) {
	q := search{scratch: s, data: data, past: past, ratio: math.MaxFloat32}
	m.order = max(m.order-1, 1)
	q.climb(m, maxOrder)
	return q.best, q.ratio
}

// searchSpace finds a spatial model.
func (s *scratch) searchSpace(b Block) (model, float32) {
	const near = 8 // strides that are always tried
	copy(s.padded[maxReach:], b.Data)
	q := search{scratch: s, data: b.Data, ratio: math.MaxFloat32}
	for _, a := range widths(b.Elem) {
		for stride := 1; stride <= near; stride++ {
			q.climb(model{arithmetic: a, lag: stride, order: 1}, 1)
		}
		if record := b.Elem / kernels[a].width; record > near {
			q.climb(model{arithmetic: a, lag: record, order: 1}, 1)
		}
	}
	q.climb(q.best, maxSpatialOrder)
	return q.best, q.ratio
}
