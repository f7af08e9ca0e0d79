package testbed

import (
	"context"
	"net"
	"sync"
	"time"
)

// lanBurst is how much a node sends before its other connections get a turn.
const lanBurst = 4 << 10

// A lan joins the nodes of one site, in memory. Every site's has the same addresses.
type lan []*node

// A node is a listener, with one link for all its connections.
type node struct {
	address        *net.TCPAddr
	bytesPerSecond float64 // 0 is no limit
	callers        chan net.Conn
	closed         chan struct{}
	closeOnce      sync.Once

	mu                    sync.Mutex
	sendsUntil, getsUntil time.Time
}

func newLAN(nodes int, bytesPerSecond float64) lan {
	l := make(lan, nodes)
	for i := range l {
		l[i] = &node{
			address: &net.TCPAddr{IP: net.IPv4(10, 0, 0, 1), Port: i + 1}, bytesPerSecond: bytesPerSecond,
			callers: make(chan net.Conn), closed: make(chan struct{}),
		}
	}
	return l
}

// at returns the node with an address, or nil.
func (l lan) at(address string) *node {
	for _, n := range l {
		if n.address.String() == address {
			return n
		}
	}
	return nil
}

func (n *node) dial(ctx context.Context, to *node) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case to.callers <- shapedConn{theirs, to, n}:
		return shapedConn{ours, n, to}, nil
	case <-to.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (n *node) Accept() (net.Conn, error) {
	select {
	case conn := <-n.callers:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n *node) Close() error {
	n.closeOnce.Do(func() { close(n.closed) })
	return nil
}

func (n *node) Addr() net.Addr { return n.address }

// book reserves one direction of n's link for some bytes, and returns how long it is until they have passed.
func (n *node) book(until *time.Time, bytes int) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	wait := max(time.Until(*until), 0) + time.Duration(float64(bytes)/n.bytesPerSecond*float64(time.Second))
	*until = time.Now().Add(wait)
	return wait
}

// A shapedConn's writes take their time on the links of both its ends.
type shapedConn struct {
	net.Conn
	from, to *node
}

func (c shapedConn) Write(data []byte) (written int, err error) {
	if c.from.bytesPerSecond == 0 {
		return c.Conn.Write(data)
	}
	for written < len(data) && err == nil {
		burst := data[written:min(written+lanBurst, len(data))]
		time.Sleep(max(c.from.book(&c.from.sendsUntil, len(burst)), c.to.book(&c.to.getsUntil, len(burst))))
		var n int
		n, err = c.Conn.Write(burst)
		written += n
	}
	return written, err
}
