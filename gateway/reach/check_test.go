package reach

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

// A far site answers checks on a loopback port, with whatever faults a test gives it.
type far struct {
	file          sites.File // its copy
	key           ed25519.PrivateKey
	version       int
	noUDP, noTCP  bool
	largestPacket int
	advertise     string // in place of its address
	refusesOurKey bool
}

// narrow loses the packets that a small MTU would.
type narrow struct {
	net.PacketConn
	largest int
}

func (n narrow) SetReadBuffer(int) error  { return nil }
func (n narrow) SetWriteBuffer(int) error { return nil }

func (n narrow) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		if size, from, err := n.PacketConn.ReadFrom(b); err != nil || size <= n.largest {
			return size, from, err
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// listen takes one port for both protocols, below those that the system hands out to other tests.
func listen(t *testing.T) (net.PacketConn, net.Listener) {
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 10000+rand.IntN(10000))
		udp, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = udp.Close() })
		if tcp, err := net.Listen("tcp", address); err == nil {
			return udp, tcp
		}
	}
	t.Fatal("no port is free")
	return nil, nil
}

func (f *far) start(t *testing.T) (address string) {
	udp, tcp := listen(t)
	id := must(carrier.NewIdentity(f.key, func(ed25519.PublicKey) bool { return !f.refusesOurKey }))
	answer := func(call carrier.Call) {
		if f.version == relay.Version {
			AnswerCheck(t.Context(), call.Lane, &f.file)
			return
		}
		_ = json.NewEncoder(call).Encode(card{Version: f.version})
		_, _ = io.Copy(io.Discard, call)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	if f.noTCP {
		_ = tcp.Close()
	}
	serving.Go(func() { id.Serve(t.Context(), tcp, answer) })
	if !f.noUDP {
		quic := must(carrier.ListenQUIC(narrow{udp, f.largestPacket}, id))
		context.AfterFunc(t.Context(), func() { _ = quic.Close() })
		serving.Go(func() { _ = quic.Serve(t.Context(), answer) })
	}
	return udp.LocalAddr().String()
}

func TestCheckTellsFaultsApart(t *testing.T) {
	web := httptest.NewUnstartedServer(nil)
	_ = web.Listener.Close()
	_, web.Listener = listen(t)
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	defer web.Close()
	cases := []struct {
		name     string
		spoil    func(*far)
		udp, tcp carrier.Fault
		usable   bool
		detail   string
	}{
		{"well", func(*far) {}, "", "", true, ""},
		{"bad-name", func(f *far) { f.advertise = "no..such:7447" }, carrier.BadName, carrier.BadName, false, "cannot look up no..such"},
		{"closed", func(f *far) { f.noUDP, f.noTCP = true, true }, carrier.ClosedPort, carrier.ClosedPort, false, "refuses TCP"},
		{"no-udp", func(f *far) { f.noUDP = true }, UDPBlocked, "", true, "UDP does not get through"},
		{"no-tcp", func(f *far) { f.noTCP = true }, "", TCPBlocked, true, "not by TCP"},
		{"small-mtu", func(f *far) { f.largestPacket = 1252 }, SmallMTU, "", true, "cannot use their full 1452"},
		{"tiny-mtu", func(f *far) { f.largestPacket = 972 }, SmallMTU, "", true, "QUIC needs 1200"},
		{"new-key", func(f *far) { f.key = newKey() }, carrier.WrongKey, carrier.WrongKey, false, "holds another key"},
		{"unlisted", func(f *far) { f.refusesOurKey = true }, carrier.KeyRefused, carrier.KeyRefused, false, "refused our key"},
		{"order", func(f *far) { slices.Reverse(f.file.Sites) }, FilesDiffer, FilesDiffer, false, "another order"},
		{"short", func(f *far) { f.file.Sites = f.file.Sites[1:] }, FilesDiffer, FilesDiffer, false, `lacks "well"`},
		{"newer", func(f *far) { f.version++ }, carrier.Version, carrier.Version, false, "speaks version 2"},
		{"web", func(f *far) { f.advertise = web.Listener.Addr().String() }, carrier.Silent, carrier.Foreign, false, "not farspan"},
	}

	// One check of them all, so that their time-outs run side by side.
	own := newKey()
	m := Map{Means: HostMeans(), Sites: new(sites.File), Own: sites.Site{Name: "own", Key: sites.PublicKey(own)}}
	m.Proxied = m.TCP
	fars := make([]*far, len(cases))
	for i, c := range cases {
		fars[i] = &far{key: newKey(), version: relay.Version, largestPacket: carrier.MaxPacket}
		m.Sites.Sites = append(m.Sites.Sites, sites.Site{Name: c.name, Key: sites.PublicKey(fars[i].key)})
	}
	for i, f := range fars {
		f.file.Sites = slices.Clone(m.Sites.Sites)
		cases[i].spoil(f)
		m.Sites.Sites[i].Address = cmp.Or(f.advertise, f.start(t))
	}
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	m.Identity = must(carrier.NewIdentity(own, func(ed25519.PublicKey) bool { return false }))
	m.QUIC = must(carrier.ListenQUIC(socket, m.Identity))
	defer func() { _, _ = m.QUIC.Close(), socket.Close() }()

	for i, v := range m.Check(t.Context()) {
		c, udp, tcp := cases[i], v.Hops[0], v.Hops[1]
		if v.Usable != c.usable || udp.Fault != c.udp || tcp.Fault != c.tcp || !strings.Contains(udp.Detail+tcp.Detail, c.detail) {
			t.Errorf("%s: got %+v", c.name, v)
		}
		if slices.ContainsFunc(v.Hops, func(h Hop) bool { return (h.Fault == "") != (h.Fix == "") }) {
			t.Errorf("%s: a fault without a fix, or the reverse: %+v", c.name, v)
		}
	}
}
