package submit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// An Action is what a [Submission] does with its job.
type Action int

// The first two start the parts. The others are for parts that were started before.
const (
	Follow Action = iota // until they end
	Detach               // leave them
	Attach               // follow them, from the start of their output
	Cancel
)

var (
	errInterrupted = errors.New("interrupted")
	errAsked       = errors.New("cancelled as asked")
	validID        = regexp.MustCompile(`^[\pL\pM\pN._-]+-\d{8}-\d{6}-[a-z2-7]{4}$`)
)

// NewID returns a name for a submission of j that sorts by time.
func (j *Job) NewID() string {
	return j.Name + time.Now().Format("-20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// A Submission is one run of a job, as seen from the user's terminal.
type Submission struct {
	Job            *Job
	ID             string
	Action         Action
	RecordPath     string    // where the user wants the record, for the advice on how to attach
	Stdout, Stderr io.Writer // for the parts' own; all else goes to Stderr
	// Signals cancel the parts, and a second one leaves without waiting for that.
	// SIGHUP only leaves, once every part has started.
	Signals <-chan os.Signal

	connect   func(context.Context, Part, *lineWriter) (*connection, error)
	terminal  terminal
	prompting chan struct{}
	followers []*follower
	underWay  atomic.Bool // every part has started

	wanted, staying context.Context // end when the parts are to be cancelled, and when the user leaves
	cancel, leave   context.CancelCauseFunc
}

// Run returns once every part has ended or been left. The error is nil if the action succeeded.
func (s *Submission) Run(ctx context.Context) (Result, error) {
	s.staying, s.leave = context.WithCancelCause(ctx)
	s.wanted, s.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	s.prompting, s.terminal.broken = make(chan struct{}, 1), s.hangUp
	if s.connect == nil {
		s.connect = connect
	}
	for _, p := range s.Job.Parts {
		s.followers = append(s.followers, s.newFollower(p))
	}
	var obeying sync.WaitGroup
	obeying.Go(s.obeySignals)
	var err error
	if s.Action == Follow || s.Action == Detach {
		err = s.start()
	} else {
		err = s.resume()
	}
	s.leave(nil)
	obeying.Wait()
	return s.conclude(err)
}

func (s *Submission) obeySignals() {
	for interrupted := false; ; {
		select {
		case signal := <-s.Signals:
			switch {
			case signal == syscall.SIGHUP:
				s.hangUp(errors.New("the terminal has gone"))
			case interrupted || s.Action == Cancel:
				s.leave(errInterrupted)
			default:
				interrupted = true
				s.cancel(errInterrupted)
				go s.terminal.printf(s.Stderr, "cancelling every part; Ctrl-C again leaves without waiting") // the terminal may be stuck
			}
		case <-s.staying.Done():
			return
		}
	}
}

// hangUp leaves a job that can finish alone, since its places in the queues may have taken hours.
func (s *Submission) hangUp(cause error) {
	if !s.underWay.Load() {
		s.cancel(cause)
	} else if s.wanted.Err() == nil {
		s.leave(cause)
	}
}

// start starts nothing until every site has been reached.
func (s *Submission) start() error {
	for _, f := range s.followers {
		f.status.State = NotStarted
	}
	if missing := s.Job.Sites.Missing(); len(missing) > 0 {
		return fmt.Errorf("%s is not ready for a job: %s", s.Job.Sites.Path, strings.Join(missing, "; "))
	}
	defer s.closeUnused()
	for _, f := range s.followers {
		if err := f.connect(s.wanted); err != nil {
			return cmp.Or(context.Cause(s.wanted), fmt.Errorf("site %q: %w", f.Site, err))
		}
	}
	// Batch jobs go first, since Slurm may refuse one.
	order := slices.Concat(
		slices.DeleteFunc(slices.Clone(s.followers), func(f *follower) bool { return !f.Slurm }),
		slices.DeleteFunc(slices.Clone(s.followers), func(f *follower) bool { return f.Slurm }))
	token := wire.NewSecret()
	var following sync.WaitGroup
	defer following.Wait()
	for _, f := range order {
		if s.wanted.Err() != nil || s.staying.Err() != nil {
			return nil
		}
		f.status.State, f.request.Start = Unknown, &delivery{
			role:  role{ID: s.ID, Site: f.Site, With: s.Job.Sites.Names(), Records: s.Job.recordsAt(f.Part)},
			Slurm: f.Slurm, Script: s.Job.Script(f.Part, s.ID), Command: f.Command, Sites: s.Job.sitesText, Token: token,
		}
		following.Go(f.run)
		select {
		case <-f.started:
		case <-f.done:
			if f.trouble != nil {
				s.cancel(fmt.Errorf("site %q was lost as its part started: %w", f.Site, f.trouble))
			}
		}
	}
	if s.underWay.Store(true); s.wanted.Err() == nil {
		s.terminal.printf(s.Stderr, "submitted %s, which goes on without this terminal\n%s", s.ID, s.advice())
		if s.Action == Detach {
			s.leave(nil)
		}
	}
	return nil
}

// resume carries on without a site that cannot be reached, so that the others can still be cancelled.
func (s *Submission) resume() error {
	if !validID.MatchString(s.ID) {
		return fmt.Errorf("%q is not the id of a submission, such as %s", s.ID, s.Job.NewID())
	}
	s.underWay.Store(true)
	if s.Action == Cancel {
		s.cancel(errAsked)
	}
	var following sync.WaitGroup
	for _, f := range s.followers {
		if f.trouble = f.connect(s.staying); f.trouble == nil {
			following.Go(f.run)
		}
	}
	following.Wait()
	return nil
}

func (s *Submission) closeUnused() {
	for _, f := range s.followers {
		if f.conn != nil {
			_ = f.conn.close()
		}
	}
}

func (s *Submission) lineWriter(p Part, to io.Writer) *lineWriter {
	return &lineWriter{terminal: &s.terminal, to: to, prefix: "[" + p.Site + "] "}
}

func (s *Submission) advice() string {
	var record string
	if s.RecordPath != "" {
		record = "--record " + Quote(s.RecordPath) + " "
	}
	return fmt.Sprintf("  to follow it: farspan submit %s--attach %s %s\n  to cancel it: farspan submit --cancel %[2]s %s", record, Quote(s.ID), Quote(s.Job.Path))
}
