package globalcomm

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/insite"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A member is a process that has joined its job.
type member struct {
	*core.Process
	slowdowns []wire.Slowdown
	node      *insite.Node // nil if it hosts its whole site
}

func (m member) close() {
	if m.node != nil {
		m.node.Close()
	}
}

// complete fills in what cfg leaves to the environment, and checks it.
func (cfg *Config) complete() (err error) {
	if cfg.Seat == "" && cfg.Ranks == 0 && cfg.Processes == 0 {
		cfg.Seat = os.Getenv(wire.SeatVariable)
		if size, variable := wire.LaunchSize(); cfg.Seat == "" && size > 1 {
			return fmt.Errorf("a launcher started %d processes (%s), and each would run alone: "+
				"put \"farspan run\" and its flags before the launcher, or unset that variable if they should", size, variable)
		}
		if cfg.Index, cfg.Processes, err = wire.LaunchPlace(); err != nil {
			return err
		}
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	if cfg.Listen == nil {
		cfg.Listen = new(net.ListenConfig).Listen
	}
	switch {
	case cfg.Ranks < 0 || cfg.Ranks > wire.MaxRanks:
		return core.Invalid("%d ranks are outside 1 to %d", cfg.Ranks, wire.MaxRanks)
	case cfg.Processes < 0 || cfg.Processes > wire.MaxRanks:
		return core.Invalid("%d processes are outside 1 to %d", cfg.Processes, wire.MaxRanks)
	case cfg.Index < 0 || cfg.Index >= max(cfg.Processes, 1):
		return core.Invalid("index %d is not among %d processes", cfg.Index, cfg.Processes)
	case cfg.Processes > 1 && cfg.Seat == "":
		return core.Invalid("%d processes need a seat to find each other", cfg.Processes)
	}
	return nil
}

func (cfg Config) join(ctx context.Context) (m member, err error) {
	if ctx.Err() != nil {
		return m, context.Cause(ctx)
	}
	if err := cfg.complete(); err != nil {
		return m, err
	}
	if cfg.Seat == "" {
		ranks := max(cfg.Ranks, 1)
		return member{Process: core.Alone(ranks, insite.NewMemory(0, ranks))}, nil
	}
	seat, err := wire.ParseSeat(cfg.Seat)
	if err != nil {
		return m, err
	}
	conn, local, err := cfg.connect(ctx, seat.Ticket)
	if err != nil {
		return m, fmt.Errorf("reaching the gateway at %s: %w", seat.Ticket.Address, err)
	}
	m.slowdowns = seat.Slowdowns
	if cfg.Processes > 1 {
		m.Process, m.node, err = cfg.joinAsNode(ctx, conn, local, seat.Ticket)
		return m, err
	}
	ranks := cmp.Or(cfg.Processes, seat.Ranks)
	m.Process, err = core.Join(ctx, conn, wire.Join{Count: ranks, SiteRanks: ranks},
		func(first int) insite.Transport { return insite.NewMemory(first, ranks) })
	return m, err
}

// connect also returns the address from which the gateway was reached.
func (cfg Config) connect(ctx context.Context, ticket wire.Ticket) (*wire.Conn, net.Addr, error) {
	socket, err := cfg.Dial(ctx, ticket.Network, ticket.Address)
	if err != nil {
		if ticket.Network == "unix" && cfg.Processes > 0 {
			err = fmt.Errorf("%w (from another host, the site needs an \"inside\" address)", err)
		}
		return nil, nil, err
	}
	conn, err := wire.Greet(ctx, socket, ticket)
	return conn, socket.LocalAddr(), err
}

// joinAsNode joins with one of the site's ranks. It takes over conn.
func (cfg Config) joinAsNode(ctx context.Context, conn *wire.Conn, local net.Addr, ticket wire.Ticket) (*core.Process, *insite.Node, error) {
	listener, address, err := cfg.listen(ctx, local, ticket.Address)
	if err != nil {
		err = fmt.Errorf("the site's process %d cannot listen for the others: %w", cfg.Index, err)
		wire.SendControl(conn, wire.KindAbort, wire.Abort{Cause: err.Error()})
		conn.Close()
		return nil, nil, err
	}
	node := insite.NewNode(insite.NodeConfig{Index: cfg.Index, Count: cfg.Processes, Secret: ticket.Secret, Listener: listener, Dial: cfg.Dial})
	join := wire.Join{First: cfg.Index, Count: 1, SiteRanks: cfg.Processes, Address: address}
	process, err := core.Join(ctx, conn, join, node.Place)
	if err != nil {
		node.Close()
		return nil, nil, err
	}
	node.Serve(process)
	return process, node, nil
}
