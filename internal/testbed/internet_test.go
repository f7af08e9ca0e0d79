package testbed_test

import (
	"context"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// streams is TCP in memory: delayed, held up by an outage, and reset on demand.
type streams struct {
	delay time.Duration
	pumps sync.WaitGroup

	mu        sync.Mutex
	listeners map[string]*listener
	open      map[*connection]bool
	downUntil time.Time
	resetIn   int // bytes until every connection is reset; 0 for never
}

func newStreams(delay time.Duration) *streams {
	return &streams{delay: delay, listeners: map[string]*listener{}, open: map[*connection]bool{}}
}

type listener struct {
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error   { l.close(); return nil }
func (l *listener) Addr() net.Addr { return &net.TCPAddr{} }

func (s *streams) listen(address string) net.Listener {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[address] = l
	return l
}

// A connection is the network's two ends of the pipes that its users hold.
type connection struct {
	ends  [2]net.Conn
	ctx   context.Context
	abort context.CancelFunc
}

func (s *streams) dial(ctx context.Context, _, address string) (net.Conn, error) {
	if !s.travel(ctx, time.Now().Add(2*s.delay)) {
		return nil, os.ErrDeadlineExceeded
	}
	c := new(connection)
	var near, far net.Conn
	near, c.ends[0] = net.Pipe()
	far, c.ends[1] = net.Pipe()
	s.mu.Lock()
	l := s.listeners[address]
	s.mu.Unlock()
	if l == nil {
		return nil, syscall.ECONNREFUSED
	}
	select {
	case l.conns <- far:
	case <-l.closed:
		return nil, syscall.ECONNREFUSED
	}
	c.ctx, c.abort = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[c] = true
	s.pump(c, c.ends[0], c.ends[1])
	s.pump(c, c.ends[1], c.ends[0])
	s.pumps.Go(func() {
		<-c.ctx.Done()
		_, _ = c.ends[0].Close(), c.ends[1].Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, c)
	})
	return near, nil
}

// travel waits until due, and then for the end of any outage.
func (s *streams) travel(ctx context.Context, due time.Time) bool {
	for {
		s.mu.Lock()
		wait := max(time.Until(due), time.Until(s.downUntil))
		s.mu.Unlock()
		if wait <= 0 {
			return true
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
	}
}

func (s *streams) pump(c *connection, from, to net.Conn) {
	type segment struct {
		data []byte // nil for the end
		due  time.Time
	}
	window := make(chan segment, 64)
	s.pumps.Go(func() {
		defer close(window)
		for buffer := make([]byte, 16<<10); ; {
			n, err := from.Read(buffer)
			window <- segment{append([]byte(nil), buffer[:n]...), time.Now().Add(s.delay)}
			if err != nil {
				return
			}
		}
	})
	s.pumps.Go(func() {
		for next := range window {
			if !s.travel(c.ctx, next.due) || next.data == nil {
				c.abort()
				continue
			}
			passed, reset := s.count(len(next.data))
			_, _ = to.Write(next.data[:passed])
			if reset {
				s.reset()
			}
		}
	})
}

// count returns how many of n bytes pass and whether a reset is then due.
func (s *streams) count(n int) (passed int, reset bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resetIn == 0 || s.resetIn > n {
		s.resetIn = max(s.resetIn-n, 0)
		return n, false
	}
	passed, s.resetIn = s.resetIn, 0
	return passed, true
}

// resetAfter resets every connection once so many more bytes have passed.
func (s *streams) resetAfter(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resetIn = bytes
}

func (s *streams) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		c.abort()
	}
}

func (s *streams) connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

func (s *streams) cut(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.downUntil = time.Now().Add(d)
}

// A middlebox stands between a gateway's UDP socket and the one site that dials it.
type middlebox struct {
	net.PacketConn
	largest   atomic.Int32 // payload that passes
	portShift atomic.Int32 // by which a NAT has moved that site's port
	caller    atomic.Pointer[net.UDPAddr]
}

func (m *middlebox) SetReadBuffer(int) error  { return nil }
func (m *middlebox) SetWriteBuffer(int) error { return nil }

func (m *middlebox) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		n, from, err := m.PacketConn.ReadFrom(b)
		if err != nil {
			return 0, nil, err
		}
		if n <= int(m.largest.Load()) {
			m.caller.Store(from.(*net.UDPAddr))
			return n, m.mapped(), nil
		}
	}
}

func (m *middlebox) WriteTo(b []byte, to net.Addr) (int, error) {
	if len(b) > int(m.largest.Load()) || to.String() != m.mapped().String() {
		return len(b), nil
	}
	return m.PacketConn.WriteTo(b, m.caller.Load())
}

func (m *middlebox) mapped() net.Addr {
	caller := m.caller.Load()
	return &net.UDPAddr{IP: caller.IP, Port: caller.Port + int(m.portShift.Load())}
}
