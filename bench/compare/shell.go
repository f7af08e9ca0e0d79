//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/internal/netns"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

const shellUsage = `compare shell [flags] COMMAND...

Builds a layout and runs COMMAND at its first site. There:

  on N COMMAND...   runs a command at site N (from 0), whose address is 198.18.0.N+1
  farspan           is on the PATH, and $SITES is a site file of site0, site1 and so on
  mpirun PROGRAM    starts one Open MPI job over all the sites

No gateway is running yet. Whatever COMMAND leaves running is killed. For example:

  compare shell -loss 0.001 sh -c '
    on 1 farspan bench stream --sites $SITES --site site1 &
    on 0 farspan bench stream --sites $SITES --site site0'`

func shell(ctx context.Context, args []string) error {
	var l lab
	shape, rate := emulate.Shape{}, sites.Rate(200*bytesPerMbit)
	flags := newFlags(shellUsage)
	count := flags.Int("sites", 2, "the `number` of sites")
	ranks := flags.Int("ranks", 1, "the `number` of ranks at each site")
	file := flags.String("like", "", "take the sites and links from this site `file`, and not from flags")
	roundTrip := flags.Duration("rtt", 40*time.Millisecond, "the round trip of each link")
	flags.Var(&rate, "rate", "the `rate` of each link in each direction; 0 is unlimited")
	flags.DurationVar(&shape.Queue, "queue", 20*time.Millisecond, "the longest that a packet waits before it is dropped")
	flags.Float64Var(&shape.Loss, "loss", 0, "the `chance` that a packet is lost")
	flags.Float64Var(&shape.Reorder, "reorder", 0, "the `chance` that a packet is held back")
	flags.StringVar(&l.farspan, "farspan", "", "use the binary at this `path` (default: build ./cmd/farspan)")
	_ = flags.Parse(args) // exits on error
	switch {
	case flags.NArg() == 0:
		return errors.New("shell needs a command: see shell -help")
	case *count < 1 || *count > netns.MaxHosts || *ranks < 1:
		return fmt.Errorf("a layout has 1 to %d sites, of at least one rank", netns.MaxHosts)
	case *roundTrip < 0 || shape.Queue <= 0:
		return errors.New("-rtt cannot be negative, and -queue must be positive")
	case min(shape.Loss, shape.Reorder) < 0 || max(shape.Loss, shape.Reorder) > 1:
		return errors.New("-loss and -reorder are chances from 0 to 1, such as 0.01 for 1%")
	}
	shape.Delay, shape.BytesPerSecond = *roundTrip/2, float64(rate)
	lay := uniform(shape, slices.Repeat([]int{*ranks}, *count)...)
	if *file != "" {
		var err error
		if lay, err = loadLayout(*file, *ranks); err != nil {
			return err
		}
	}
	defer l.close()
	if err := l.open(ctx, nil); err != nil {
		return err
	}
	_, err := onBed(&l, lay, func(b *bed) (struct{}, error) { return struct{}{}, b.runAnything(ctx, flags.Args()) })
	return err
}

func (b *bed) runAnything(ctx context.Context, command []string) error {
	env, err := b.prepareMPI(tuning{})
	if err != nil {
		return err
	}
	if err := errors.Join(b.enrol(ctx), os.Symlink(b.lab.farspan, filepath.Join(b.dir, "farspan"))); err != nil {
		return err
	}
	cmd := b.command(ctx, 0, command...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"SITES=" + b.siteFile(), "PATH=" + b.dir + ":" + os.Getenv("PATH")})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = cmd.Run()
	for from := range b.ranks {
		for to := range b.ranks {
			if t := b.network.Traffic(from, to); t != (netns.Traffic{}) {
				log.Printf("site %d to %d: %v of TCP, %v of UDP, %d packets dropped", from, to, sites.Size(t.TCPBytes), sites.Size(t.UDPBytes), t.Dropped)
			}
		}
	}
	return err
}
