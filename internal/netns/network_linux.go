package netns

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/farspan-hpc/farspan/relay/emulate"
)

// MaxHosts is the most hosts that a network can have.
const MaxHosts = 64

// subnet begins every address. It is in the range set aside for benchmarks (RFC 2544).
var subnet = [3]byte{198, 18, 0}

// A Network is a set of hosts with a link between each pair.
type Network struct {
	Hosts []*Host // host i is named "host<i>", and its address is 198.18.0.<i+1>

	paths      [][]path // by sender, then receiver
	stop       int      // an eventfd that ends the forwarding
	forwarding sync.WaitGroup
}

// Traffic counts what has been offered to one direction of a link.
type Traffic struct {
	TCPBytes, UDPBytes int64 // in the IP packets that got through
	Dropped            int64 // packets, whether lost or refused by a full queue
}

type path struct {
	model *emulate.Path
	to    *Host
	held  []*packet // in the order that they are due

	tcpBytes, udpBytes, dropped atomic.Int64
}

// New makes a network, in which shape gives each direction of each link.
func New(hosts int, shape func(from, to int) emulate.Shape) (*Network, error) {
	if hosts < 1 || hosts > MaxHosts {
		return nil, fmt.Errorf("a network has 1 to %d hosts, not %d", MaxHosts, hosts)
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	n := &Network{stop: stop, paths: make([][]path, hosts)}
	for i := range hosts {
		host, err := newHost(fmt.Sprint("host", i), netip.AddrFrom4([4]byte{subnet[0], subnet[1], subnet[2], byte(i + 1)}))
		if err != nil {
			n.Close()
			return nil, err
		}
		n.Hosts = append(n.Hosts, host)
	}
	for from := range hosts {
		n.paths[from] = make([]path, hosts)
		for to, host := range n.Hosts {
			if to != from {
				n.paths[from][to] = path{model: emulate.NewPath(shape(from, to), rand.Uint64()), to: host}
			}
		}
	}
	n.forwarding.Go((&forwarder{Network: n}).run)
	return n, nil
}

// Traffic returns the totals so far from one host to another.
func (n *Network) Traffic(from, to int) Traffic {
	p := &n.paths[from][to]
	return Traffic{TCPBytes: p.tcpBytes.Load(), UDPBytes: p.udpBytes.Load(), Dropped: p.dropped.Load()}
}

// Close removes the network. The caller ends its commands first.
func (n *Network) Close() {
	_, _ = unix.Write(n.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0})
	n.forwarding.Wait()
	_ = unix.Close(n.stop)
	for _, host := range n.Hosts {
		host.close()
	}
}
