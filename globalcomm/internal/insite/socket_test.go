package insite

import (
	"io"
	"net"
	"runtime"
	"testing"
	"time"
)

// A countedConn counts the reads that did not poll.
type countedConn struct {
	*net.TCPConn
	reads int
}

func (c *countedConn) Read(buf []byte) (int, error) {
	c.reads++
	return c.TCPConn.Read(buf)
}

// A launcher binds a process to one core. A reader that gave way to a computing
// rank before each read would then move one buffer for each of the rank's time slices.
func TestReaderSeldomGivesWayToARankThatComputes(t *testing.T) {
	const reads = 400
	l := listenOnLoopback(t)
	sender, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	receiver, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _, _ = l.Close(), sender.Close(), receiver.Close() }()
	if _, err := sender.Write(make([]byte, reads)); err != nil {
		t.Fatal(err)
	}

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	go func() {
		for t.Context().Err() == nil {
			for start := time.Now(); time.Since(start) < 2*longTurn; {
				continue
			}
			runtime.Gosched()
		}
	}()
	conn := &countedConn{TCPConn: receiver.(*net.TCPConn)}
	s := newSocket(conn)
	s.spin = frameSpin
	for range reads {
		if _, err := io.ReadFull(s, make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	}
	if polled := reads - conn.reads; polled > reads/2 {
		t.Errorf("%d of %d reads gave way first", polled, reads)
	}
}
