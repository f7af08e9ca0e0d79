package dedisperse

import (
	"context"
	"math"
	"math/bits"
	"slices"
)

const (
	// A channel's level is measured over about a second, so that pulses far shorter than that keep their height.
	windowSeconds = 1
	minWindow     = 128 // bins
	maxWindow     = 1 << 14

	windowsPerBlock = 4
	maxBlockBins    = 1 << 24 // over all the trials

	// Neighbouring trials read nearly the same values, so a strip of a group's rows stays in the first-level cache for a batch.
	groupChannels = 64
	batchTrials   = 32
)

// divideFilterbank sizes blocks in whole windows. Every series is as long as the recording:
// near the end a bin sums the channels that the sweep has not yet carried off it.
func (p *Plan) divideFilterbank() error {
	f, width := p.Format, p.BinSamples
	sweep := min(math.Ceil(f.Sweep(p.Trials.Max())*f.Rate()), float64(p.Samples))
	if err := p.checkSweep(sweep); err != nil {
		return err
	}
	window := min(windowSeconds/p.Resolution(), float64(roomyBlockBytes/2/f.SampleBytes()/width), maxWindow)
	p.Window = 1 << (bits.Len(uint(max(window, minWindow))) - 1)
	bins := min(p.stretch(windowsPerBlock*p.Window*width, int(sweep))/width, maxBlockBins/p.Trials.Count)
	p.BlockBins = roundUp(int(min(int64(max(1, bins)), p.Samples/int64(width))), p.Window)
	p.Guard = p.Window / 2 * width
	p.Extent = p.BlockBins*width + roundUp(int(sweep), p.Window*width) + 2*p.Guard
	return nil
}

// incoherent de-disperses a filterbank by summing, for each trial, every
// levelled channel at its delay, which is rounded to the nearest bin.
type incoherent struct {
	*leveller
	dms     []float64
	lags    []float64 // of each channel at unit DM, in bins
	longest float64   // the largest delay that the block's data allows
	falling []int     // the channels that the user has not masked, from the top of the band down
	starts  [batchTrials][groupChannels]int32
}

func newIncoherent(p Plan) *incoherent {
	m := &incoherent{leveller: newLeveller(p), dms: p.Trials.all()}
	m.longest = float64(m.bins - p.BlockBins)
	for c := range p.Format.Channels {
		m.lags = append(m.lags, lag(p.Format, p.Format.Channel(c).Centre)/p.Resolution())
		if !m.named[c] {
			m.falling = append(m.falling, c)
		}
	}
	if p.Format.Bandwidth > 0 {
		slices.Reverse(m.falling)
	}
	return m
}

func (m *incoherent) delay(c int, dm float64) int { return int(min(dm*m.lags[c]+0.5, m.longest)) }

func (m *incoherent) process(ctx context.Context, out rows, raw []byte) error {
	if err := m.measure(ctx, raw); err != nil {
		return err
	}
	least, most := m.dms[0], m.dms[len(m.dms)-1]
	for first := 0; first < len(m.lags); first += groupChannels {
		channels := min(groupChannels, len(m.lags)-first)
		last := first + channels - 1
		group := m.cleaned(raw, first, min(m.delay(first, least), m.delay(last, least)),
			max(m.delay(first, most), m.delay(last, most))+out.length)
		for batch := 0; batch < len(m.dms); batch += batchTrials {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			dms := m.dms[batch:min(batch+batchTrials, len(m.dms))]
			for trial, dm := range dms {
				for i := range channels {
					m.starts[trial][i] = int32(i*group.stride + m.delay(first+i, dm))
				}
			}
			for at := 0; at < out.length; at += stripBins {
				for trial := range dms {
					addRows((*strip)(out.row(batch + trial)[at:]), group.values[at:], m.starts[trial][:channels])
				}
			}
		}
	}
	for trial, dm := range m.dms {
		m.normalise(out.row(trial), dm)
	}
	return nil
}

// normalise gives sums unit variance, also where the recording has ended for the lower channels.
// The sum of very few is far from Gaussian, so that is left fainter.
func (m *incoherent) normalise(sums []float32, dm float64) {
	for summed := len(m.falling); summed > 0; summed-- {
		until := min(max(m.end-m.delay(m.falling[summed-1], dm), 0), len(sums))
		from := 0
		if summed < len(m.falling) {
			from = min(max(m.end-m.delay(m.falling[summed], dm), 0), until)
		}
		scale := float32(1 / math.Sqrt(float64(max(summed, len(m.falling)/8))))
		for i := from; i < until; i++ {
			sums[i] *= scale
		}
		if until == len(sums) {
			return
		}
	}
}
