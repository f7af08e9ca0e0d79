package main

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/farspan-hpc/farspan/internal/netlab"
)

// proxyOnly runs a job from a node whose one way out is a web proxy, which allows only port 443.
func proxyOnly(t *testing.T, d *deployment) {
	const address = "gw.far.example:443"
	inside := d.internet.Router("fw.near.example").Inside
	near := d.enrol("near", inside.Node("node1"))
	far := d.enrol("far", d.internet.Host("gw.far.example"), "--address", address)
	serveProxy(t, inside.Host("proxy"), address, netip.AddrPortFrom(far.Address, 443))
	near.Env = append(near.Env, "HTTPS_PROXY=http://proxy:3128", "NO_PROXY=", "no_proxy=")

	far.gateway()
	gateway := near.gateway()
	for _, part := range []*netlab.Process{near.farspan("run", "--", "probe"), far.farspan("run", "--", "probe")} {
		part.Await("of 2, sum 1")
		part.Succeed()
	}
	gateway.Await(linkUp("far", "tcp"))
}

// serveProxy answers CONNECT on a host's port 3128, for one name and the address that it stands for.
func serveProxy(t *testing.T, host *netlab.Host, name string, address netip.AddrPort) {
	var listener net.Listener
	if err := host.Do(func() (err error) {
		listener, err = net.Listen("tcp4", ":3128")
		return err
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	connect := func(w http.ResponseWriter, r *http.Request) {
		var server net.Conn
		if r.Method != http.MethodConnect || r.Host != name || host.Do(func() (err error) {
			server, err = net.Dial("tcp4", address.String())
			return err
		}) != nil {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		defer func() { _ = server.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}()
		_, _ = io.Copy(server, client)
	}
	go func() { _ = http.Serve(listener, http.HandlerFunc(connect)) }()
}
