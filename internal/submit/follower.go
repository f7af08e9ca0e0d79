package submit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// A connection that drops is tried again for about an hour, or briefly if only to cancel its part.
const (
	reconnectTries = 20
	cancelTries    = 3
	// steadyTime is how long a connection must last for the count to begin again.
	steadyTime = time.Minute
)

var reconnectPace = backoff{least: time.Second, most: 5 * time.Minute}

// A follower is the terminal's end of one part. Until done is closed, only run touches its fields.
type follower struct {
	Part
	s       *Submission
	conn    *connection
	request request
	output  [2]*lineWriter

	status  Status
	record  []byte
	trouble error // why the part could not be followed to its end

	started, done chan struct{} // started is closed at the first status
}

func (s *Submission) newFollower(p Part) *follower {
	f := &follower{
		Part: p, s: s, request: request{Folder: folderName(s.ID, p.Site)},
		output: [2]*lineWriter{s.lineWriter(p, s.Stdout), s.lineWriter(p, s.Stderr)},
		status: Status{State: Unknown}, started: make(chan struct{}), done: make(chan struct{}),
	}
	if s.Action == Follow || s.Action == Attach {
		f.request.Output, f.request.Record = new(offsets), s.Job.Recorded
	}
	return f
}

func (f *follower) say(format string, args ...any) {
	f.s.terminal.printf(f.s.Stderr, "%s: %s", f.Site, fmt.Sprintf(format, args...))
}

// connect waits its turn, so that two sites never prompt at once.
func (f *follower) connect(ctx context.Context) (err error) {
	select {
	case f.s.prompting <- struct{}{}:
		defer func() { <-f.s.prompting }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if f.SSH != "" {
		f.say("connecting to %s", f.SSH)
	}
	f.conn, err = f.s.connect(ctx, f.Part, f.s.lineWriter(f.Part, f.s.Stderr))
	return err
}

// run follows the part until it has ended, its site is out of reach, or the user leaves.
func (f *follower) run() {
	defer close(f.done)
	defer f.output[standardError].flush()
	defer f.output[standardOutput].flush()
	retries, isNew := retrier{pace: reconnectPace}, f.request.Start != nil
	for f.trouble == nil {
		since := time.Now()
		last, err := f.converse()
		f.request.Start = nil
		switch {
		case last.Done:
			f.output[standardOutput].flush()
			f.output[standardError].flush()
			f.say("%s", describe(f.status))
			return
		case last.Error != "" && isNew && f.status.State == Unknown:
			f.setStatus(Status{State: Failed, Detail: strings.TrimPrefix(last.Error, fmt.Sprintf("site %q: ", f.Site))})
			return
		case last.Error != "":
			f.trouble = errors.New(last.Error)
		case f.s.staying.Err() != nil:
			return
		default:
			f.say("lost the connection, which does not affect the part")
			if time.Since(since) > steadyTime {
				retries = retrier{pace: reconnectPace}
			}
			f.trouble = f.reconnect(&retries, err)
		}
	}
	if f.s.staying.Err() == nil {
		f.say("cannot follow the part: %v", f.trouble)
	}
}

// converse uses up a connection. It returns the agent's last word, or else why there was none.
func (f *follower) converse() (last event, err error) {
	conn := f.conn
	f.conn = nil
	closed := sync.OnceValue(conn.close)
	defer func() { err = closed() }()
	defer context.AfterFunc(f.s.staying, func() { _ = closed() })()

	f.request.Cancel = f.s.wanted.Err() != nil
	_ = conn.requests.Encode(f.request) // if this fails, so does reading
	defer context.AfterFunc(f.s.wanted, func() { _ = conn.requests.Encode(request{Cancel: true}) })()
	for {
		var e event
		switch {
		case conn.events.Decode(&e) != nil:
			return event{}, nil
		case e.Done || e.Error != "":
			return e, nil
		case e.Note != "":
			f.say("%s", e.Note)
		case e.Record != nil:
			f.record = e.Record
		case e.Status != nil:
			f.setStatus(*e.Status)
		case f.request.Output != nil && (e.Stream == standardOutput || e.Stream == standardError):
			_, _ = f.output[e.Stream].Write(e.Data)
			f.request.Output[e.Stream] += int64(len(e.Data))
		}
	}
}

func (f *follower) setStatus(status Status) {
	if !status.State.ended() && status != f.status { // an ending is told after the output
		f.say("%s", describe(status))
	}
	if f.status = status; status.State == Failed || status.State == Cancelled {
		f.s.cancel(&partError{f})
	}
	select {
	case <-f.started:
	default:
		close(f.started)
	}
}

// A retrier counts the tries at connecting since a connection was last steady.
type retrier struct {
	pace            backoff
	tries, toCancel int
}

// reconnect returns the latest error if it gives up. It does so at once when
// the login is refused, since centres lock an account that keeps trying.
func (f *follower) reconnect(r *retrier, err error) error {
	for ; r.tries < reconnectTries && r.toCancel < cancelTries; r.tries++ {
		pause, wake := r.pace.next(), f.s.wanted.Done()
		if f.s.wanted.Err() != nil {
			pause, wake = time.Duration(r.toCancel)*time.Second, nil
			r.toCancel++
		}
		select {
		case <-time.After(pause):
		case <-wake:
		case <-f.s.staying.Done():
			return err
		}
		if err = f.connect(f.s.staying); err == nil {
			r.tries++
			return nil
		}
		if strings.Contains(err.Error(), "Permission denied") {
			break
		}
	}
	return err
}

func describe(s Status) string {
	text := string(s.State)
	switch {
	case s.State == Failed && s.Detail != "":
		return text + ": " + s.Detail
	case s.State == Failed && s.ExitStatus != nil:
		return fmt.Sprintf("%s with status %d", text, *s.ExitStatus)
	case s.SlurmJob != "" && !s.State.ended():
		text += " as Slurm job " + s.SlurmJob
	}
	if s.Detail != "" {
		text += " (" + s.Detail + ")"
	}
	return text
}
