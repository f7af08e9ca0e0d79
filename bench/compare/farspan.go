//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
)

const gatewayPort = 7447

// What "farspan bench" prints, and the peers' programs too.
type (
	opsResult struct {
		Milliseconds map[string]float64 `json:"ms"`
	}
	streamResult struct {
		Mbit float64 `json:"mbit_per_s"`
	}
	latencyResult struct {
		Median   float64 `json:"median_ms"`
		P99      float64 `json:"p99_ms"`
		LoadMbit float64 `json:"load_mbit_per_s"`
	}
	rateResult struct {
		MessagesPerSecond float64 `json:"messages_per_s"`
		FramingBytes      float64 `json:"framing_bytes"`
	}
)

func (b *bed) siteFile() string { return filepath.Join(b.dir, "sites.toml") }

// farspanAt returns the words of a farspan command for one site.
func (b *bed) farspanAt(site int, args ...string) []string {
	return slices.Concat([]string{b.lab.farspan}, args, []string{"--sites", b.siteFile(), "--site", siteName(site)})
}

// enrol makes each site's key, and the site file.
func (b *bed) enrol(ctx context.Context) error {
	for site, ranks := range b.ranks {
		words := b.farspanAt(site, "init", "--ranks", strconv.Itoa(ranks))
		if !b.forwarded {
			words = append(words, "--address", b.address(site, gatewayPort))
		} else if site == 0 {
			words = append(words, "--via", b.address(site, forwarderPort))
		}
		if _, err := output(b.command(ctx, site, words...)); err != nil {
			return err
		}
	}
	if !b.declared {
		return nil
	}
	text, err := os.ReadFile(b.siteFile())
	if err != nil {
		return err
	}
	return os.WriteFile(b.siteFile(), append(text, b.linkTables()...), 0o644)
}

// startGateways enrols the sites and starts a gateway at each.
func (b *bed) startGateways(ctx context.Context, flags ...string) error {
	if err := b.enrol(ctx); err != nil {
		return err
	}
	for site := range b.ranks {
		gateway, err := b.serve(ctx, site, "gateway up", append(b.farspanAt(site, "gateway"), flags...)...)
		if err == nil && b.udpBuffer > 0 {
			err = limitUDPBuffers(gateway.cmd.Process.Pid, b.udpBuffer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// partAt returns the words of a command that runs one site's part of a job.
func (b *bed) partAt(site int, args ...string) []string {
	return append(b.farspanAt(site, args...), "--job", "compare", "--wait", "1m")
}

// runJob runs a command at every site, and returns what the first prints.
func (b *bed) runJob(ctx context.Context, words func(site int) []string) ([]byte, error) {
	printed := make([][]byte, len(b.ranks))
	parts, ctx := errgroup.WithContext(ctx)
	for site := range b.ranks {
		parts.Go(func() (err error) {
			printed[site], err = output(b.command(ctx, site, words(site)...))
			return err
		})
	}
	err := parts.Wait()
	if err != nil {
		for _, d := range b.daemons {
			err = errors.Join(err, errors.New(d.log()))
		}
	}
	return printed[0], err
}

// runBench runs "farspan bench" at every site, and returns the result.
func runBench[T any](ctx context.Context, b *bed, args ...string) (T, error) {
	args = slices.Concat([]string{"bench"}, args, []string{"--json"})
	return decode[T](b.runJob(ctx, func(site int) []string { return b.partAt(site, args...) }))
}

// measureFarspan runs one benchmark through new gateways on a new network.
func measureFarspan[T any](ctx context.Context, l *lab, lay layout, gatewayFlags []string, args ...string) (T, error) {
	return onBed(l, lay, func(b *bed) (result T, err error) {
		if err := b.startGateways(ctx, gatewayFlags...); err != nil {
			return result, err
		}
		return runBench[T](ctx, b, args...)
	})
}
