// Package netlab lays out hosts, switches and NAT routers for a test, in Linux network namespaces.
//
//	internet := netlab.New(t)
//	server := internet.Host("gw.example")       // 198.18.0.1 and 2001:db8::1
//	centre := internet.Router("fw.example")     // lets connections out, and none in
//	login := centre.Inside.Host("login1")       // 10.0.0.2
//	node := centre.Inside.Node("node1")         // 10.0.0.3, with no way out
//	centre.Filter("meta l4proto udp drop")
//	gateway := server.Start("farspan", "gateway", ...)
//
// Every router's inside has the same addresses. No packet can leave the lab, and all
// of it is gone when the test ends. The links have no delay; package netns has links that do.
//
// A test skips without root, or without the Debian packages iproute2, nftables and conntrack.
package netlab
