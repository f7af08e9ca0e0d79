package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

// ListenAddress returns what to bind so as to be reached at address: its port on every
// interface, because the host may be a router in front of this one. A loopback address stays private.
func ListenAddress(address string) string {
	_, port, err := net.SplitHostPort(address)
	if err != nil || isLoopback(address) {
		return address
	}
	return net.JoinHostPort("", port)
}

// isLoopback looks nothing up: many hosts resolve their own public name to a loopback address.
func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// listenWideArea opens the sockets for other sites, and returns what closes them.
// A site that only dials gets any UDP port, and no TCP port but for tunnels.
func (d *Daemon) listenWideArea(site sites.Site) (closeAll func(), err error) {
	closeAll = func() {
		if d.Packets != nil {
			_ = d.Packets.Close()
		}
		if d.Streams != nil {
			_ = d.Streams.Close()
		}
	}
	listen := cmp.Or(d.Listen, site.Listen, ListenAddress(site.Address))
	udp := listen
	if site.Address == "" && isLoopback(listen) { // that is for tunnels, and the site must still dial out
		udp = ""
	}
	if !d.NoUDP && (udp != "" || site.Exit == "") {
		if d.Packets, err = carrier.ListenUDP(udp); err != nil {
			return nil, explainListen(err)
		}
	}
	if listen == "" && site.Tunnel {
		listen = "127.0.0.1:0"
		if site.Inside != "" { // an ssh may land on another of the site's hosts
			listen = net.JoinHostPort(site.InsideHost(), "0")
		}
	}
	if listen != "" {
		if d.Streams, err = net.Listen("tcp", listen); err != nil {
			closeAll()
			return nil, explainListen(err)
		}
	}
	return closeAll, nil
}

func explainListen(err error) error {
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf(`%w: a port below 1024 needs root, so have it passed on to a higher one, and give that as "listen"`, err)
	}
	return err
}

// DialTunnel connects to the port at which site's running gateway takes other sites by TCP.
func DialTunnel(ctx context.Context, site string) (net.Conn, error) {
	c, _, err := contactOf(site)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf(`no gateway is running for site %q: start "farspan gateway" there first, with the same FARSPAN_HOME`, site)
	}
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(c.Streams)
	if err != nil {
		return nil, fmt.Errorf(`the gateway of site %q takes no tunnels: give the site "tunnel = true", and restart it`, site)
	}
	if here, _ := os.Hostname(); here != c.Host {
		if net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf(`the gateway of site %q is on %s: log in there, or give the site an "inside" address`, site, c.Host)
		}
		if net.ParseIP(host).IsUnspecified() {
			host = c.Host
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("reaching the gateway of site %q (%v): %w", site, c, err)
	}
	return conn, nil
}
