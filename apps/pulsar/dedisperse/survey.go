package dedisperse

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// surveyBytes is about how much of a recording a survey reads.
const surveyBytes = 64 << 20

// A Survey tells what the mask takes from a recording, by spans from all along it.
type Survey struct {
	Examined float64   `json:"examined"`               // the part of the recording that the figures below are from
	Named    int       `json:"named"`                  // channels that the user's ranges remove whole
	Bad      float64   `json:"bad"`                    // the part of the data in spans that are dead or have bad statistics
	Spikes   float64   `json:"spikes"`                 // the part of the time in undispersed spikes
	Channels []float64 `json:"channels_mhz,omitempty"` // the centres of those that are dead or bad most of the time
}

// Survey examines a part of the recording whose samples data holds. Only a filterbank has more to tell than Named.
func (p Plan) Survey(ctx context.Context, data io.ReaderAt) (Survey, error) {
	f, s := p.Format, Survey{}
	for c := range f.Channels {
		if p.Mask.removes(f.Channel(c)) {
			s.Named++
		}
	}
	if f.Kind != recording.Filterbank || p.Mask.Manual || p.Samples == Endless {
		return s, nil
	}
	p.BlockBins, p.Extent = p.Window, 2*p.Window*p.BinSamples // a block for each span
	l, raw := newLeveller(p), make([]byte, p.Extent*f.SampleBytes())
	data = io.NewSectionReader(data, 0, p.Samples*int64(f.SampleBytes()))
	spans, bad := min(p.Blocks(), int64(max(4, surveyBytes/len(raw)))), make([]float64, f.Channels)
	var examined float64 // bins
	for i := range spans {
		block := (2*i + 1) * p.Blocks() / (2 * spans)
		offset, _ := p.Span(block, 1)
		clear(raw)
		if _, err := data.ReadAt(raw[max(0, -offset):], max(0, offset)); err != nil && err != io.EOF {
			return s, fmt.Errorf("reading the recording: %w", err)
		}
		if err := l.measure(ctx, raw); err != nil {
			return s, err
		}
		bins := float64(min(int64(p.Window), p.Bins-block*int64(p.Window)))
		for c := range bad {
			if dead := l.levels[2*c].gain == 0 && l.levels[2*c+1].gain == 0; !l.named[c] && (dead || l.finder.isBad(c, 0)) {
				bad[c] += bins
			}
		}
		examined, s.Spikes = examined+bins, s.Spikes+float64(len(l.finder.spikes))
	}
	s.Examined, s.Spikes = examined/float64(p.Bins), s.Spikes/examined
	for c, bins := range bad {
		s.Bad += bins / examined / float64(f.Channels)
		if bins > examined/2 {
			s.Channels = append(s.Channels, math.Round(f.Channel(c).Centre*1e4)/1e4)
		}
	}
	return s, nil
}
