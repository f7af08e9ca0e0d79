package emulate

import (
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// pair returns two connections of one kind with a link between them.
func pair(tb testing.TB, loopback bool, s Shape) (n *Network, a, b net.PacketConn) {
	n = NewNetwork(1)
	tb.Cleanup(n.Close)
	listen := func() net.PacketConn {
		if !loopback {
			return n.Listen()
		}
		conn, err := n.ListenLoopback()
		if err != nil {
			tb.Fatal(err)
		}
		return conn
	}
	a, b = listen(), listen()
	n.Shape(a.LocalAddr(), b.LocalAddr(), s)
	return n, a, b
}

// eachKind runs test in memory, on virtual time, and on loopback sockets.
func eachKind(t *testing.T, s Shape, test func(t *testing.T, n *Network, a, b net.PacketConn)) {
	t.Run("memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			n, a, b := pair(t, false, s)
			test(t, n, a, b)
		})
	})
	t.Run("loopback", func(t *testing.T) {
		n, a, b := pair(t, true, s)
		test(t, n, a, b)
	})
}

func send(tb testing.TB, from, to net.PacketConn, data []byte) {
	if _, err := from.WriteTo(data, to.LocalAddr()); err != nil {
		tb.Fatal(err)
	}
}

func expect(t *testing.T, from, to net.PacketConn, want byte) {
	t.Helper()
	buf := make([]byte, 10)
	size, sender, err := to.ReadFrom(buf)
	if err != nil || size != 1 || buf[0] != want || sender.String() != from.LocalAddr().String() {
		t.Fatalf("read %v from %v with error %v, want [%d] from %v", buf[:size], sender, err, want, from.LocalAddr())
	}
}

func TestPacketsArriveInOrderAndNeverEarly(t *testing.T) {
	const delay = 20 * time.Millisecond
	eachKind(t, Shape{Delay: delay}, func(t *testing.T, _ *Network, a, b net.PacketConn) {
		start := time.Now()
		for i := range byte(50) {
			send(t, a, b, []byte{i})
		}
		for i := range byte(50) {
			expect(t, a, b, i)
		}
		send(t, b, a, []byte{7})
		expect(t, b, a, 7)
		if took := time.Since(start); took < 2*delay {
			t.Errorf("a round trip took %v", took)
		}
	})
}

func TestNearPacketOvertakesFarOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, far, b := pair(t, false, Shape{Delay: time.Second})
		near, start := n.Listen(), time.Now()
		n.Shape(near.LocalAddr(), b.LocalAddr(), Shape{Delay: time.Millisecond})
		send(t, far, b, []byte{1})
		time.AfterFunc(time.Millisecond, func() { _, _ = near.WriteTo([]byte{2}, b.LocalAddr()) })
		expect(t, near, b, 2)
		first := time.Since(start)
		expect(t, far, b, 1)
		if second := time.Since(start); first != 2*time.Millisecond || second != time.Second {
			t.Errorf("arrivals at %v and %v, want 2ms and 1s", first, second)
		}
	})
}

func TestCutLosesPacketsUntilItEnds(t *testing.T) {
	eachKind(t, Shape{}, func(t *testing.T, n *Network, a, b net.PacketConn) {
		n.Cut(b.LocalAddr(), a.LocalAddr(), time.Hour)
		send(t, a, b, []byte{1})
		n.Cut(a.LocalAddr(), b.LocalAddr(), time.Millisecond)
		time.Sleep(time.Millisecond)
		send(t, a, b, []byte{2})
		expect(t, a, b, 2)
	})
}

func TestPacketInFlightOutlivesItsSender(t *testing.T) {
	eachKind(t, Shape{Delay: 10 * time.Millisecond}, func(t *testing.T, _ *Network, a, b net.PacketConn) {
		send(t, a, b, []byte{1})
		if err := a.Close(); err != nil {
			t.Fatal(err)
		}
		expect(t, a, b, 1)
		if _, err := a.WriteTo(nil, b.LocalAddr()); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a write after Close gave %v", err)
		}
	})
}

func TestDeadlineAndCloseEndABlockedRead(t *testing.T) {
	eachKind(t, Shape{Delay: time.Hour}, func(t *testing.T, n *Network, a, b net.PacketConn) {
		send(t, a, b, []byte{1})
		time.AfterFunc(time.Millisecond, func() { _ = b.SetDeadline(time.Now()) })
		if _, _, err := b.ReadFrom(nil); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after the deadline: %v", err)
		}
		if err := b.SetReadDeadline(time.Time{}); err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(time.Millisecond, n.Close)
		if _, _, err := b.ReadFrom(nil); !errors.Is(err, net.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestQUICGetsBuffersButNoDescriptor(t *testing.T) {
	eachKind(t, Shape{}, func(t *testing.T, _ *Network, a, _ net.PacketConn) {
		if _, ok := a.(syscall.Conn); ok {
			t.Error("the descriptor is exposed")
		}
		buffers := a.(interface {
			SetReadBuffer(int) error
			SetWriteBuffer(int) error
		})
		if err := errors.Join(buffers.SetReadBuffer(1<<20), buffers.SetWriteBuffer(1<<20)); err != nil {
			t.Error(err)
		}
	})
}

func TestPacketsAllocateNothing(t *testing.T) {
	eachKind(t, Shape{Delay: time.Microsecond}, func(t *testing.T, _ *Network, a, b net.PacketConn) {
		buf := make([]byte, 1200)
		if allocs := testing.AllocsPerRun(100, func() { cross(t, a, b, buf, 4) }); allocs > 0 {
			t.Errorf("%v allocations for 4 packets", allocs)
		}
	})
}

// cross sends a burst of packets and reads them.
func cross(tb testing.TB, from, to net.PacketConn, buf []byte, count int) {
	for range count {
		send(tb, from, to, buf)
	}
	for range count {
		if _, _, err := to.ReadFrom(buf); err != nil {
			tb.Fatal(err)
		}
	}
}

// BenchmarkLink reports the cost of a packet, and the median lateness of one on a 2.5 ms link.
func BenchmarkLink(b *testing.B) {
	const burst, delay = 64, 2500 * time.Microsecond
	buf := make([]byte, 1200)
	for name, loopback := range map[string]bool{"memory": false, "loopback": true} {
		b.Run(name+"/cost", func(b *testing.B) {
			_, from, to := pair(b, loopback, Shape{BytesPerSecond: 1e12})
			for b.Loop() {
				cross(b, from, to, buf, burst)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*burst), "ns/packet")
		})
		b.Run(name+"/lateness", func(b *testing.B) {
			_, from, to := pair(b, loopback, Shape{Delay: delay})
			var late []time.Duration
			for b.Loop() {
				start := time.Now()
				cross(b, from, to, buf, 1)
				late = append(late, time.Since(start)-delay)
			}
			slices.Sort(late)
			b.ReportMetric(float64(late[len(late)/2].Microseconds()), "µs-late")
		})
	}
}
