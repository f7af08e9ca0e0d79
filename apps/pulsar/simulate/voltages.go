package simulate

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/apps/pulsar/fft"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// writeVoltages writes signed bytes. Each channel has its own sweep, which begins when the pulse reaches its top.
func (o Observation) writeVoltages(ctx context.Context, w io.Writer) error {
	f := o.Format
	sweeps, overlap := make([][]complex64, f.Channels), 0
	for c := range sweeps {
		sweeps[c] = Sweep(f.Channel(c), o.Pulsar.DM)
		overlap = max(overlap, len(sweeps[c]))
	}
	n := fft.Size(max(1<<16/f.Channels, 1<<8, 2*overlap))
	plan := fft.NewPlan(n)
	var feeds []*feed
	for c, sweep := range sweeps {
		m := &medium{plan: plan, response: make([]complex64, n), overlap: overlap, advance: n - overlap}
		for i, v := range sweep {
			m.response[i] = v * complex(1/float32(n), 0)
		}
		plan.Forward(m.response)
		for range f.Polarisations {
			feeds = append(feeds, newFeed(o, f.Channel(c), m, len(feeds)))
		}
	}
	raw := make([]byte, (n-overlap)*f.SampleBytes()/f.SampleValues())
	workers := min(runtime.GOMAXPROCS(0), len(feeds))
	for left := o.Samples() * int64(f.SampleBytes()); left > 0; left -= int64(len(raw)) {
		var group errgroup.Group
		for worker := range workers {
			group.Go(func() error {
				for i := worker; i < len(feeds); i += workers {
					feeds[i].next()
				}
				return context.Cause(ctx)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, feed := range feeds {
			f.Encode(raw, feed.received, i)
		}
		if _, err := w.Write(raw[:min(left, int64(len(raw)))]); err != nil {
			return err
		}
	}
	return nil
}

// A medium convolves with a sweep, by overlap-save.
type medium struct {
	plan             *fft.Plan
	response         []complex64
	overlap, advance int // values
}

// A feed produces one polarisation of one channel.
type feed struct {
	Observation
	channel  recording.Format
	medium   *medium
	rng      *rand.Rand
	interval float64 // seconds from one value to the next
	index    int64   // of the next value to emit
	emitted  []complex64
	work     []complex64
	received []complex64 // the part of work that next has filled
}

func newFeed(o Observation, channel recording.Format, m *medium, number int) *feed {
	f := &feed{
		Observation: o,
		channel:     channel,
		medium:      m,
		rng:         rand.New(rand.NewPCG(o.Seed, uint64(number))),
		interval:    1 / (o.Format.Rate() * float64(o.Format.SampleValues())),
		index:       -int64(m.overlap), // the pulsar was there before the recording began
		emitted:     make([]complex64, len(m.response)),
		work:        make([]complex64, len(m.response)),
	}
	f.received = f.work[m.overlap:]
	f.emit(f.emitted[m.advance:])
	return f
}

// next puts the following values in f.received.
func (f *feed) next() {
	m, first := f.medium, f.index
	copy(f.emitted, f.emitted[m.advance:])
	f.emit(f.emitted[m.overlap:])
	copy(f.work, f.emitted)
	m.plan.Forward(f.work)
	m.plan.Convolve(f.work, f.work, m.response)
	for i := range f.received {
		f.received[i] += f.noise(noiseLevel)
	}
	f.interfere(first)
}

// emit fills dst with what reaches the top of the channel next.
func (f *feed) emit(dst []complex64) {
	p, delay := f.Pulsar, f.delay(f.channel.Top())
	peak, perWidth := noiseLevel*math.Sqrt(p.Brightness), 1/(p.Duty*p.Period)
	for i := range dst {
		t := float64(f.index)*f.interval - delay
		widths := (t - p.peak(t)) * perWidth
		if dst[i] = 0; math.Abs(widths) < 2 {
			dst[i] = f.noise(peak * math.Exp(-2*math.Ln2*widths*widths))
		}
		f.index++
	}
}

func (f *feed) noise(level float64) complex64 {
	return complex(float32(level*f.rng.NormFloat64()), float32(level*f.rng.NormFloat64()))
}
