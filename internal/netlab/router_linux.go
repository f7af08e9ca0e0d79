package netlab

import (
	"fmt"
	"net/netip"
	"os"
)

// A Router is the firewall of a computing centre. It lets connections out,
// from random ports of its own address, and drops those that come in.
type Router struct {
	*Host
	Inside *Switch // whose hosts share a folder, and so a FARSPAN_HOME
}

const firewall = `table ip firewall {
	chain opened { type nat hook prerouting priority dstnat; }
	chain leaving { type nat hook postrouting priority srcnat; oifname ` + Device + ` masquerade random; }
	chain passing { type filter hook forward priority filter; policy drop; iifname inside accept; ct state established,related accept; ct status dnat accept; }
	chain arriving { type filter hook input priority filter; iifname ` + Device + ` ct state != { established, related } drop; }
}`

// Router adds a router, and the private network behind it.
func (s *Switch) Router(name string) *Router {
	r := &Router{Host: s.Host(name)}
	names, err := os.ReadFile(s.names)
	check(s.t, err)
	r.Inside = newSwitch(s.t, addresses{v4: netip.MustParseAddr("10.0.0.0")}, string(names))
	r.Inside.plug(r.Host, "inside")
	r.Inside.router, r.Inside.home = r.Inside.last.v4, s.t.TempDir()
	s.children = append(s.children, r.Inside)
	r.sysctl("ipv4/ip_forward", "1")
	r.configure("nft -f -", firewall)
	return r
}

// Open passes what arrives at one of the router's ports, by TCP or UDP, to a port of a host inside.
func (r *Router) Open(port int, to *Host, toPort int) {
	r.configure("nft -f -", fmt.Sprintf("add rule ip firewall opened iifname %s meta l4proto { tcp, udp } th dport %d dnat to %v:%d",
		Device, port, to.Address, toPort))
}

// Forget drops the router's table of connections, so that each gets another port with its next packet out.
func (r *Router) Forget() { r.configure("conntrack --flush") }
