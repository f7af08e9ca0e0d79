package main

import (
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/netlab"
	"github.com/farspan-hpc/farspan/relay"
)

// expectLoss checks that a part of a job fails by a deadline, naming the site that was lost.
func expectLoss(t *testing.T, part *netlab.Process, site string, since time.Time, limit time.Duration) {
	t.Helper()
	status, took := part.Wait(), time.Since(since)
	_, cause, _ := strings.Cut(part.Stderr(), "farspan: ")
	t.Logf("after %v: %s", took.Round(100*time.Millisecond), cause)
	if status != 1 || took > limit || !strings.Contains(cause, `site "`+site+`"`) {
		t.Errorf("status %d, want 1 within %v, naming site %q", status, limit, site)
	}
}

func killedGateway(t *testing.T, d *deployment) {
	// The lanes first take up to 20 s to time out. The limit allows for a busy machine, but not for the default patience.
	const patience, limit = "5s", time.Minute
	p := d.pair()
	doomed := d.enrol("doomed", d.internet.Host("gw.doomed.example"), "--address", "gw.doomed.example:7447")
	p.near.gateway("--patience", patience)
	p.far.gateway("--patience", patience)
	gateway := doomed.gateway()
	survivor := startStream(t, p.near, p.far)

	job := func(args ...string) (parts []*netlab.Process) {
		for _, site := range []labSite{p.near, p.far, doomed} {
			parts = append(parts, site.farspan("run", append([]string{"--job", "all", "--ranks", "1", "--", "probe"}, args...)...))
		}
		return parts
	}
	parts := job("hold", "never")
	for _, part := range parts {
		part.Await("sum 3")
	}
	survivor.through(50_000, func() {
		gateway.Kill()
		killed := time.Now()
		for _, part := range parts {
			expectLoss(t, part, "doomed", killed, limit)
		}
	})
	survivor.finish()

	// Once after the others have given it up, and once before they can have missed it.
	for range 2 {
		gateway = doomed.gateway()
		restarted := time.Now()
		for _, part := range job() {
			part.Succeed()
		}
		if took := time.Since(restarted); took > relay.Silence {
			t.Errorf("a job took %v after the restart, as if the old lanes had to time out", took)
		}
		gateway.Kill()
	}
}

func siteLostForGood(t *testing.T, d *deployment) {
	p := d.pair()
	s, _ := p.start(t, "quic")
	s.through(1000, func() {})
	p.firewall.Filter("drop")
	cut := time.Now()
	s.allow(1000)
	expectLoss(t, s.sender, "far", cut, 2*time.Minute)
	expectLoss(t, s.echoer, "near", cut, 2*time.Minute)
}
