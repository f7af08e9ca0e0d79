package insite

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/farspan-hpc/farspan/internal/lobby"
	"github.com/farspan-hpc/farspan/internal/wire"
)

const (
	dialTimeout  = 15 * time.Second
	dialAttempts = 3
	retryPause   = 200 * time.Millisecond
	// maxStrangers is how many connections may be unproven at once, beyond one for each of the site's processes.
	maxStrangers = 64
)

// secretOf returns what a rank's callers prove. It is good for no other rank, nor for the gateway.
func (n *Node) secretOf(rank int32) string { return fmt.Sprintf("%s for rank %d", n.cfg.Secret, rank) }

func (n *Node) dial(peer int32) (net.Conn, error) {
	var address string
	select {
	case address = <-n.job.Locate(peer):
	case <-n.alive.Done():
		return nil, n.alive.Err()
	}
	if address == "" {
		return nil, errors.New("it does not listen: a site's processes must be all Go programs or all MPI programs")
	}
	for attempt := 1; ; attempt++ {
		conn, err := n.dialOnce(peer, address)
		if err == nil {
			return conn, nil
		}
		if attempt == dialAttempts {
			return nil, fmt.Errorf("at %s: %w", address, err)
		}
		select {
		case <-time.After(retryPause):
		case <-n.alive.Done():
			return nil, n.alive.Err()
		}
	}
}

func (n *Node) dialOnce(peer int32, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(n.alive, dialTimeout)
	defer cancel()
	conn, err := n.cfg.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	// In the place of a job's number, a caller gives its own index.
	return conn, wire.Prove(n.alive, conn, wire.Ticket{Job: uint64(n.cfg.Index), Secret: n.secretOf(peer)})
}

// listen admits the site's other processes until n stops.
func (n *Node) listen() {
	lobby.Accept(n.cfg.Listener, n.cfg.Count+maxStrangers, func(conn net.Conn, admitted func()) {
		index, err := wire.Verify(n.alive, conn, func(index uint64) string {
			if index >= uint64(n.cfg.Count) {
				return ""
			}
			return n.secretOf(n.rank)
		})
		if err != nil {
			return
		}
		admitted()
		// A caller that gave up on a slow handshake has sent nothing, and will dial again.
		s := n.newStream(n.first + int32(index))
		if err := n.carry(s, conn); s.used {
			n.report(err)
		}
	})
}
