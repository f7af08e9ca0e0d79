package submit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// A farSite stands in for ssh and an agent, whose part prints a line an hour for five hours.
type farSite struct {
	down    func(age time.Duration) error // why it cannot be reached, if so
	prompts *sync.Mutex                   // held while it asks for a second factor

	mu             sync.Mutex
	born           time.Time
	logins, starts int
	cancelled      bool
}

const farOutput = "1\n2\n3\n4\n5\n"

func (s *farSite) connect() (*connection, error) {
	if !s.prompts.TryLock() {
		panic("two sites prompt at once")
	}
	defer s.prompts.Unlock()
	time.Sleep(10 * time.Second)
	s.logins++
	if err := s.down(time.Since(s.born)); err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	var serving sync.WaitGroup
	gone := make(chan struct{})
	serving.Go(func() { s.serve(far, gone) })
	return &connection{json.NewEncoder(near), json.NewDecoder(near), func() error {
		_ = near.Close()
		close(gone)
		serving.Wait()
		return errors.New("broken pipe")
	}}, nil
}

func (s *farSite) serve(conn net.Conn, gone <-chan struct{}) {
	defer func() { _ = conn.Close() }()
	requests, events := json.NewDecoder(conn), json.NewEncoder(conn)
	var first request
	if requests.Decode(&first) != nil {
		return
	}
	if first.Start != nil {
		s.starts++
	}
	go func() {
		for r, err := first, error(nil); err == nil; err = requests.Decode(&r) {
			s.mu.Lock()
			s.cancelled = s.cancelled || r.Cancel
			s.mu.Unlock()
		}
	}()
	state, sent := Running, int(first.Output[standardOutput])
	for _ = events.Encode(event{Status: &Status{State: state}}); s.down(time.Since(s.born)) == nil; {
		if written := min(int(time.Since(s.born)/(30*time.Minute)), len(farOutput)); written > sent { // half a line at a time
			_ = events.Encode(event{Data: []byte(farOutput[sent:written])})
			sent = written
		}
		s.mu.Lock()
		if sent == len(farOutput) {
			state = Succeeded
		} else if s.cancelled {
			state = Cancelled
		}
		s.mu.Unlock()
		if state.ended() {
			_, _ = events.Encode(event{Status: &Status{State: state}}), events.Encode(event{Done: true})
			return
		}
		select {
		case <-time.After(time.Minute):
		case <-gone:
			return
		}
	}
}

func TestOutagesAndSignals(t *testing.T) {
	job := must(loadText(t, "site = [{name = 'a', ssh = 'a', command = 'x'}, {name = 'b', ssh = 'b', command = 'x'}]"))
	const onset = 100 * time.Minute
	for name, c := range map[string]struct {
		outage  time.Duration // of site a, from onset
		refusal string
		signal  os.Signal
		at      time.Duration

		states, err string
		mostLogins  int
	}{
		"a long blip":           {outage: 40 * time.Minute, states: "succeeded succeeded", mostLogins: 18},
		"lost for good":         {outage: 99 * time.Hour, states: "running succeeded", err: "a: running; no route\n  to follow it", mostLogins: 1 + reconnectTries},
		"login refused":         {outage: 99 * time.Hour, refusal: "Permission denied", states: "running succeeded", err: "a: running; Permission denied", mostLogins: 2},
		"Ctrl-C in a blip":      {outage: 10 * time.Minute, signal: os.Interrupt, at: onset + 10*time.Minute, states: "cancelled cancelled", err: "interrupted", mostLogins: 12},
		"Ctrl-C in an outage":   {outage: 99 * time.Hour, signal: os.Interrupt, at: onset + 2*time.Minute, states: "running cancelled", err: "to cancel it", mostLogins: 10},
		"Ctrl-C at a prompt":    {signal: os.Interrupt, at: 15 * time.Second, states: "not started not started", err: "interrupted", mostLogins: 1},
		"hang-up at a prompt":   {signal: syscall.SIGHUP, at: 15 * time.Second, states: "not started not started", err: "the terminal has gone", mostLogins: 1},
		"hang-up after an hour": {signal: syscall.SIGHUP, at: time.Hour, states: "running running", err: "to follow it", mostLogins: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				prompts := new(sync.Mutex)
				far := map[string]*farSite{
					"a": {born: time.Now(), prompts: prompts, down: func(age time.Duration) error {
						if age < onset || age >= onset+c.outage {
							return nil
						}
						return errors.New(cmp.Or(c.refusal, "no route"))
					}},
					"b": {born: time.Now(), prompts: prompts, down: func(time.Duration) error { return nil }},
				}
				signals := make(chan os.Signal, 1)
				if c.signal != nil {
					time.AfterFunc(c.at, func() { signals <- c.signal })
				}
				var stdout, stderr strings.Builder
				result, err := (&Submission{
					Job: job, ID: job.NewID(), Stdout: &stdout, Stderr: &stderr, Signals: signals,
					connect: func(_ context.Context, p Part, _ *lineWriter) (*connection, error) { return far[p.Site].connect() },
				}).Run(t.Context())

				if states := fmt.Sprint(result.Parts[0].State, " ", result.Parts[1].State); states != c.states {
					t.Errorf("the parts are %s, want %s", states, c.states)
				}
				if (err == nil) != (c.err == "") || !strings.Contains(result.Error, c.err) {
					t.Errorf("got the error %v, want %q", err, c.err)
				}
				if a := far["a"]; a.starts > 1 || a.logins > c.mostLogins {
					t.Errorf("site a saw %d starts and %d logins", a.starts, a.logins)
				}
				var ofA string
				for line := range strings.Lines(stdout.String()) {
					if text, found := strings.CutPrefix(line, "[a] "); found {
						ofA += text
					}
				}
				if !strings.HasPrefix(farOutput, ofA) || err == nil && ofA != farOutput {
					t.Errorf("site a printed %q", ofA)
				}
			})
		})
	}
}
