package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

const (
	// firstFrameTimeout is how long a client may take to say what it wants.
	firstFrameTimeout = 30 * time.Second
	// hangUpGrace is how long a client may stay after its job has ended. Were we
	// to hang up first, on frames unread, the client could lose the job's outcome.
	hangUpGrace = 2 * time.Second
	// causeGrace is how long a launcher has to say why a process died. It learns
	// the exit status a moment after we see the connection close.
	causeGrace = 500 * time.Millisecond
)

// serveClient serves a launcher or a process until it hangs up or its job is over.
func (g *gateway) serveClient(ctx context.Context, socket net.Conn, admitted func()) {
	var user User
	var j *job
	conn, _, err := wire.Admit(ctx, socket, func(number uint64) (secret string) {
		secret, user, j = g.identify(number)
		return secret
	})
	if err != nil {
		g.refusals.Do(func() { g.log.Warn("refused a client", "error", err) })
		return
	}
	admitted()
	leave, err := g.enter(user, conn, j)
	if err != nil {
		g.refuse(conn, err, "user", user.Name)
		conn.Close()
		return
	}
	defer leave()
	defer conn.Close()

	var first wire.Frame
	patience, cancel := context.WithTimeout(ctx, firstFrameTimeout)
	stop := context.AfterFunc(patience, conn.Close)
	err = conn.Next(&first)
	stop()
	cancel()
	switch {
	case j != nil:
		g.serveProcess(conn, j, &first, err)
	case errors.Is(err, io.EOF): // it only looked whether we are here
	case err == nil && first.Kind == wire.KindStatus:
		wire.SendControl(conn, wire.KindStatus, g.status(user))
	default:
		g.serveLauncher(conn, user, &first, err)
	}
}

// refuse tells a client that has proved its secret why it is not served, and logs that with attrs.
func (g *gateway) refuse(conn *wire.Conn, err error, attrs ...any) {
	g.log.Warn("refused a request", append(attrs, "error", err)...)
	wire.SendControl(conn, wire.KindAbort, wire.Abort{Site: g.cfg.Site, Cause: err.Error()})
}

// expect decodes a client's first frame, given the error from reading it.
func expect[T wire.Control](kind wire.Kind, f *wire.Frame, err error) (T, error) {
	if err == nil && f.Kind != kind {
		err = outOfTurn(f)
	}
	if err != nil {
		var none T
		return none, err
	}
	return wire.Decode[T](f)
}

func outOfTurn(f *wire.Frame) error {
	return fmt.Errorf("%w: unexpected %v", wire.ErrMalformed, f.Kind)
}

func (g *gateway) serveLauncher(conn *wire.Conn, user User, first *wire.Frame, readErr error) {
	open, err := expect[wire.Open](wire.KindOpen, first, readErr)
	var j *job
	if err == nil {
		g.mu.Lock()
		j, err = g.open(conn, user, open)
		g.mu.Unlock()
	}
	if errors.Is(err, errShutdown) {
		return // the launcher takes a hang-up as the sign to start a fresh gateway
	}
	if err != nil {
		g.refuse(conn, err, "user", user.Name, "job", open.Job.Name[:min(len(open.Job.Name), maxName)])
		return
	}
	j.converse(conn, func(f *wire.Frame) error { return j.control(conn, f) }, func(err error) {
		if errors.Is(err, wire.ErrMalformed) {
			j.fail(fmt.Errorf("from its launcher: %w", err))
		} else {
			j.abort(wire.Abort{Site: g.cfg.Site, Cause: "its launcher was killed", Withdrawn: true})
		}
	})
}

func (g *gateway) serveProcess(conn *wire.Conn, j *job, first *wire.Frame, readErr error) {
	if readErr == nil && first.Kind == wire.KindAbort && j.control(conn, first) == nil {
		return
	}
	join, err := expect[wire.Join](wire.KindJoin, first, readErr)
	var p *process
	g.mu.Lock()
	if err == nil && !j.ended() {
		p, err = j.join(conn, join)
	}
	if err != nil {
		j.fail(fmt.Errorf("a process could not join: %w", err))
	}
	if p == nil && j.cause != nil {
		wire.SendControl(conn, wire.KindAbort, *j.cause)
	}
	g.mu.Unlock()
	if p == nil {
		return
	}

	j.converse(conn, func(f *wire.Frame) error {
		switch {
		case f.Kind == wire.KindAbort || f.Kind == wire.KindTraffic:
			return j.control(conn, f)
		case !p.welcomed():
			return outOfTurn(f)
		case f.Kind == wire.KindLocate:
			return p.locate(f)
		case f.Kind == wire.KindUsage:
			return j.takeUsage(f)
		case f.Kind == wire.KindDone:
			g.mu.Lock()
			defer g.mu.Unlock()
			j.finish(p)
			return nil
		}
		return p.forward(f)
	}, func(err error) {
		switch {
		case errors.Is(err, wire.ErrMalformed):
			j.fail(fmt.Errorf("from the process of %s: %w", p.ranks(), err))
		case p.done:
		case p.join.Count < p.join.SiteRanks: // how the site's command ends would not say which
			j.fail(fmt.Errorf("the process of %s died or exited early", p.ranks()))
		default:
			j.failSoon(fmt.Errorf("the process of %s died", p.ranks()))
		}
	})
}

// converse gives take each of a client's frames while the job lasts. When reading
// or taking one fails, it calls left with mu held.
func (j *job) converse(conn *wire.Conn, take func(*wire.Frame) error, left func(error)) {
	gone := make(chan struct{})
	defer close(gone)
	j.g.running.Go(func() {
		select {
		case <-gone:
			return
		case <-j.over:
		}
		select {
		case <-gone:
		case <-time.After(hangUpGrace):
			conn.Close()
		}
	})

	var f wire.Frame
	var err error
	for err == nil {
		if err = conn.Next(&f); err == nil && !j.ended() {
			err = take(&f)
		}
	}
	j.g.mu.Lock()
	defer j.g.mu.Unlock()
	left(err)
}

// control acts on the frames that both kinds of client may send.
func (j *job) control(conn *wire.Conn, f *wire.Frame) error {
	j.g.mu.Lock()
	defer j.g.mu.Unlock()
	switch f.Kind {
	case wire.KindTraffic:
		wire.SendControl(conn, wire.KindTraffic, j.traffic())
	case wire.KindAbort:
		cause, err := wire.Decode[wire.Abort](f)
		if err != nil {
			return err
		}
		cause.Site = j.g.cfg.Site
		j.abort(cause)
	default:
		return outOfTurn(f)
	}
	return nil
}

// failSoon fails the job unless a better cause comes first. The caller holds mu.
func (j *job) failSoon(err error) {
	j.g.running.Go(func() {
		select {
		case <-j.over:
		case <-time.After(causeGrace):
			j.g.mu.Lock()
			defer j.g.mu.Unlock()
			j.fail(err)
		}
	})
}
