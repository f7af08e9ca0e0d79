package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/netlab"
)

// threeCentres runs real programs on three sites behind NAT, all with the same private addresses and host names.
// A port is opened to "hub". The other two can only dial, and "cluster" computes on nodes that have no way out.
func threeCentres(t *testing.T, d *deployment) {
	for _, tool := range []string{"mpicc.openmpi", "lmp"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("needs the Debian packages libopenmpi-dev and lammps")
		}
	}
	hubRouter := d.internet.Router("hub.example")
	hub := d.enrol("hub", hubRouter.Inside.Host("login1"), "--address", "hub.example:443", "--listen", ":7447")
	hubRouter.Open(443, hub.Host, 7447)
	lab := d.enrol("lab", d.internet.Router("fw.lab.example").Inside.Host("login1"), "--via", "hub")
	inside := d.internet.Router("fw.cluster.example").Inside
	cluster := d.enrol("cluster", inside.Host("login1"), "--inside", "login1:7448")
	node1, node2 := inside.Node("node1"), inside.Node("node2")

	hub.gateway()
	lab.gateway()
	gateway := cluster.gateway()
	cluster.Host = node1 // where a batch script runs
	pulsarOnThree(t, hub, lab, cluster)
	lammpsOnThree(t, hub, lab, cluster, node2)
	gateway.Await(linkUp("hub", "quic"))
	gateway.Await(linkUp("lab", "forwarded"))
}

// pulsarOnThree checks that the sites give the series that one rank does.
func pulsarOnThree(t *testing.T, hub, lab, cluster labSite) {
	hub.Run(strings.Fields("farspan pulsar simulate psr.dada --frequency 150 --bandwidth 0.25 --duration 2s --dm 12 --brightness 0.5")...)
	hub.Run(strings.Fields("farspan pulsar search psr.dada --dm 10:14:0.5 --ranks 1 --series alone")...)
	others := []*netlab.Process{lab.farspan("pulsar search", "--ranks", "1"), cluster.farspan("pulsar search", "--ranks", "2")}
	result := hub.farspan("pulsar search", strings.Fields("psr.dada --dm 10:14:0.5 --ranks 1 --series together --json")...).Succeed()
	for _, want := range []string{`"dm": 12,`, `"name": "lab"`, `"name": "cluster"`} {
		if !strings.Contains(result, want) {
			t.Errorf("the search's result lacks %s", want)
		}
	}
	for _, part := range others {
		part.Succeed()
	}
	hub.Run("diff", "-r", "alone", "together")
}

// lammpsOnThree checks that the thermodynamic output is that of one launch with as many ranks.
// The cluster has a rank on its own host, and another on a second node.
func lammpsOnThree(t *testing.T, hub, lab, cluster labSite, second *netlab.Host) {
	input, err := filepath.Abs(filepath.Join("testdata", "mpi", "programs", "melt.in"))
	if err != nil {
		t.Fatal(err)
	}
	ssh := filepath.Join(cluster.Dir, "agent")
	script := fmt.Sprintf("#!/bin/sh\nshift\nexec env -i PATH=\"$PATH\" '%s' sh -c \"$*\"\n", strings.Join(second.Enter(), "' '"))
	if err := os.WriteFile(ssh, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	mpirun := func(options ...string) []string {
		return slices.Concat(strings.Fields("mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"),
			options, []string{"lmp", "-in", input, "-log", "none"})
	}
	builds := t.TempDir() // so that the layer is built once
	start := func(site labSite, options ...string) *netlab.Process {
		site.Run("ln", "-s", builds, "farspan/mpi")
		return site.farspan("run", append([]string{"--job", "melt", "--"}, mpirun(options...)...)...)
	}
	others := []*netlab.Process{
		start(lab, "-np", "1"),
		start(cluster, "-np", "2", "--host", cluster.Name+","+second.Name, "--mca", "plm_rsh_agent", ssh),
	}
	together := start(hub, "-np", "1").Succeed()
	for _, part := range others {
		part.Succeed()
	}
	thermodynamics := regexp.MustCompile(`(?m)^( +-?[\d.e-]+){6} *$| on \d+ procs for 60 steps`)
	got, want := thermodynamics.FindAllString(together, -1), thermodynamics.FindAllString(hub.Run(mpirun("-np", "4")...), -1)
	if len(want) != 8 || !slices.Equal(got, want) {
		t.Errorf("three sites gave\n%s\nand one gave\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
