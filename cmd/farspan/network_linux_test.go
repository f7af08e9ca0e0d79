package main

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/farspan-hpc/farspan/internal/netlab"
	"github.com/farspan-hpc/farspan/internal/testbed"
)

var longStories = flag.Bool("long", false, "also run the tests on network namespaces that take minutes")

// A story is a test on a network of its own, with real firewalls and in real time.
type story func(t *testing.T, d *deployment)

// TestNetworks runs all its stories at once, however few the cores: they mostly wait for time-outs.
func TestNetworks(t *testing.T) {
	if testbed.RaceDetectorIsOn() && !*longStories {
		t.Skip("takes minutes under the race detector; give -long")
	}
	var running sync.WaitGroup
	for name, tell := range map[string]story{
		"short outages":       shortOutages,
		"killed connections":  killedConnections,
		"NAT changes ports":   natChangesPorts,
		"restarted forwarder": restartedForwarder,
		"UDP blocked":         udpBlockedInMidRun,
		"small MTU":           smallMTU,
		"shrinking MTU":       shrinkingMTU,
		"IPv6":                ipv6,
		"no way out":          noWayOut,
		"proxy":               proxyOnly,
		"check":               checkTellsFaultsApart,
		"killed gateway":      killedGateway,
		"three centres":       threeCentres,

		"a minute's outage":    long(minutesOutage),
		"ten minutes' silence": long(tenMinutesSilence),
		"site lost for good":   long(siteLostForGood),
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				tell(t, &deployment{t: t, internet: netlab.New(t), file: filepath.Join(t.TempDir(), "sites.toml")})
			})
		})
	}
	running.Wait()
}

func long(tell story) story {
	return func(t *testing.T, d *deployment) {
		if !*longStories {
			t.Skip("takes minutes; give -long")
		}
		tell(t, d)
	}
}

// A deployment is an internet, and the site file of the sites on it.
type deployment struct {
	t        *testing.T
	internet *netlab.Switch
	file     string
}

// A labSite is a site as its user sees it from one host.
type labSite struct {
	*netlab.Host
	site, file string
}

// enrol adds a site to the file, with its key on a host.
func (d *deployment) enrol(name string, host *netlab.Host, options ...string) labSite {
	s := labSite{host, name, d.file}
	s.farspan("init", options...).Succeed()
	return s
}

// farspan starts a subcommand for the site.
func (s labSite) farspan(subcommand string, args ...string) *netlab.Process {
	return s.Start(slices.Concat([]string{"farspan"}, strings.Fields(subcommand), []string{"--sites", s.file, "--site", s.site}, args)...)
}

func (s labSite) gateway(options ...string) *netlab.Process {
	gateway := s.farspan("gateway", options...)
	gateway.Await(`msg="gateway up"`)
	return gateway
}

// forward starts a forwarder on a host.
func (d *deployment) forward(host *netlab.Host, address string) *netlab.Process {
	return host.Start("farspan", "forward", "--sites", d.file, "--address", address)
}

// linkUp returns a pattern for the log of a gateway whose link to a peer has had some carriers, in that order.
func linkUp(peer string, carriers ...string) string {
	pattern := "(?s)"
	for _, carrier := range carriers {
		pattern += `.*msg="link up"[^\n]* peer=` + peer + ` carrier=` + carrier
	}
	return pattern
}
