package testbed

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
)

// ranks returns the program that runs body on a site's ranks.
func (b *Bed) ranks(body func(ctx context.Context, world *globalcomm.Comm) error) launch.Program {
	if !b.layout.Nodes {
		return launch.Ranks(body)
	}
	return func(ctx context.Context, part *launch.Part) error {
		seat, err := part.Seat.Encode()
		if err != nil {
			return err
		}
		nodes := newLAN(part.Seat.Ranks, b.layout.NodeBytesPerSecond)
		errs := make([]error, len(nodes))
		var processes sync.WaitGroup
		for i, own := range nodes {
			cfg := globalcomm.Config{Seat: seat, Processes: len(nodes), Index: i}
			if !b.layout.NodesOverTCP {
				cfg.Listen = func(context.Context, string, string) (net.Listener, error) { return own, nil }
			}
			cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				switch {
				case address == part.Seat.Ticket.Address:
					return part.Dial(ctx, network, address)
				case b.layout.NodesOverTCP:
					return new(net.Dialer).DialContext(ctx, network, address)
				}
				return own.dial(ctx, nodes.at(address))
			}
			processes.Go(func() { errs[i] = cfg.Run(ctx, body) })
		}
		processes.Wait()
		for i, err := range errs {
			if fmt.Sprint(err) != fmt.Sprint(errs[0]) {
				b.tb.Errorf("at %s, process 0 ended with %v, but process %d with %v", part.Site, errs[0], i, err)
			}
		}
		return errs[0]
	}
}
