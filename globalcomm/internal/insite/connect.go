package insite

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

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
		if attempt == dialAttempts || !n.pause() {
			return nil, fmt.Errorf("at %s: %w", address, err)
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

// pause waits before another attempt, and reports whether one is still wanted.
func (n *Node) pause() bool {
	select {
	case <-time.After(retryPause):
		return true
	case <-n.alive.Done():
		return false
	}
}

// listen admits the site's other processes until n stops.
func (n *Node) listen() {
	waiting := lobby{limit: n.cfg.Count + maxStrangers}
	for {
		conn, err := n.cfg.Listener.Accept()
		if err != nil {
			// Descriptors may be short for a moment. If it lasts, the callers say so.
			if n.pause() {
				continue
			}
			return
		}
		place := waiting.enter(conn)
		n.moving.Go(func() {
			index, err := wire.Verify(n.alive, conn, func(index uint64) string {
				if index >= uint64(n.cfg.Count) {
					return ""
				}
				return n.secretOf(n.rank)
			})
			if waiting.leave(place); err != nil {
				return
			}
			// A caller that gave up on a slow handshake has sent nothing, and will dial again.
			s := n.newStream(n.first + int32(index))
			if err := n.carry(s, conn); s.used {
				n.report(err)
			}
		})
	}
}

// A lobby holds the connections that have proved nothing yet. When it is full the
// oldest is dropped, so that idle strangers cannot keep the site's own processes out.
type lobby struct {
	limit int
	mu    sync.Mutex
	conns list.List
}

func (l *lobby) enter(conn net.Conn) *list.Element {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns.Len() == l.limit {
		_ = l.conns.Remove(l.conns.Front()).(net.Conn).Close()
	}
	return l.conns.PushBack(conn)
}

func (l *lobby) leave(place *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns.Remove(place)
}
