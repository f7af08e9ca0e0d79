package dedisperse

import "context"

// An Engine de-disperses blocks, for one goroutine at a time.
type Engine struct {
	plan      Plan
	convolver *convolver
	channel   *channel
}

// NewEngine returns an engine for the blocks of p.
func NewEngine(p Plan) *Engine {
	v := newConvolver(p.Format, p.BlockSize)
	return &Engine{plan: p, convolver: v, channel: v.newChannel(0, p.Trials, nil)}
}

// Process de-disperses n consecutive blocks, whose data as Plan.Span gives it is
// raw. It fills dst with n·BlockBins bins for each trial in turn: the mean power
// in the bin, summed over the polarisations. It allocates nothing. A long block
// at many trials takes minutes, so it gives up between two trials if ctx has ended.
func (e *Engine) Process(ctx context.Context, dst []float32, raw []byte, n int) error {
	p := &e.plan
	clear(dst)
	for block := range n {
		for pol := range p.Format.Polarisations {
			e.convolver.load(e.channel, pol, raw[block*p.Advance():], 0)
			for trial := range p.Trials.Count {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				e.convolver.detect(dst[(trial*n+block)*p.BlockBins:][:p.BlockBins], p.Guard, p.BinSamples)
			}
		}
	}
	return nil
}
