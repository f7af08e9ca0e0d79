package dedisperse

import (
	"context"
	"errors"
	"fmt"
	"math"
)

const seriesBlock = 1 << 14 // samples

func (p *Plan) divideSeries() error {
	if p.Trials.Count > 1 {
		return errors.New("a series is already de-dispersed, so it has only one trial DM")
	}
	p.BlockBins = max(1, seriesBlock/p.BinSamples)
	p.Extent = p.BlockBins * p.BinSamples
	return nil
}

// unchanged passes on a series, averaged into bins.
type unchanged struct{ plan Plan }

func (m unchanged) process(_ context.Context, out rows, raw []byte) error {
	bins, coding, width := out.row(0), m.plan.Format.Coding, m.plan.BinSamples
	for i := range bins {
		var sum float64
		for j := range width {
			sum += float64(power(coding, raw, i*width+j))
		}
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			return fmt.Errorf("the series holds a value of %v, which would spoil the whole search; replace such values with the mean", sum)
		}
		bins[i] = float32(sum / float64(width))
	}
	return nil
}
