package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// runLed is runRanks for an application whose rank 0 has the input: it runs lead, and the others follow.
// A fault of rank 0's own is returned as it is, since its user needs no site and rank to place it.
func (p *placement) runLed(cmd *cobra.Command, lead, follow func(ctx context.Context, world *globalcomm.Comm) error) error {
	p.computes = true
	var ownFault error
	err := p.runRanks(cmd, func(ctx context.Context, world *globalcomm.Comm) error {
		if world.Rank() != 0 {
			return follow(ctx, world)
		}
		err := lead(ctx, world)
		if ctx.Err() == nil && !errors.Is(err, globalcomm.ErrAborted) {
			ownFault = err
		}
		return err
	})
	return cmp.Or(ownFault, err)
}
