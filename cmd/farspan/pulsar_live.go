package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/incoming"
	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/sites"
)

const standardInput = "-"

// liveInput is the flags for a recording that is still being made.
type liveInput struct {
	follow  bool
	idle    time.Duration
	backlog sites.Size
	place   *placement
}

func addLiveFlags(cmd *cobra.Command, place *placement) *liveInput {
	l, flags := &liveInput{backlog: 500e6, place: place}, cmd.Flags()
	flags.BoolVar(&l.follow, "follow", false, "search FILE as it grows")
	flags.DurationVar(&l.idle, "idle", 10*time.Second, "with --follow, end when FILE has not grown for this `time`")
	flags.Var(&l.backlog, "backlog", "the `size` of a pipe's data to keep in $TMPDIR before its writer is made to wait")
	return l
}

// isPipe reports whether path can be read only once, and in order.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == standardInput || err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

func (l *liveInput) check(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) > 1 && slices.ContainsFunc(paths, isPipe):
		return errors.New("a pipe is searched alone, without other files")
	case cmd.Flags().Changed("idle") && !l.follow:
		return errors.New("--idle needs --follow")
	case l.idle <= 0:
		return errors.New("--idle must be more than 0")
	}
	return nil
}

// A liveStream is a stream that the first Ctrl-C ends. A second ends the process.
type liveStream struct {
	*incoming.Stream
	release func()
}

func (s *liveStream) Close() error {
	s.release()
	return s.Stream.Close()
}

// open returns the recording at paths. If that is still being made, it makes the request live.
func (l *liveInput) open(ctx context.Context, cmd *cobra.Command, paths []string, given recording.Given, request *pulsar.Request) (*input.Input, io.Closer, error) {
	if err := l.check(cmd, paths); err != nil {
		return nil, nil, err
	}
	if !l.follow && !isPipe(paths[0]) {
		in, err := openInput(cmd, paths, given)
		return in, in, err
	}
	s, err := l.openStream(ctx, cmd, paths, given)
	if err != nil {
		return nil, nil, err
	}
	log := &liveLog{out: cmd.ErrOrStderr()}
	request.Live = &pulsar.Live{Stream: s, Status: log.status, Found: log.found}
	return s.Input, s, nil
}

func (l *liveInput) openStream(ctx context.Context, cmd *cobra.Command, paths []string, given recording.Given) (*liveStream, error) {
	source, err := l.source(cmd, paths)
	if err != nil {
		return nil, err
	}
	signals := launch.Notify(syscall.SIGINT, syscall.SIGTERM)
	l.place.windsDown.Store(true)
	stopped, stop := context.WithCancel(ctx)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			fmt.Fprintln(cmd.ErrOrStderr(), "Finishing with what has come; interrupt again to give that up.")
			stop()
		case <-stopped.Done():
		}
	}()
	s, err := incoming.Open(ctx, source, given, stopped.Done())
	if err != nil {
		stop()
		return nil, err
	}
	printInputWarnings(cmd, s.Warnings)
	return &liveStream{s, stop}, nil
}

func (l *liveInput) source(cmd *cobra.Command, paths []string) (incoming.Source, error) {
	switch path := paths[0]; {
	case path == standardInput:
		return incoming.Pipe(recordingName(path), func() (io.ReadCloser, error) { return io.NopCloser(cmd.InOrStdin()), nil }, int64(l.backlog))
	case isPipe(path):
		return incoming.Pipe(path, func() (io.ReadCloser, error) { return os.Open(path) }, int64(l.backlog))
	}
	return incoming.Follow(paths, l.idle)
}

// recordingName returns what reports and output files call the recording at path.
func recordingName(path string) string {
	if path == standardInput {
		return "stdin"
	}
	return path
}

// A liveLog prints a live search's findings as they appear, and its pace every few seconds.
type liveLog struct {
	out  io.Writer
	next float64 // the elapsed time at which the pace is due
}

func (l *liveLog) status(p pulsar.Pace) {
	const every = 5 // seconds
	if p.Elapsed >= l.next && p.Capacity > 0 {
		l.next = p.Elapsed + every - 0.5 // it comes about every second
		fmt.Fprintf(l.out, "live: %.1f s received, %.3g s searched a second, backlog %.2f s; %s\n", p.Received, p.Rate, p.Backlog, paceVerdict(p))
	}
}

func (l *liveLog) found(f pulsar.Finding) {
	if p := f.Pulse; p != nil {
		fmt.Fprintf(l.out, "pulse at %.4f s: DM %g, S/N %.1f, %.3g ms wide\n", p.Time, p.DM, p.SNR, p.Width*1e3)
	} else {
		c := f.Candidate
		fmt.Fprintf(l.out, "candidate after %.1f s: DM %g, period %.6f ms, S/N %.1f\n", f.After, c.DM, c.Period*1e3, c.SNR)
	}
}

func paceVerdict(p pulsar.Pace) string {
	if p.KeepsUp {
		return fmt.Sprintf("the search keeps up with the telescope, and could go %.3g times as fast", p.Capacity)
	}
	return fmt.Sprintf("the search falls behind the telescope, and would have to be %.3g times as fast", 1/p.Capacity)
}

// printPace ends the report of a live search.
func printPace(w io.Writer, p *pulsar.Pace) {
	if p != nil {
		fmt.Fprintf(w, "Live: %.4g s of data in %.1f s, with a backlog of %.2f s at most; %s.\n\n", p.Received, p.Elapsed, p.PeakBacklog, paceVerdict(*p))
	}
}
