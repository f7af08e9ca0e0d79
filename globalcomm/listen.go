package globalcomm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// listen returns a listener for the site's other processes, and the address that they should dial.
//
// Unless the user has chosen an interface, it listens where the gateway was reached from, since the
// site's other nodes reach the gateway too. A gateway's local socket means that all are on one host.
func (cfg Config) listen(ctx context.Context, local net.Addr, gateway string) (net.Listener, string, error) {
	own := net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	tcp, overTCP := local.(*net.TCPAddr)
	if overTCP {
		own.IP, own.Zone = tcp.IP, tcp.Zone
	}
	host, _, _ := net.SplitHostPort(gateway) // used only over TCP, where it has been dialled
	if name := os.Getenv(wire.InterfaceVariable); name != "" {
		ip, err := addressOf(name)
		if err != nil {
			return nil, "", fmt.Errorf("%s=%s: %w", wire.InterfaceVariable, name, err)
		}
		own = net.TCPAddr{IP: ip}
	} else if overTCP && own.IP.IsLoopback() && host != "localhost" && net.ParseIP(host) == nil {
		// This is the gateway's host, which like Debian's takes its own name for loopback. Other nodes know better.
		own = net.TCPAddr{}
	}
	listener, err := cfg.Listen(ctx, "tcp", own.String())
	if err != nil {
		return nil, "", err
	}
	address := listener.Addr().String()
	if own.IP == nil {
		_, port, _ := net.SplitHostPort(address) // a listener's has one
		address = net.JoinHostPort(host, port)
	}
	return listener, address, nil
}

func addressOf(name string) (net.IP, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, err
	}
	addresses, err := device.Addrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && !network.IP.IsLinkLocalUnicast() {
			return network.IP, nil
		}
	}
	return nil, cmp.Or(err, errors.New("it has no address"))
}
