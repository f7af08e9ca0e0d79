package main

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/netlab"
)

const (
	dropUDP  = "meta l4proto udp drop"
	dropICMP = "meta l4proto icmp drop"
)

// A pair is the commonest layout: site "near" dials from behind NAT, and site "far" has an address.
type pair struct {
	near, far labSite
	firewall  *netlab.Router // near's
}

func (d *deployment) pair() pair {
	firewall := d.internet.Router("fw.near.example")
	return pair{
		near:     d.enrol("near", firewall.Inside.Host("login1")),
		far:      d.enrol("far", d.internet.Host("gw.far.example"), "--address", "gw.far.example:7447"),
		firewall: firewall,
	}
}

// A stream is a job that runs [numbers] at two sites.
type stream struct {
	t              *testing.T
	allowance      string
	sender, echoer *netlab.Process
	allowed        int
}

// startStream returns once the job has formed. The sender's site comes first in the file.
func startStream(t *testing.T, sender, echoer labSite) *stream {
	echoer.Shape("20mbit") // so that messages are on their way when something happens
	start := func(at, with labSite) *netlab.Process {
		return at.farspan("run", "--job", "to-"+echoer.site, "--with", with.site, "--ranks", "1", "--", "numbers")
	}
	s := &stream{t: t, allowance: filepath.Join(sender.Dir, allowanceFile), sender: start(sender, echoer), echoer: start(echoer, sender)}
	s.awaitReturn()
	return s
}

func (s *stream) allow(more int) {
	s.allowed += more
	if err := os.WriteFile(s.allowance, []byte(strconv.Itoa(s.allowed)), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func arrived(n int) string { return fmt.Sprintf("(?m)^%d arrived$", n) }

// awaitReturn waits until all that is allowed has gone and come back.
func (s *stream) awaitReturn() { s.sender.Await(arrived(s.allowed)) }

// through sends some messages and causes an event as the first arrive. The last quarter are sure to come after it.
func (s *stream) through(messages int, event func()) {
	first := s.allowed + numbersPerReport
	s.allow(messages * 3 / 4)
	s.echoer.Await(arrived(first))
	event()
	s.allow(messages / 4)
	s.awaitReturn()
}

// finish sends the messages that remain, and checks that the job ends well.
func (s *stream) finish() {
	s.allow(numberedMessages - s.allowed)
	s.awaitReturn()
	s.sender.Succeed()
	s.echoer.Succeed()
}

// runThrough sends all the messages, with some events spread evenly among them.
func (s *stream) runThrough(events int, event func()) {
	for range events {
		s.through(numberedMessages/events, event)
	}
	s.finish()
}

// start starts the gateways, waits for a link by a carrier, and starts the stream. It returns near's gateway too.
func (p pair) start(t *testing.T, carrier string) (*stream, *netlab.Process) {
	p.far.gateway()
	gateway := p.near.gateway()
	s := startStream(t, p.near, p.far)
	gateway.Await(linkUp("far", carrier))
	return s, gateway
}

func (p pair) outage(length time.Duration) {
	p.firewall.Filter("drop")
	time.Sleep(length)
	p.firewall.Filter()
}

func shortOutages(t *testing.T, d *deployment) {
	p, random := d.pair(), rand.New(rand.NewPCG(1, 1))
	s, _ := p.start(t, "quic")
	s.runThrough(100, func() { p.outage(time.Duration(random.IntN(50)) * time.Millisecond) })
}

// UDP is blocked from the start here, so that there are connections for the kernel to reset. The path is narrow too.
func killedConnections(t *testing.T, d *deployment) {
	p := d.pair()
	p.firewall.Filter(dropUDP)
	p.narrow()
	s, _ := p.start(t, "tcp")
	s.runThrough(100, func() {
		if p.far.Run("ss", "--kill", "--tcp", "--no-header", "state", "established", "sport", "7447") == "" {
			t.Fatal("no connection was killed")
		}
	})
}

func natChangesPorts(t *testing.T, d *deployment) {
	p := d.pair()
	s, _ := p.start(t, "quic")
	s.runThrough(10, p.firewall.Forget)
}

func restartedForwarder(t *testing.T, d *deployment) {
	const address = "meet.example:443"
	east := d.enrol("east", d.internet.Router("fw.east.example").Inside.Host("login1"))
	west := d.enrol("west", d.internet.Router("fw.west.example").Inside.Host("login1"), "--via", address)
	host := d.internet.Host("meet.example")
	forwarder := d.forward(host, address)
	west.gateway()
	gateway := east.gateway()
	s := startStream(t, east, west)
	gateway.Await(linkUp("west", "forwarded"))
	s.runThrough(5, func() {
		forwarder.Kill()
		forwarder = d.forward(host, address)
	})
}

// The gateway itself runs on a compute node here, and dials through a forwarder on the login node.
func noWayOut(t *testing.T, d *deployment) {
	const exit = "login1:7447"
	inside := d.internet.Router("fw.near.example").Inside
	login := inside.Host("login1")
	near := d.enrol("near", inside.Node("node1"), "--exit", exit)
	far := d.enrol("far", d.internet.Host("gw.far.example"), "--address", "gw.far.example:7447")
	forwarder := d.forward(login, exit)
	s, _ := pair{near: near, far: far}.start(t, "tcp")
	s.runThrough(2, func() {
		forwarder.Kill()
		forwarder = d.forward(login, exit)
	})
}

func udpBlockedInMidRun(t *testing.T, d *deployment) {
	p := d.pair()
	s, gateway := p.start(t, "quic")
	s.through(40_000, func() { p.firewall.Filter(dropUDP) })
	gateway.Await(linkUp("far", "quic", "tcp"))
	s.through(40_000, func() {
		p.firewall.Filter()
		gateway.Await(linkUp("far", "quic", "tcp", "quic"))
	})
	p.firewall.Filter("meta l4proto tcp drop")
	s.finish()
}

// narrow gives the path an MTU of 1280, of which neither end is told.
func (p pair) narrow() {
	p.near.Filter(dropICMP)
	p.far.Filter(dropICMP)
	p.firewall.SetMTU(1280)
}

func smallMTU(t *testing.T, d *deployment) {
	p := d.pair()
	p.narrow()
	s, _ := p.start(t, "quic")
	s.finish()
}

func shrinkingMTU(t *testing.T, d *deployment) {
	p := d.pair()
	s, _ := p.start(t, "quic")
	s.through(50_000, func() {}) // the lanes find that larger packets pass
	s.through(40_000, p.narrow)
	s.finish()
}

// An MTU of 1280 leaves QUIC 20 bytes less under IPv6.
func ipv6(t *testing.T, d *deployment) {
	server := d.internet.Host("gw.far.example")
	near := d.enrol("near", d.internet.Host("gw.near.example"))
	far := d.enrol("far", server, "--address", netip.AddrPortFrom(server.Address6, 7447).String())
	server.Filter("meta nfproto ipv4 drop")
	server.SetMTU(1280)
	s, _ := pair{near: near, far: far}.start(t, "quic")
	s.finish()
}

func minutesOutage(t *testing.T, d *deployment) {
	p := d.pair()
	s, _ := p.start(t, "quic")
	s.runThrough(1, func() { p.outage(time.Minute) })
}

// The firewall forgets a flow of UDP after two minutes without a packet.
func tenMinutesSilence(t *testing.T, d *deployment) {
	s, _ := d.pair().start(t, "quic")
	s.through(1000, func() {})
	time.Sleep(10 * time.Minute)
	s.finish()
}
