package netlab

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"
)

// socket opens a host's UDP port 9000.
func socket(t *testing.T, h *Host) (conn *net.UDPConn) {
	t.Helper()
	check(t, h.Do(func() (err error) {
		conn, err = net.ListenUDP("udp", &net.UDPAddr{Port: 9000})
		return err
	}))
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func send(from *net.UDPConn, to netip.Addr, text string) error {
	_, err := from.WriteToUDPAddrPort([]byte(text), netip.AddrPortFrom(to, 9000))
	return err
}

// expect checks that the next packet holds want, and returns where it came from.
func expect(t *testing.T, conn *net.UDPConn, want string) netip.Addr {
	t.Helper()
	got := make([]byte, 2000)
	n, from, err := conn.ReadFromUDPAddrPort(got)
	if err != nil || string(got[:n]) != want {
		t.Fatalf("received %.20q, %v; want %q", got[:n], err, want)
	}
	return from.Addr().Unmap()
}

func TestOnlyALoginNodeGetsOut(t *testing.T) {
	internet := New(t)
	centre := internet.Router("fw")
	login, node, server := centre.Inside.Host("login1"), centre.Inside.Node("node1"), internet.Host("server")
	atLogin, atNode, atServer := socket(t, login), socket(t, node), socket(t, server)
	node.Shape("10mbit")

	check(t, send(atLogin, server.Address, "out"))
	if from := expect(t, atServer, "out"); from != centre.Address {
		t.Errorf("the login node's packet came from %v, not the router", from)
	}
	if err := send(atNode, server.Address, "out"); !errors.Is(err, syscall.ENETUNREACH) {
		t.Errorf("sending out from a compute node: %v", err)
	}
	check(t, send(atNode, login.Address, "inside"))
	expect(t, atLogin, "inside")

	centre.Forget()
	centre.Open(9000, login, 9000)
	centre.SetMTU(1280)
	centre.Filter("udp length 15 drop")
	for _, text := range []string{"dropped", strings.Repeat("large", 280), "in"} {
		check(t, send(atServer, centre.Address, text))
	}
	expect(t, atLogin, "in")
}

func TestCentresHaveTheSameNamesAndTheirOwnFiles(t *testing.T) {
	internet := New(t)
	east, west := internet.Router("east").Inside, internet.Router("west").Inside
	login, node, twin := east.Host("login1"), east.Node("node1"), west.Host("login1")
	internet.Host("server")

	const script = `uname -n; getent hosts login1 node1 server | cut -d " " -f 1; ls; touch file`
	for _, c := range []struct {
		host *Host
		want string
	}{
		{login, "login1 10.0.0.2 10.0.0.3 198.18.0.3"},
		{node, "node1 10.0.0.2 10.0.0.3 198.18.0.3 file"},
		{twin, "login1 10.0.0.2 198.18.0.3"},
	} {
		if got := strings.Join(strings.Fields(c.host.Run("sh", "-c", script)), " "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
