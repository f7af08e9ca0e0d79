package main

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/netlab"
)

// checkTellsFaultsApart checks the connections from behind NAT to some sites, each with its own trouble.
func checkTellsFaultsApart(t *testing.T, d *deployment) {
	filter := func(rules ...string) func(*netlab.Host) { return func(h *netlab.Host) { h.Filter(rules...) } }
	mtu := func(bytes int) func(*netlab.Host) { return func(h *netlab.Host) { h.SetMTU(bytes) } }
	cases := map[string]struct {
		trouble func(*netlab.Host) // nil for a gateway that is not started
		faults  string             // of UDP and of TCP
		usable  bool
	}{
		"sound":     {filter(), "none none", true},
		"stopped":   {nil, "closed_port closed_port", false},
		"rejecting": {filter("th dport 7447 reject"), "closed_port closed_port", false},
		"dropping":  {filter("th dport 7447 drop"), "silent_drops silent_drops", false},
		"tcp-only":  {filter(dropUDP), "udp_blocked none", true},
		"no-udp":    {filter("udp dport 7447 reject with icmp admin-prohibited"), "udp_blocked none", true},
		"udp-only":  {filter("tcp dport 7447 drop"), "none tcp_blocked", true},
		"narrow":    {mtu(1280), "small_mtu none", true},
		"narrower":  {mtu(1000), "small_mtu none", true},
		// Unlike a device's MTU, these are unknown to TCP.
		"vpn":        {filter("meta length > 1280 drop"), "small_mtu none", true},
		"black-hole": {filter("meta length > 1000 drop"), "small_mtu small_mtu", false},
	}
	here := d.enrol("here", d.internet.Router("fw.example").Inside.Host("login1"))
	var serving []labSite
	for name, c := range cases {
		site := d.enrol(name, d.internet.Host(name+".example"), "--address", name+".example:7447")
		if c.trouble != nil {
			c.trouble(site.Host)
			serving = append(serving, site)
		}
	}
	for _, site := range serving {
		site.gateway()
	}

	check := here.farspan("check", "--connect", "--json")
	if status := check.Wait(); status != 1 {
		t.Errorf("status %d, want 1", status)
	}
	var result checkResult
	if err := json.Unmarshal([]byte(check.Stdout()), &result); err != nil || len(result.Connect) != 1+len(cases) {
		t.Fatalf("%d verdicts, %v", len(result.Connect), err)
	}
	for _, verdict := range result.Connect[1:] {
		var faults []string
		for _, hop := range verdict.Hops {
			if faults = append(faults, cmp.Or(string(hop.Fault), "none")); (hop.Fault == "") != (hop.Fix == "") {
				t.Errorf("%s: the fault %q has the fix %q", verdict.Site, hop.Fault, hop.Fix)
			}
		}
		if got, want := strings.Join(faults, " "), cases[verdict.Site]; got != want.faults || verdict.Usable != want.usable {
			t.Errorf("%s: got %s, usable %v; want %s, usable %v", verdict.Site, got, verdict.Usable, want.faults, want.usable)
		}
	}
}
