//go:build linux

package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/internal/mpilayer"
	"github.com/farspan-hpc/farspan/internal/netns"
)

//go:embed mpi
var mpiFiles embed.FS

func (l *lab) mpiFile(name string) string { return filepath.Join(l.dir, "mpi", name) }

func (l *lab) buildMPIPrograms(ctx context.Context) error {
	if err := os.CopyFS(l.dir, mpiFiles); err != nil {
		return err
	}
	for _, name := range []string{"ops", "pingpong"} {
		if _, err := output(exec.CommandContext(ctx, mpicc.program, "-O2", "-o", l.mpiFile(name), l.mpiFile(name+".c"))); err != nil {
			return fmt.Errorf("building the MPI programs, which needs the Debian packages %s and gcc: %w", mpicc.debian, err)
		}
	}
	return nil
}

func openMPIAsRoot() []string {
	return []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"}
}

// A tuning is a set of Open MPI's parameters, each as name=value.
type tuning struct {
	name       string
	parameters []string
}

func (t tuning) env() (env []string) {
	for _, parameter := range t.parameters {
		env = append(env, "OMPI_MCA_"+parameter)
	}
	return env
}

// tunings are the settings that help Open MPI most on a long link: sending without
// a rendezvous, and with that either hierarchical or one-step collectives.
func tunings() []tuning {
	eager := []string{"btl_tcp_eager_limit=16777216", "btl_tcp_rndv_eager_limit=16777216", "btl_tcp_max_send_size=16777216"}
	linear := []string{"coll_tuned_use_dynamic_rules=1"}
	for _, collective := range []string{"barrier", "bcast", "allreduce", "allgather", "alltoall"} {
		linear = append(linear, "coll_tuned_"+collective+"_algorithm=1")
	}
	return []tuning{
		{"eager", eager},
		{"han", slices.Concat(eager, []string{"coll_han_priority=100"})},
		{"linear", slices.Concat(eager, linear)},
	}
}

// prepareMPI returns the environment in which mpirun, at the first site, starts one job over all the sites.
func (b *bed) prepareMPI(t tuning) ([]string, error) {
	var hosts strings.Builder
	for site, ranks := range b.ranks {
		fmt.Fprintf(&hosts, "%s slots=%d\n", b.host(site).Address, ranks)
	}
	hostFile, agent := filepath.Join(b.dir, "hosts"), filepath.Join(b.dir, "mpi-agent")
	if err := os.WriteFile(hostFile, []byte(hosts.String()), 0o644); err != nil {
		return nil, err
	}
	// In place of ssh, which also hands its words to a shell.
	if err := os.WriteFile(agent, []byte("#!/bin/sh\nhost=$1; shift\nexec \"$(dirname \"$0\")/on\" \"$host\" sh -c \"$*\"\n"), 0o755); err != nil {
		return nil, err
	}
	base := tuning{parameters: []string{
		"orte_default_hostfile=" + hostFile, "plm_rsh_agent=" + agent, "plm_rsh_no_tree_spawn=1",
		"pml=ob1", "btl=self,vader,tcp", "btl_tcp_if_include=" + netns.Device, "oob_tcp_if_include=" + netns.Device,
		"btl_vader_backing_directory=" + b.dir, // so that a killed job leaves nothing behind
		// The sites share this machine's cores.
		"hwloc_base_binding_policy=none", "mpi_yield_when_idle=1",
	}}
	return slices.Concat(openMPIAsRoot(), base.env(), t.env()), b.writeOn()
}

// runFlat runs a program as one Open MPI job on a new network, and returns what it prints.
func runFlat(ctx context.Context, l *lab, lay layout, t tuning, program ...string) ([]byte, error) {
	return onBed(l, lay, func(b *bed) ([]byte, error) {
		env, err := b.prepareMPI(t)
		if err != nil {
			return nil, err
		}
		cmd := b.command(ctx, 0, append([]string{mpirun.program}, program...)...)
		cmd.Env = append(cmd.Env, env...)
		return output(cmd)
	})
}

// runLayered is runFlat through farspan, with a launch at each site.
func runLayered(ctx context.Context, l *lab, lay layout, gatewayFlags []string, program ...string) ([]byte, error) {
	return onBed(l, lay, func(b *bed) ([]byte, error) {
		b.env = slices.Concat(openMPIAsRoot(), mpilayer.SharedMachineEnv(b.dir), []string{"OMPI_MCA_btl_vader_backing_directory=" + b.dir}, b.env)
		if err := b.startGateways(ctx, gatewayFlags...); err != nil {
			return nil, err
		}
		return b.runJob(ctx, func(site int) []string {
			words := b.partAt(site, "run")
			if lay.recorded && site == 0 {
				words = append(words, "--record", filepath.Join(b.dir, "record.json"))
			}
			return slices.Concat(words, []string{mpirun.program, "-np", strconv.Itoa(b.ranks[site])}, program)
		})
	})
}
