package emulate

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"
)

// A Network is a set of packet connections and the links between them. A packet
// for any other address is lost, so nothing ever leaves the machine. Connections
// in memory and on loopback sockets do not reach each other.
//
// Its connections offer quic-go nothing but ReadFrom and WriteTo, so no packet can
// pass by the shaping. Their addresses are of type *net.UDPAddr.
type Network struct {
	pumps sync.WaitGroup

	mu    sync.Mutex
	seeds *rand.Rand
	hosts map[netip.AddrPort]*host
	paths map[route]*Path
}

type route struct{ from, to netip.AddrPort }

// A host is what the network knows of a connection.
type host struct {
	addr     *net.UDPAddr
	conn     net.PacketConn
	line     *line // incoming packets if inMemory, else outgoing ones
	inMemory bool
}

// NewNetwork returns an empty network. The caller must call Close.
func NewNetwork(seed uint64) *Network {
	return &Network{
		seeds: rand.New(rand.NewPCG(seed, 0)),
		hosts: make(map[netip.AddrPort]*host),
		paths: make(map[route]*Path),
	}
}

// Shape gives both directions between a and b the shape s, from now on.
// Until then their packets arrive at once.
func (n *Network) Shape(a, b net.Addr, s Shape) {
	n.change(a, b, func(p *Path) { p.shape = s })
}

// Cut loses every packet sent between a and b for the next d. A d of 0 ends an outage.
func (n *Network) Cut(a, b net.Addr, d time.Duration) {
	until := time.Now().Add(d)
	n.change(a, b, func(p *Path) { p.Cut(until) })
}

func (n *Network) change(a, b net.Addr, apply func(*Path)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range []route{{addrPort(a), addrPort(b)}, {addrPort(b), addrPort(a)}} {
		if n.paths[r] == nil {
			n.paths[r] = NewPath(Shape{}, n.seeds.Uint64())
		}
		apply(n.paths[r])
	}
}

// Close closes every connection and drops the packets in flight.
func (n *Network) Close() {
	n.mu.Lock()
	for _, h := range n.hosts {
		_ = h.conn.Close() // its user may have closed it already
		h.line.close(false)
	}
	n.mu.Unlock()
	n.pumps.Wait()
}

// send puts a packet on its way.
func (n *Network) send(from *host, data []byte, addr net.Addr) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := route{addrPort(from.addr), addrPort(addr)}
	to := n.hosts[r.to]
	if to == nil || to.inMemory != from.inMemory {
		return
	}
	due, arrives := time.Now(), true
	if path := n.paths[r]; path != nil {
		due, arrives = path.Admit(due, len(data))
	}
	switch {
	case !arrives:
	case to.inMemory:
		to.line.put(data, from.addr, due)
	default:
		from.line.put(data, to.addr, due)
	}
}

// addrPort returns addr in a form that can be compared, or the zero value if it is not a UDP address.
func addrPort(addr net.Addr) netip.AddrPort {
	udp, ok := addr.(*net.UDPAddr)
	if !ok {
		return netip.AddrPort{}
	}
	both := udp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}
