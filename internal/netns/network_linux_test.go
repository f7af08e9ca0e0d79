package netns

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/relay/emulate"
)

func newNetwork(t *testing.T, hosts int, shape func(from, to int) emulate.Shape) *Network {
	t.Helper()
	n, err := New(hosts, shape)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, os.ErrNotExist) {
		t.Skipf("needs root and tun devices: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

// listen opens a UDP socket on a host.
func listen(t *testing.T, h *Host) (conn *net.UDPConn) {
	t.Helper()
	if err := h.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(h.Address, 9000)))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func TestEachPairHasItsShape(t *testing.T) {
	const delay = 30 * time.Millisecond
	n := newNetwork(t, 3, func(_, to int) emulate.Shape {
		if to == 1 {
			return emulate.Shape{Loss: 1}
		}
		return emulate.Shape{Delay: delay}
	})
	sender, receiver := listen(t, n.Hosts[0]), listen(t, n.Hosts[2])
	sent := time.Now()
	for _, host := range n.Hosts[1:] {
		if _, err := sender.WriteToUDPAddrPort([]byte("hello"), netip.AddrPortFrom(host.Address, 9000)); err != nil {
			t.Fatal(err)
		}
	}
	got := make([]byte, 100)
	size, err := receiver.Read(got)
	if err != nil || string(got[:size]) != "hello" {
		t.Fatalf("received %q, %v", got[:size], err)
	}
	if took := time.Since(sent); took < delay {
		t.Errorf("the packet took %v, want at least %v", took, delay)
	}
	if got, want := n.Traffic(0, 1), (Traffic{Dropped: 1}); got != want {
		t.Errorf("lossy path: %+v, want %+v", got, want)
	}
	if got, want := n.Traffic(0, 2), (Traffic{UDPBytes: 33}); got != want {
		t.Errorf("clean path: %+v, want %+v", got, want)
	}
}

func TestCommandTakesItsDaemonsWithIt(t *testing.T) {
	n := newNetwork(t, 2, func(int, int) emulate.Shape { return emulate.Shape{} })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	cmd := n.Hosts[1].Command(ctx, "sh", "-c", "setsid sleep 100 & uname -n; wait")
	cmd.Stdout = input
	if err := errors.Join(cmd.Start(), input.Close(), output.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	if name, err := bufio.NewReader(output).ReadString('\n'); name != "host1\n" {
		t.Errorf("host name %q, %v", name, err)
	}
	cancel()
	_ = cmd.Wait()
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the daemon still holds its output: %v", err)
	}
}

func TestHeldPacketsStayInOrderOfArrival(t *testing.T) {
	pa := path{model: emulate.NewPath(emulate.Shape{Delay: time.Second, Reorder: 0.5}, 1)}
	for range 200 {
		pa.admit(&packet{size: 100})
	}
	for i := 1; i < 200; i++ {
		if pa.held[i].due.Before(pa.held[i-1].due) {
			t.Fatalf("packet %d is held behind one that is due later", i)
		}
	}
}

func TestDestination(t *testing.T) {
	for address, want := range map[string]bool{"198.18.0.2": true, "198.18.0.3": false, "198.18.0.0": false, "198.18.1.2": false} {
		ip := append(append([]byte{0x45}, make([]byte, 15)...), netip.MustParseAddr(address).AsSlice()...)
		if host, ok := destination(ip, 2); ok != want || ok && host != 1 {
			t.Errorf("%s: host %d, %v", address, host, ok)
		}
		if _, ok := destination(ip[:19], 2); ok {
			t.Errorf("%s: a truncated header was routed", address)
		}
	}
}
