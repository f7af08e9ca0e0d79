//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/netlab"
)

// A cluster is one site whose nodes share a switch. Both contenders start their processes
// with Open MPI's launcher, and Open MPI's ranks talk over TCP even on one node.
type cluster struct {
	*lab
	nodes []*netlab.Host // the gateway and the launcher are on the first
}

// newCluster shapes each node's link to a rate, unless that is "".
func newCluster(b *testing.B, l *lab, nodes int, rate string) cluster {
	c, inside := cluster{lab: l}, netlab.New(b).Router("router").Inside
	agent, script := filepath.Join(b.TempDir(), "agent"), "#!/bin/sh\nhost=$1; shift\ncase $host in\n"
	for i := range nodes {
		node := inside.Node(fmt.Sprint("node", i))
		if c.nodes = append(c.nodes, node); rate != "" {
			node.Shape(rate)
		}
		script += fmt.Sprintf("%s) exec '%s' sh -c \"$*\" ;;\n", node.Name, strings.Join(node.Enter(), "' '"))
	}
	if err := os.WriteFile(agent, []byte(script+"esac\n"), 0o755); err != nil {
		b.Fatal(err)
	}
	first := c.nodes[0]
	first.Env = slices.Concat(first.Env, openMPIAsRoot(), tuning{parameters: []string{
		"plm_rsh_agent=" + agent, "plm_rsh_no_tree_spawn=1", "pml=ob1", "btl=self,tcp", "hwloc_base_binding_policy=none",
		"btl_tcp_if_include=" + netlab.Device, "oob_tcp_if_include=" + netlab.Device,
	}}.env())
	first.Run(l.farspan, "init", "--sites", "sites.toml", "--site", "a", "--address", "node0:7447", "--inside", "node0:7448")
	first.Start(l.farspan, "gateway", "--sites", "sites.toml", "--site", "a").Await("gateway up")
	return c
}

// yield keeps Open MPI's ranks from spinning, for when there are more of them than this machine has cores.
func (c cluster) yield() { c.nodes[0].Env = append(c.nodes[0].Env, "OMPI_MCA_mpi_yield_when_idle=1") }

// openMPI runs a program with some processes on each node, and returns what it prints.
func (c cluster) openMPI(perNode int, program ...string) string {
	return c.nodes[0].Run(c.launch(perNode, program)...)
}

func (c cluster) ours(perNode int, program ...string) string {
	return c.nodes[0].Run(append([]string{c.farspan, "run", "--sites", "sites.toml", "--site", "a", "--"}, c.launch(perNode, program)...)...)
}

func (c cluster) launch(perNode int, program []string) []string {
	var hosts []string
	for _, node := range c.nodes {
		hosts = append(hosts, fmt.Sprintf("%s:%d", node.Name, perNode))
	}
	return append([]string{mpirun.program, "--host", strings.Join(hosts, ",")}, program...)
}

// BenchmarkNodes measures a Go program whose ranks are processes, beside Open MPI. Run it with -benchtime 1x.
func BenchmarkNodes(b *testing.B) {
	l := new(lab)
	defer l.close()
	if err := l.open(b.Context(), []tool{mpirun, mpicc}); err != nil {
		b.Skip(err)
	}
	pingpong := filepath.Join(l.dir, "pingpong")
	if _, err := output(exec.Command("go", "build", "-buildvcs=false", "-o", pingpong, "./pingpong")); err != nil {
		b.Fatal(err)
	}
	for _, name := range []string{"bcast-8MiB", "bcast-1MiB", "allreduce-1MiB", "allgather-32KiB"} {
		b.Run(name, func(b *testing.B) { benchmarkOperation(b, l, name) })
	}
	for _, m := range []struct{ bytes, trips string }{{"8", "300"}, {"65536", "30"}, {"4194304", "1"}} {
		b.Run("send-"+m.bytes+"B", func(b *testing.B) {
			c := newCluster(b, l, 2, "")
			for _, node := range c.nodes {
				node.Offload()
			}
			reportLeast(b, "µs", 5, func(run func(int, ...string) string, program string) float64 {
				figure, err := strconv.ParseFloat(strings.TrimSpace(run(1, program, m.bytes, m.trips)), 64)
				if err != nil {
					b.Fatal(err)
				}
				return figure
			}, c, pingpong)
		})
	}
	for _, processes := range []int{64, 256} {
		b.Run(fmt.Sprint("start-", processes), func(b *testing.B) {
			c := newCluster(b, l, 8, "")
			c.yield()
			reportLeast(b, "s", 2, func(run func(int, ...string) string, program string) float64 {
				start := time.Now()
				run(processes/len(c.nodes), program, "8", "1")
				return time.Since(start).Seconds()
			}, c, pingpong)
		})
	}
}

// reportLeast measures the two pingpong programs in turn, several times over.
func reportLeast(b *testing.B, unit string, rounds int, measure func(run func(int, ...string) string, program string) float64, c cluster, pingpong string) {
	ours, peer := math.Inf(1), math.Inf(1)
	for range rounds {
		ours, peer = min(ours, measure(c.ours, pingpong)), min(peer, measure(c.openMPI, c.mpiFile("pingpong")))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "farspan-"+unit)
	b.ReportMetric(peer, "openmpi-"+unit)
}

// benchmarkOperation times an operation on 2 and on 8 nodes of 100 Mbit/s.
func benchmarkOperation(b *testing.B, l *lab, name string) {
	const repetitions = "5"
	measure := func(b *testing.B, run func(cluster) string) {
		times := map[int]float64{}
		for _, nodes := range []int{2, 8} {
			c := newCluster(b, l, nodes, "100mbit")
			c.yield()
			result, err := decode[opsResult]([]byte(run(c)), nil)
			if err != nil {
				b.Fatal(err)
			}
			times[nodes] = result.Milliseconds[name]
			b.ReportMetric(times[nodes], fmt.Sprintf("ms-on-%d", nodes))
		}
		b.ReportMetric(times[8]/times[2], "ratio")
		b.ReportMetric(0, "ns/op")
	}
	b.Run("farspan", func(b *testing.B) {
		measure(b, func(c cluster) string {
			return c.ours(1, l.farspan, "bench", "ops", "--json", "--only", name, "--reps", repetitions)
		})
	})
	b.Run("openmpi", func(b *testing.B) {
		measure(b, func(c cluster) string { return c.openMPI(1, l.mpiFile("ops"), repetitions, name) })
	})
}
