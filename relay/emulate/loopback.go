package emulate

import (
	"math"
	"net"
	"sync"
	"time"
)

// loopbackTick is the most that a packet on a busy link is late, to share a wake-up with others.
const loopbackTick = 200 * time.Microsecond

// ListenLoopback returns a real UDP socket on 127.0.0.1. A packet written to it is
// held until it is due, and then goes through the kernel to the other socket.
// Packets in flight when it is closed still arrive.
func (n *Network) ListenLoopback() (net.PacketConn, error) {
	alarm, err := newPreciseAlarm()
	if err != nil {
		return nil, err
	}
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		alarm.close()
		return nil, err
	}
	c := &loopbackConn{socket: socket}
	c.endpoint = endpoint{network: n, host: host{
		addr: socket.LocalAddr().(*net.UDPAddr),
		conn: c,
		line: &line{alarm: alarm, tick: loopbackTick},
	}}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts[addrPort(c.addr)] = &c.host
	n.pumps.Go(c.pump)
	return c, nil
}

type loopbackConn struct {
	endpoint
	socket   *net.UDPConn // not embedded: quic-go would write to its descriptor
	deadline sync.Mutex   // keeps SetReadDeadline from undoing Close
}

// pump sends each packet when it is due, and closes the socket after the last.
func (c *loopbackConn) pump() {
	buf := make([]byte, math.MaxUint16)
	for {
		size, to, err := c.line.take(buf)
		if err != nil {
			break
		}
		_, _ = c.socket.WriteToUDPAddrPort(buf[:size], addrPort(to)) // a failure is a lost packet
	}
	c.line.alarm.close()
	_ = c.socket.Close()
}

func (c *loopbackConn) ReadFrom(buf []byte) (int, net.Addr, error) {
	for {
		size, from, err := c.socket.ReadFromUDPAddrPort(buf)
		if c.closed.Load() {
			return 0, nil, net.ErrClosed
		}
		if err != nil {
			return 0, nil, err
		}
		c.network.mu.Lock()
		sender := c.network.hosts[from]
		c.network.mu.Unlock()
		if sender != nil {
			return size, sender.addr, nil
		}
	}
}

func (c *loopbackConn) SetReadDeadline(t time.Time) error {
	c.deadline.Lock()
	defer c.deadline.Unlock()
	if c.closed.Load() {
		return net.ErrClosed
	}
	return c.socket.SetReadDeadline(t)
}

// SetReadBuffer takes what the system grants. An error would only make quic-go print a warning.
func (c *loopbackConn) SetReadBuffer(bytes int) error {
	_ = c.socket.SetReadBuffer(bytes)
	return nil
}

func (c *loopbackConn) Close() error {
	c.deadline.Lock()
	defer c.deadline.Unlock()
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	err := c.socket.SetReadDeadline(time.Now()) // ends reads, while the pump keeps the socket
	c.line.close(true)
	return err
}
