package lobby

import (
	"net"
	"net/netip"
	"testing"
)

type visitor struct {
	net.Conn
	from   netip.AddrPort
	closed bool
}

func (v *visitor) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(v.from) }
func (v *visitor) Close() error         { v.closed = true; return nil }

func TestAFloodFromOneHostEvictsOnlyItsOwn(t *testing.T) {
	l := lobby{capacity: 8, byHost: map[netip.Prefix][]net.Conn{}}
	guest := &visitor{from: netip.MustParseAddrPort("192.0.2.1:1000")}
	leave := l.enter(guest)
	var flood []*visitor
	for i := range 100 { // one host can use all of its IPv6 network
		address := netip.AddrFrom16([16]byte{0: 0x20, 1: 0x01, 2: 0x0d, 3: 0xb8, 15: byte(i)})
		flood = append(flood, &visitor{from: netip.AddrPortFrom(address, 1000)})
		l.enter(flood[i])
	}
	for i, v := range flood {
		if v.closed != (i < 93) {
			t.Errorf("visitor %d of the flood: closed is %v", i, v.closed)
		}
	}
	leave()
	leave()
	if guest.closed || l.size != 7 {
		t.Errorf("the guest's closed is %v, and %d wait", guest.closed, l.size)
	}
}
