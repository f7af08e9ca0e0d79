package simulate

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	chunkValues = 1 << 18
	meanSigmas  = 8 // a channel's stored mean, which leaves a byte room for 24 standard deviations above it
)

// quantiles are equally likely values of a Gaussian, out to 4.3 standard deviations.
// Drawing from them is several times faster than computing each value.
var quantiles = sync.OnceValue(func() *[1 << 16]float32 {
	var q [1 << 16]float32
	for i := range q {
		q[i] = float32(math.Sqrt2 * math.Erfinv((2*float64(i)+1)/float64(len(q))-1))
	}
	return &q
})

// writeFilterbank writes the power of two polarisations, through a bandpass that falls to half at its edges.
func (o Observation) writeFilterbank(ctx context.Context, w io.Writer) error {
	f, source, gaussian := o.Format, rand.NewPCG(o.Seed, 0), quantiles()
	gains := make([]float32, f.Channels)
	for c := range gains {
		gains[c] = float32(noiseLevel * (1 + math.Sin(math.Pi*(float64(c)+0.5)/float64(f.Channels))) / 2)
	}
	samples := chunkValues / f.Channels / 4 * 4
	sigmas, raw := make([]float32, samples*f.Channels), make([]byte, samples*f.SampleBytes())
	for first := int64(0); first < o.Samples(); first += int64(samples) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for i := 0; i < len(sigmas); i += 4 {
			bits := source.Uint64()
			*(*[4]float32)(sigmas[i:]) = [4]float32{gaussian[uint16(bits)], gaussian[uint16(bits>>16)], gaussian[uint16(bits>>32)], gaussian[bits>>48]}
		}
		for c := range f.Channels {
			o.addPulses(sigmas, c, first)
		}
		o.interfere(sigmas, first)
		for i := range samples {
			store(raw[i*f.SampleBytes():], f.Coding, sigmas[i*f.Channels:], gains)
		}
		if _, err := w.Write(raw[:min(int64(samples), o.Samples()-first)*int64(f.SampleBytes())]); err != nil {
			return err
		}
	}
	return nil
}

// addPulses adds to channel c of the samples from number first on. A pulse is delayed to the channel's
// centre, widened in quadrature by its sweep across the channel, and averaged over each sample.
func (o Observation) addPulses(sigmas []float32, c int, first int64) {
	f, p, channel := o.Format, o.Pulsar, o.Format.Channel(c)
	sigma := p.Duty * p.Period / math.Sqrt(8*math.Ln2)
	// By the radiometer equation, the noise is the mean power over √(2·Δν·τ).
	area := p.Brightness * math.Sqrt(2e6*math.Abs(channel.Bandwidth)*f.Interval) * sigma * math.Sqrt(2*math.Pi) / f.Interval
	sigma = math.Hypot(sigma, channel.Sweep(p.DM)/math.Sqrt(12))
	if p.Burst == 0 && sigma > p.Period {
		return // the pulses merge into a steady level
	}
	start, samples, reach := float64(first)*f.Interval-o.delay(channel.Centre), float64(len(sigmas)/f.Channels), 4*sigma
	for peak := p.peak(start - reach); peak-reach < start+samples*f.Interval; peak += p.Period {
		arrived := func(sample int) float64 {
			return math.Erf((start+float64(sample)*f.Interval-peak)/(math.Sqrt2*sigma)) / 2
		}
		from, end := int(max(0, (peak-reach-start)/f.Interval)), int(math.Ceil(min(samples, (peak+reach-start)/f.Interval)))
		for i, before := from, arrived(from); i < end; i++ {
			after := arrived(i + 1)
			sigmas[i*f.Channels+c] += float32(area * (after - before))
			before = after
		}
		if p.Burst > 0 {
			return
		}
	}
}

// store encodes one sample.
func store(raw []byte, coding recording.Coding, sigmas, gains []float32) {
	for c, gain := range gains {
		switch v := (meanSigmas + sigmas[c]) * gain; coding {
		case recording.Float32:
			binary.LittleEndian.PutUint32(raw[4*c:], math.Float32bits(v))
		case recording.Unsigned16:
			binary.LittleEndian.PutUint16(raw[2*c:], uint16(min(int64(16*v+0.5), math.MaxUint16)))
		default:
			raw[c] = byte(min(int64(v+0.5), math.MaxUint8))
		}
	}
}
