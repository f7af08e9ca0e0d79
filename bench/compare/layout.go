//go:build linux

package main

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/internal/netns"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

const bytesPerMbit = 1e6 / 8

// A layout is a set of sites and the links between them.
type layout struct {
	recorded bool // an MPI job leaves a record

	ranks []int // by site
	shape func(from, to int) emulate.Shape

	loopback  bool     // all sites share one host, and shape is not used
	forwarded bool     // no site has an address, and the first is met at a forwarder on its host
	declared  bool     // the site file tells farspan the links' figures
	env       []string // for every command
	// udpBuffer, unless 0, is the size of the gateways' socket buffers, as the kernel counts it.
	udpBuffer int
}

// link returns one direction of a link with a round trip in milliseconds and a rate in Mbit/s.
func link(roundTrip, mbit, loss float64) emulate.Shape {
	return emulate.Shape{Delay: time.Duration(roundTrip * float64(time.Millisecond) / 2), BytesPerSecond: mbit * bytesPerMbit, Loss: loss}
}

func describe(s emulate.Shape) string {
	text := fmt.Sprintf("%d ms, %g Mbit/s", (2 * s.Delay).Milliseconds(), s.BytesPerSecond/bytesPerMbit)
	if s.Loss > 0 {
		text += fmt.Sprintf(", %.3g%% loss", 100*s.Loss)
	}
	if s.Reorder > 0 {
		text += fmt.Sprintf(", %.3g%% reordered", 100*s.Reorder)
	}
	return text
}

// uniform returns sites whose links are all alike.
func uniform(s emulate.Shape, ranks ...int) layout {
	return layout{ranks: ranks, shape: func(int, int) emulate.Shape { return s }}
}

// loadLayout returns the sites and links of a site file, with the same ranks at each.
func loadLayout(path string, ranks int) (layout, error) {
	file, err := sites.Load(path)
	if err != nil {
		return layout{}, err
	}
	lay := layout{declared: true, shape: func(from, to int) emulate.Shape {
		l, _ := file.Link(file.Sites[from].Name, file.Sites[to].Name) // one that is not given is perfect
		return emulate.Shape{Delay: l.Latency, BytesPerSecond: float64(l.Bandwidth), Loss: l.Loss}
	}}
	for range file.Sites {
		lay.ranks = append(lay.ranks, ranks)
	}
	return lay, nil
}

func siteName(site int) string { return fmt.Sprint("site", site) }

// linkTables returns the [[link]] tables of the layout's site file.
func (lay layout) linkTables() string {
	var b strings.Builder
	for to := range lay.ranks {
		for from := range to {
			s := lay.shape(from, to)
			fmt.Fprintf(&b, "\n[[link]]\nbetween = [%q, %q]\n", siteName(from), siteName(to))
			if s.Delay > 0 {
				fmt.Fprintf(&b, "latency = %q\n", s.Delay)
			}
			if s.BytesPerSecond > 0 {
				fmt.Fprintf(&b, "bandwidth = %q\n", sites.Rate(s.BytesPerSecond))
			}
			if s.Loss > 0 {
				fmt.Fprintf(&b, "loss = %f\n", s.Loss)
			}
		}
	}
	return b.String()
}

// A bed is a layout that has been built, for one measurement.
type bed struct {
	layout
	lab     *lab
	network *netns.Network
	dir     string
	daemons []*daemon
}

// onBed builds a layout, calls measure, and removes everything again.
func onBed[T any](l *lab, lay layout, measure func(*bed) (T, error)) (result T, err error) {
	b := &bed{layout: lay, lab: l}
	if b.dir, err = os.MkdirTemp(l.dir, ""); err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	hosts := len(lay.ranks)
	if lay.loopback {
		hosts = 1
	}
	if b.network, err = netns.New(hosts, lay.shape); err != nil {
		return result, err
	}
	defer b.network.Close()
	defer func() {
		for _, d := range b.daemons {
			d.stop()
		}
	}()
	return measure(b)
}

func (b *bed) host(site int) *netns.Host { return b.network.Hosts[site%len(b.network.Hosts)] }

// address returns where a site listens, on a port that is firstPort at the first site.
func (b *bed) address(site, firstPort int) string {
	ip := b.host(site).Address
	if b.loopback {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(ip, uint16(firstPort+site)).String()
}

func (b *bed) home(site int) string { return filepath.Join(b.dir, siteName(site)) }

// command prepares a command to run at a site.
func (b *bed) command(ctx context.Context, site int, words ...string) *exec.Cmd {
	cmd := b.host(site).Command(ctx, words...)
	cmd.Env = append(append(os.Environ(), b.env...), "FARSPAN_HOME="+b.home(site), "TMPDIR="+b.dir)
	return cmd
}

// serve starts a command that runs for as long as the bed, and waits for its greeting.
func (b *bed) serve(ctx context.Context, site int, greeting string, words ...string) (*daemon, error) {
	d, err := startDaemon(b.command(ctx, site, words...), greeting)
	if err == nil {
		b.daemons = append(b.daemons, d)
	}
	return d, err
}

// writeOn writes the script "on SITE COMMAND...", in which a site is a number or an address.
func (b *bed) writeOn() error {
	var arms strings.Builder
	for site := range b.ranks {
		host := b.host(site)
		fmt.Fprintf(&arms, "%d|%s) FARSPAN_HOME=$(dirname \"$0\")/%s exec %s \"$@\" ;;\n", site, host.Address, siteName(site), strings.Join(host.Enter(), " "))
	}
	script := "#!/bin/sh\nsite=$1; shift\ncase $site in\n" + arms.String() + "esac\necho \"on: there is no site $site\" >&2\nexit 2\n"
	return os.WriteFile(filepath.Join(b.dir, "on"), []byte(script), 0o755)
}
