package globalcomm

import (
	"context"
	"net"
	"testing"
)

// boundAt stands in for a listener that was given port 5000.
type boundAt struct {
	net.Listener
	address string
}

func (b boundAt) Addr() net.Addr {
	address, _ := net.ResolveTCPAddr("tcp", b.address)
	address.Port = 5000
	return address
}

func TestAProcessListensOnlyWhereItMust(t *testing.T) {
	from := func(ip string) net.Addr { return &net.TCPAddr{IP: net.ParseIP(ip), Port: 40000} }
	for _, c := range []struct {
		gateway      string
		local        net.Addr
		binds, gives string
	}{
		{"/run/a.sock", &net.UnixAddr{}, "127.0.0.1:0", "127.0.0.1:5000"},
		{"/runs/12:30/a.sock", &net.UnixAddr{}, "127.0.0.1:0", "127.0.0.1:5000"},
		{"127.0.0.1:7448", from("127.0.0.1"), "127.0.0.1:0", "127.0.0.1:5000"},
		{"localhost:7448", from("::1"), "[::1]:0", "[::1]:5000"},
		{"login1:7448", from("10.0.0.3"), "10.0.0.3:0", "10.0.0.3:5000"},
		{"login1:7448", from("2001:db8::3"), "[2001:db8::3]:0", "[2001:db8::3]:5000"},
		{"node1:7448", from("127.0.0.1"), ":0", "node1:5000"},
	} {
		cfg := Config{Listen: func(_ context.Context, _, address string) (net.Listener, error) {
			return boundAt{address: address}, nil
		}}
		listener, gives, err := cfg.listen(t.Context(), c.local, c.gateway)
		if err != nil || listener.(boundAt).address != c.binds || gives != c.gives {
			t.Errorf("reaching %s from %v: listener %v, address %q, error %v", c.gateway, c.local, listener, gives, err)
		}
	}
}
