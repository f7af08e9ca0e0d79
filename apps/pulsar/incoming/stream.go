// Package incoming opens a recording that is still being made: one that comes down
// a pipe, or a file that grows. A pipe is spooled, so to the readers both are growing files.
package incoming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const headerPoll = 10 * time.Millisecond

// A Source is where a stream's bytes are: a Pipe or files to Follow.
type Source interface {
	io.Closer
	files() []input.File

	// check returns nil while more may come, io.EOF once all has, or why the source broke off.
	check() error
	// counted says how many samples the files were found to hold, since the last check.
	counted(samples int64)
	// need says which samples will not be read again, and whether those counted are too few.
	need(from int64, starved bool)
}

// A Stream is a recording that grows. Poll and Need are for one goroutine.
type Stream struct {
	*input.Input
	source  Source
	stop    <-chan struct{}
	samples int64
}

// Open waits for the header, and takes over source even if it fails. Closing stop ends the stream with what has come.
func Open(ctx context.Context, source Source, given recording.Given, stop <-chan struct{}) (*Stream, error) {
	s := &Stream{source: source, stop: stop}
	given.Growing = true
	for {
		end := s.end()
		var err error
		switch s.Input, err = input.Read(source.files(), given); {
		case err == nil:
			return s, nil
		case !errors.Is(err, recording.ErrTooShort):
		case errors.Is(end, io.EOF):
			err = fmt.Errorf("the stream ended before its header did: %w", err)
		default:
			err = cmp.Or(end, context.Cause(ctx))
		}
		if err != nil {
			return nil, errors.Join(err, source.Close())
		}
		source.need(0, true)
		time.Sleep(headerPoll)
	}
}

func (s *Stream) end() error {
	err := s.source.check()
	select {
	case <-s.stop:
		return cmp.Or(err, io.EOF)
	default:
		return err
	}
}

// Poll returns the samples by now. The error is io.EOF if they are all, or why the stream broke off.
func (s *Stream) Poll() (samples int64, err error) {
	end := s.end() // first, so that nothing can arrive unseen before it
	if samples, err = s.Grow(); err != nil && (end == nil || errors.Is(end, io.EOF)) {
		end = err
	}
	s.samples = max(s.samples, samples)
	s.source.counted(s.samples)
	return s.samples, end
}

// Need says that the samples before from will not be read again, and that those before to are wanted whatever the backlog.
func (s *Stream) Need(from, to int64) { s.source.need(from, s.samples < to) }

// Close closes the source.
func (s *Stream) Close() error { return errors.Join(s.Input.Close(), s.source.Close()) }
