package dedisperse

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	minTransform  = 1 << 12
	maxTransforms = 1 << 25 // samples in one transform of every channel, whose filters then take 512 MiB

	// Channels are delayed by different amounts, so each wastes one transform of a block on its two ends.
	transformsPerBlock = 8
)

// longestTransform returns the most samples that a channel may transform at once.
func longestTransform(f recording.Format) int {
	return max(minTransform, maxTransforms>>int(math.Ceil(math.Log2(float64(f.Channels)))))
}

// lowestChannel returns the channel in which a pulse is smeared most.
func lowestChannel(f recording.Format) recording.Format {
	if f.Bandwidth < 0 {
		return f.Channel(f.Channels - 1)
	}
	return f.Channel(0)
}

// lag returns the seconds by which a pulse of unit DM at the given MHz trails the top of the band.
func lag(f recording.Format, frequency float64) float64 {
	return max(0, recording.Delay(1, frequency, f.Top()))
}

// divideVoltages sizes transforms by a channel's own sweep, and blocks by the band's.
// The series end where the sweep of the largest DM would run off the recording.
func (p *Plan) divideVoltages() error {
	f, dm, bin := p.Format, p.Trials.Max(), float64(p.BinSamples)
	if p.Trials.Knee != 0 {
		return errors.New("voltages need evenly spaced trial DMs")
	}
	rate, samples := f.Rate(), float64(p.Samples)
	sweep := math.Ceil(f.Sweep(dm) * rate)
	if samples-sweep < bin {
		return fmt.Errorf("DM %g needs a recording of at least %s, for its sweep across the band; this one lasts %s, enough for DM %g at most",
			dm, span(round3((sweep+bin)/rate, math.Ceil)), span(samples/rate), largestDM(f, samples-bin))
	}
	lowest, longest := lowestChannel(f), longestTransform(f)
	own := math.Ceil(lowest.Sweep(dm) * rate)
	if limit := float64(longest / 2); own+bin > limit {
		return fmt.Errorf("DM %g sweeps across %.0f samples of a channel, and with one bin the limit is %.0f; this band allows DM %g at most",
			dm, own, limit, min(largestDM(lowest, limit-bin), largestDM(f, float64(maxSweepBytes/f.SampleBytes()))))
	}
	if err := p.checkSweep(sweep); err != nil {
		return err
	}

	// The filter's response spills past both ends of the sweep by a few
	// Fresnel lengths, each the square root of the sweep.
	p.Guard, p.Tail = 16+int(4*math.Sqrt(own)), int(sweep)
	overlap, bins := int(own)+2*p.Guard, p.UpTo(p.Samples).Bins
	efficient := int64(max(minTransform, 4*(overlap+p.BinSamples))) // at most a quarter is discarded
	whole := bins*int64(bin) + int64(overlap)
	if f.Channels == 1 {
		p.BlockSize = fft.Size(int(min(efficient, whole, int64(longest))))
		p.BlockBins = (p.BlockSize - overlap) / p.BinSamples
		p.Stride, p.Extent = p.BlockBins*p.BinSamples, p.BlockSize
		return nil
	}
	p.BlockSize = fft.Size(int(min(efficient, whole+int64(sweep+bin), int64(longest))))
	p.Stride = p.BlockSize - overlap - p.BinSamples + 1 // a bin that starts in a stride ends in its transform
	stretch := max(p.stretch(transformsPerBlock*p.Stride, p.Tail), p.Stride)
	p.BlockBins = int(min(int64(max(1, stretch/p.BinSamples)), bins))
	p.Extent = p.BlockBins*p.BinSamples + p.Tail + 2*p.Guard
	return nil
}

// coherent de-disperses voltages by overlap-save convolution. Each channel's filter aligns
// it with its own top frequency, and a shift by whole samples aligns that with the band's.
type coherent struct {
	plan      Plan
	dms       []float64
	convolver *convolver
	channels  []*channel // those that are not wholly masked
}

func newCoherent(p Plan) *coherent {
	m := &coherent{plan: p, dms: p.Trials.all(), convolver: newConvolver(p.Format, p.BlockSize)}
	for c := range p.Format.Channels {
		if f := p.Format.Channel(c); !p.Mask.removes(f) {
			m.channels = append(m.channels, m.convolver.newChannel(c, p.Trials, p.Mask.touching(f)))
		}
	}
	return m
}

func (m *coherent) process(ctx context.Context, out rows, raw []byte) error {
	p := &m.plan
	width, size := p.BinSamples, p.Format.SampleBytes()
	for _, c := range m.channels {
		perDM := lag(p.Format, p.Format.Channel(c.index).Top()) * p.Format.Rate()
		shift := func(dm float64) int { return int(dm*perDM + 0.5) }
		lastBin := shift(m.dms[len(m.dms)-1]) + (p.BlockBins-1)*width
		// One transform serves, at each trial, the bins whose samples start within its stride.
		for start := shift(m.dms[0]); start <= lastBin; start += p.Stride {
			for pol := range p.Format.Polarisations {
				m.convolver.load(c, pol, raw[start*size:])
				for trial, dm := range m.dms {
					if ctx.Err() != nil {
						return context.Cause(ctx)
					}
					at := shift(dm) - start // of the block's first bin
					if at >= p.Stride {
						break // and later trials are later still
					}
					first := min(roundUp(max(0, -at), width)/width, p.BlockBins)
					end := min(roundUp(p.Stride-at, width)/width, p.BlockBins)
					m.convolver.detect(out.row(trial)[first:end], p.Guard+max(0, at+first*width), width)
				}
			}
		}
	}
	return nil
}
