// Package reach turns a site file into the paths from one site to the others. It
// also checks those paths, and runs the forwarders that some of them lead through.
package reach

import (
	"context"
	"net"

	"golang.org/x/net/http/httpproxy"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/relay/forward"
	"github.com/farspan-hpc/farspan/sites"
)

// Means are what a host has for reaching others. A gateway does without any that is missing.
type Means struct {
	TCP     carrier.Dialer    // straight out
	Proxied carrier.Dialer    // the same, or through a proxy where the environment names one
	Tunnels map[string]string // by site: the shell command that leads to its gateway
}

// HostMeans returns this host's network, with the proxy of its environment.
func HostMeans() Means {
	tcp := carrier.TCP((&net.Dialer{Control: carrier.SmallSegments}).DialContext)
	return Means{TCP: tcp, Proxied: carrier.Proxied(tcp, httpproxy.FromEnvironment())}
}

// A Map knows the paths from one site to the others.
type Map struct {
	Means
	Sites    *sites.File
	Own      sites.Site
	Identity *carrier.Identity
	QUIC     *carrier.QUIC // nil without UDP
}

// A Path is one way to a site.
type Path struct {
	Carrier relay.Carrier
	Address string // of the gateway, or of its forwarder
	open    func(context.Context, carrier.Purpose) (relay.Lane, error)
}

// To returns the paths to a site, the best first. With none, it is for that site to dial.
func (m Map) To(site sites.Site) []Path {
	if site.Key == nil {
		return nil // we could not tell it from anyone else
	}
	var paths []Path
	addStream := func(c relay.Carrier, address string, open func(context.Context, carrier.Purpose) (*carrier.Stream, error)) {
		paths = append(paths, Path{c, address, func(ctx context.Context, purpose carrier.Purpose) (relay.Lane, error) {
			return open(ctx, purpose)
		}})
	}
	if command := m.Tunnels[site.Name]; command != "" {
		addStream(relay.Tunnel, "", func(ctx context.Context, purpose carrier.Purpose) (*carrier.Stream, error) {
			return m.Identity.Tunnel(ctx, command, site.Key, purpose)
		})
		return paths // whoever asks for a tunnel knows that the rest is closed
	}
	if site.Address != "" && m.QUIC != nil && m.Own.Exit == "" {
		paths = append(paths, Path{relay.QUIC, site.Address, func(ctx context.Context, purpose carrier.Purpose) (relay.Lane, error) {
			return m.QUIC.Dial(ctx, site.Address, site.Key, purpose)
		}})
	}
	if site.Address != "" && m.TCP != nil {
		addStream(relay.TCP, site.Address, func(ctx context.Context, purpose carrier.Purpose) (*carrier.Stream, error) {
			return m.Identity.Dial(ctx, m.dial, site.Address, site.Key, purpose)
		})
	}
	if meeting, ok := m.MeetingPoint(site); ok {
		addStream(relay.Forwarded, meeting.Address, func(ctx context.Context, purpose carrier.Purpose) (*carrier.Stream, error) {
			conn, err := meeting.Call(ctx, site.Key)
			if err != nil {
				return nil, err
			}
			return m.Identity.Secure(ctx, conn, meeting.Address, site.Key, purpose)
		})
	}
	return paths
}

// Ways returns the paths to a site as a link takes them.
func (m Map) Ways(site sites.Site) []relay.Way {
	var ways []relay.Way
	for _, path := range m.To(site) {
		ways = append(ways, relay.Way{Carrier: path.Carrier, Dial: func(ctx context.Context) (relay.Lane, error) {
			return path.open(ctx, carrier.ForLane)
		}})
	}
	return ways
}

// MeetingPoint returns the forwarder at which a site is met, if it has one that
// this gateway can use. It has no use for itself: that site simply dials it.
func (m Map) MeetingPoint(site sites.Site) (forward.Client, bool) {
	address := m.Sites.MeetingPoint(site)
	return forward.Client{Identity: m.Identity, Address: address, Reach: m.dial}, address != "" && address != m.Own.Address && m.TCP != nil
}

// dial opens a stream from this site to the world.
func (m Map) dial(ctx context.Context, address string) (net.Conn, error) {
	switch m.Own.Exit {
	case "":
		return m.Proxied(ctx, address)
	case address:
		return m.TCP(ctx, address)
	}
	return m.exit().Dial(ctx, address)
}

func (m Map) exit() forward.Client {
	return forward.Client{Identity: m.Identity, Address: m.Own.Exit, Reach: m.TCP}
}
