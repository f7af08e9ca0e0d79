package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

func (p *Part) saveRecord() error {
	r, err := p.record.Record(p.emulated)
	if err == nil {
		err = p.job.Record(r)
	}
	if err != nil {
		return fmt.Errorf("the job succeeded, but as for its record: %w", err)
	}
	return nil
}

// takeForRecord acts on a Welcome or a Usage.
func (p *Part) takeForRecord(f *wire.Frame) error {
	switch {
	case f.Kind == wire.KindWelcome && p.job.Record != nil:
		welcome, err := wire.Decode[wire.Welcome](f)
		p.record = record.NewBuilder(welcome.Job)
		return err
	case f.Kind == wire.KindUsage && p.record != nil:
		usage, err := wire.Decode[wire.Usage](f)
		p.record.Add(usage)
		return err
	}
	return fmt.Errorf("%w: unexpected %v", wire.ErrMalformed, f.Kind)
}

// RunAlone runs a job as one site named "local", with no site file. Unlike a program
// that runs by itself it has a gateway, in memory, and so it can be recorded.
func RunAlone(ctx context.Context, job Job, program Program) error {
	e, err := Emulate(EmulationConfig{Sites: &sites.File{Sites: []sites.Site{{Name: "local", Ranks: 1, Speed: 1}}}, InMemory: true})
	if err != nil {
		return err
	}
	e.genuine = true
	return errors.Join(FirstError(e.Run(ctx, job, program)), e.Close())
}
