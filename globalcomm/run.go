package globalcomm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/slowdown"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// Main is [Run] for a main function: if the job fails, the process exits with
// status 1. Main prints the error, unless farspan run is there to do so.
func Main(body func(ctx context.Context, world *Comm) error) {
	err := Run(context.Background(), body)
	if err == nil {
		return
	}
	launched := os.Getenv(wire.SeatVariable) != ""
	if launcherKnows := errors.Is(err, ErrAborted) || errors.Is(err, wire.ErrRefused); !launched || !launcherKnows {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
	}
	os.Exit(1)
}

// Run is [Config.Run] with the default settings.
func Run(ctx context.Context, body func(ctx context.Context, world *Comm) error) error {
	return Config{}.Run(ctx, body)
}

// A Config says how a process takes its place in a job. Unless one of Seat,
// Ranks and Processes is set, they come from the environment.
type Config struct {
	// Seat is what farspan run puts in the environment.
	// With no seat the program runs alone, as one site named "local".
	Seat string
	// Ranks is the number of ranks when running alone; the default is 1.
	Ranks int
	// Processes is how many a launcher such as srun or mpirun has started at this site,
	// each to host one rank, and Index is which this is. With none, it hosts all the seat's.
	Processes, Index int

	// Dial connects to the gateway and to the site's other processes. The default is a [net.Dialer].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Listen awaits those processes. The default is a [net.ListenConfig].
	Listen func(ctx context.Context, network, address string) (net.Listener, error)
}

// Run waits for the job to form, and calls body once for each of this process's
// ranks, each on its own goroutine. It returns nil once every rank at every site
// has returned nil.
//
// A rank's error or panic, a lost gateway or the end of ctx fails the job at all
// sites: blocked calls return an [AbortError], and the context given to body is
// cancelled. Run then returns the first cause, once this process's ranks have returned.
func (cfg Config) Run(ctx context.Context, body func(ctx context.Context, world *Comm) error) error {
	process, err := cfg.join(ctx)
	if err != nil {
		return err
	}
	defer process.close()
	defer context.AfterFunc(ctx, func() { _ = process.Abort(context.Cause(ctx)) })()

	// The ranks' context ends only after the job has failed, so that they all see the same cause.
	rankCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var watcher, ranks sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() {
		select {
		case <-process.Failed():
			cancel(process.Err())
		case <-rankCtx.Done():
		}
	})
	for i := range process.Ranks() {
		ranks.Go(func() { runRank(rankCtx, &process.Ranks()[i], process.slowdowns, body) })
	}
	ranks.Wait()
	return process.Finish()
}

// runRank runs body as one rank, and ends the job unless all goes well.
func runRank(ctx context.Context, rank *core.Rank, slowdowns []wire.Slowdown, body func(ctx context.Context, world *Comm) error) {
	// With a context each, sleeping ranks do not contend for one channel.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if len(slowdowns) > 0 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		rank.Brake = slowdown.New(slowdowns, rank.Process().Failed())
	}
	err := errors.New("its goroutine exited without returning")
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
		}
		if err != nil {
			_ = rank.Process().Abort(fmt.Errorf("rank %d: %w", rank.World().Rank(), err))
		}
	}()
	rank.Meter.Start()
	if err = body(ctx, (*Comm)(rank.World())); err == nil {
		err = rank.Finish()
	}
}
