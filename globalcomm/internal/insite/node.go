package insite

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// lossGrace is how long a lost connection waits to be explained. The process at the other
// end has usually failed or died, and the gateway is about to give the first cause.
const lossGrace = 5 * time.Second

// A Node is the Transport of a process that hosts one rank, and reaches the
// others of its site over TCP. Its connections open on first use.
//
// A rank sends all its messages for another over a connection that it has dialled itself.
// Only answers come back, which thus never wait behind the other's data.
type Node struct {
	mailbox
	cfg         NodeConfig
	first, rank int32 // global ranks: the site's first, and this one
	credit      int   // that each other process starts with
	job         Job

	alive   context.Context
	kill    context.CancelFunc
	faults  chan error     // holds the first
	moving  sync.WaitGroup // the goroutines that Stop waits for, none of which may abort the job
	watcher sync.WaitGroup // the one that does

	peersMu sync.Mutex        // held to start a goroutine, unless one of moving does so
	peers   map[int32]*stream // those dialled
}

// A NodeConfig places a process among those of its site.
type NodeConfig struct {
	Index, Count int
	Secret       string // the job's at this site
	Listener     net.Listener
	Dial         func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Job is what a Node needs of the process that it serves.
type Job interface {
	// Locate asks where another rank of the site listens.
	Locate(rank int32) <-chan string
	Abort(cause error) error
}

// NewNode takes over cfg.Listener. The caller must call Close.
func NewNode(cfg NodeConfig) *Node {
	n := &Node{cfg: cfg, faults: make(chan error, 1), peers: map[int32]*stream{}}
	n.credit = min(max(EagerLimit/cfg.Count, minCredit), maxCredit)
	n.alive, n.kill = context.WithCancel(context.Background())
	return n
}

// Place gives n the global rank of its site's first, and returns it.
func (n *Node) Place(first int) Transport {
	n.first, n.rank = int32(first), int32(first+n.cfg.Index)
	return n
}

// Serve starts to admit the other processes. It comes after Place, and before the first Send.
func (n *Node) Serve(job Job) {
	n.peersMu.Lock()
	defer n.peersMu.Unlock()
	n.job = job
	if n.alive.Err() == nil {
		n.moving.Go(n.listen)
		n.watcher.Go(n.watch)
	}
}

// Attach implements Transport.
func (n *Node) Attach(int32) (Endpoint, Bell) { return n, &n.bell }

// NewBlock implements Transport.
func (n *Node) NewBlock(size int) *message.Block { return message.NewBlock(size) }

// Networked implements Transport.
func (n *Node) Networked() bool { return true }

// Send implements Endpoint.
func (n *Node) Send(t *message.Transfer) error {
	if t.To == n.rank {
		return n.accept(t)
	}
	if s := n.streamTo(t.To); s != nil {
		s.send(t)
	}
	return nil
}

// streamTo returns nil once n has stopped.
func (n *Node) streamTo(peer int32) *stream {
	n.peersMu.Lock()
	defer n.peersMu.Unlock()
	if n.alive.Err() != nil {
		return nil
	}
	s := n.peers[peer]
	if s == nil {
		s = n.newStream(peer)
		n.peers[peer] = s
		n.moving.Go(func() {
			if conn, err := n.dial(peer); err != nil {
				n.report(fmt.Errorf("rank %d cannot reach rank %d: %w", n.rank, peer, err))
			} else {
				n.report(n.carry(s, conn))
			}
		})
	}
	return s
}

// carry moves a stream's frames over conn until that fails or n stops, and returns why.
func (n *Node) carry(s *stream, conn net.Conn) error {
	ctx, cancel := context.WithCancel(n.alive)
	defer cancel()
	socket := newSocket(conn)
	n.moving.Go(func() { s.write(ctx, socket) })
	n.moving.Go(func() {
		<-ctx.Done() // which a blocked Read or Write does not watch
		_ = conn.Close()
	})
	err := s.read(socket)
	if _, fatal := errors.AsType[fatalError](err); !fatal {
		err = fmt.Errorf("rank %d lost its connection to rank %d at %v: %w", n.rank, s.peer, conn.RemoteAddr(), err)
	}
	return err
}

func (n *Node) report(err error) {
	select {
	case n.faults <- err:
	default:
	}
}

// watch ends the job at the first fault.
func (n *Node) watch() {
	var err error
	select {
	case err = <-n.faults:
	case <-n.alive.Done():
		return
	}
	if fatal, ok := errors.AsType[fatalError](err); ok {
		_ = n.job.Abort(fatal.error)
		return
	}
	select {
	case <-time.After(lossGrace):
		_ = n.job.Abort(err)
	case <-n.alive.Done():
	}
}

// Stop implements Transport. It hangs up, since the system may be using a transfer's data.
func (n *Node) Stop() {
	n.stop()
	n.peersMu.Lock()
	n.kill()
	n.peersMu.Unlock()
	_ = n.cfg.Listener.Close()
	n.moving.Wait()
}

// Close is called once the job is over at every site.
func (n *Node) Close() {
	n.Stop()
	n.watcher.Wait()
}
