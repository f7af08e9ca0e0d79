package dedisperse

import (
	"context"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// An Engine de-disperses blocks, for one goroutine at a time.
type Engine struct {
	plan   Plan
	method method
}

// A method de-disperses one kind of recording. It keeps nothing from one block to the next.
type method interface {
	// process adds to out, which is zeros, the bins of the block whose data is raw.
	process(ctx context.Context, out rows, raw []byte) error
}

// rows is a table of values, within a slice that may hold others between its rows.
type rows struct {
	values         []float32
	length, stride int
}

func (r rows) row(i int) []float32 { return r.values[i*r.stride:][:r.length] }

// NewEngine returns an engine for the blocks of p.
func NewEngine(p Plan) *Engine {
	switch p.Format.Kind {
	case recording.Filterbank:
		return &Engine{p, newIncoherent(p)}
	case recording.Series:
		return &Engine{p, unchanged{p}}
	default:
		return &Engine{p, newCoherent(p)}
	}
}

// Process de-disperses n consecutive blocks, whose data as Plan.Span gives it is raw, and fills
// dst with n·BlockBins bins for each trial in turn. Of voltages a bin is the mean power, summed over
// channels and polarisations; of a filterbank it is in standard deviations of the noise, about 0.
//
// It allocates nothing. A long block at many trials takes minutes, so it gives up early if ctx has ended.
func (e *Engine) Process(ctx context.Context, dst []float32, raw []byte, n int) error {
	p := &e.plan
	clear(dst)
	for block := range n {
		out := rows{dst[block*p.BlockBins:], p.BlockBins, n * p.BlockBins}
		if err := e.method.process(ctx, out, raw[block*p.Advance():][:p.Extent*p.Format.SampleBytes()]); err != nil {
			return err
		}
	}
	return nil
}
