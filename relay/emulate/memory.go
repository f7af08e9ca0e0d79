package emulate

import (
	"net"
	"sync/atomic"
	"time"
)

// Listen returns a connection that exists in memory alone. It works under
// testing/synctest, if made there. Its address is a loopback address of its own.
func (n *Network) Listen() net.PacketConn {
	n.mu.Lock()
	defer n.mu.Unlock()
	number := len(n.hosts) + 1
	c := &memoryConn{reading: make(chan struct{}, 1)}
	c.endpoint = endpoint{network: n, host: host{
		addr:     &net.UDPAddr{IP: net.IPv4(127, 1, byte(number>>8), byte(number)), Port: 7447},
		conn:     c,
		line:     &line{alarm: newTimerAlarm()},
		inMemory: true,
	}}
	n.hosts[addrPort(c.addr)] = &c.host
	return c
}

// An endpoint is the sending half of a connection, which is the same for both kinds.
type endpoint struct {
	host
	network *Network
	closed  atomic.Bool
}

func (e *endpoint) WriteTo(data []byte, addr net.Addr) (int, error) {
	if e.closed.Load() {
		return 0, net.ErrClosed
	}
	e.network.send(&e.host, data, addr)
	return len(data), nil
}

func (e *endpoint) LocalAddr() net.Addr              { return e.addr }
func (e *endpoint) SetDeadline(t time.Time) error    { return e.conn.SetReadDeadline(t) }
func (e *endpoint) SetWriteDeadline(time.Time) error { return nil } // a write never waits
func (e *endpoint) SetWriteBuffer(int) error         { return nil } // quic-go warns without it

type memoryConn struct {
	endpoint
	reading chan struct{} // a lock; synctest lets time pass for those who wait on it, unlike a mutex
}

func (c *memoryConn) ReadFrom(buf []byte) (int, net.Addr, error) {
	c.reading <- struct{}{}
	size, from, err := c.line.take(buf)
	<-c.reading
	if err != nil {
		return 0, nil, err
	}
	return size, from, nil
}

func (c *memoryConn) SetReadDeadline(t time.Time) error {
	c.line.setDeadline(t)
	return nil
}

func (c *memoryConn) SetReadBuffer(int) error { return nil }

func (c *memoryConn) Close() error {
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	c.line.close(false)
	return nil
}
