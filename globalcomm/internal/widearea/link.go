// Package widearea is a process's side of the protocol of package wire: it
// matches messages from other sites, and keeps to credit and room when sending.
//
// Two goroutines run in the background, and they only move bytes. The reader
// answers the gateway and lands data in posted buffers; the pump sends bodies.
package widearea

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sort"
	"sync"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// yieldEvery is how many frames the reader takes before it lets the ranks that they
// woke run. Messages that are received while still in the cache cost half as much.
const yieldEvery = 512

// A Link is the connection of a process to its gateway, once the job has formed.
type Link struct {
	Welcome wire.Welcome

	conn    *wire.Conn
	first   int   // the global rank of inboxes[0]
	starts  []int // each site's first rank, and then the job's size
	inboxes []Inbox
	out     outbox

	mu      sync.Mutex
	queries []chan<- []wire.Traffic // unanswered, oldest first
	lookups []chan<- string         // the same
}

// Join enters a job with some or all of the ranks of a site, and waits until it has formed.
// It takes over conn, even on error. If the job fails meanwhile, the error is a *wire.Abort.
func Join(ctx context.Context, conn *wire.Conn, join wire.Join) (*Link, error) {
	wire.SendControl(conn, wire.KindJoin, join)
	l := &Link{conn: conn}
	stop := context.AfterFunc(ctx, func() {
		l.Abort(wire.Abort{Cause: context.Cause(ctx).Error(), Withdrawn: true})
		conn.Close()
	})
	err := l.awaitWelcome(join.SiteRanks)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		l.Abort(wire.Abort{Cause: err.Error()})
		conn.Close()
		return nil, err
	}
	l.first, l.inboxes = l.starts[l.Welcome.Site]+join.First, make([]Inbox, join.Count)
	l.out.init(l)
	return l, nil
}

func (l *Link) awaitWelcome(ranks int) (err error) {
	var f wire.Frame
	if err := l.next(&f); err != nil {
		return err
	}
	if f.Kind != wire.KindWelcome {
		return unexpected(&f)
	}
	if l.Welcome, err = wire.Decode[wire.Welcome](&f); err != nil {
		return err
	}
	w, sites := &l.Welcome, l.Welcome.Job.Sites
	isSite := func(i int) bool { return i >= 0 && i < len(sites) }
	sound := isSite(w.Site) && sites[w.Site].Ranks == ranks && w.Window >= wire.MinWindow
	l.starts = []int{0}
	for i, s := range sites {
		sound = sound && s.Ranks > 0 && s.Ranks <= wire.MaxRanks-l.starts[i]
		l.starts = append(l.starts, l.starts[i]+s.Ranks)
	}
	for _, link := range w.Job.Links {
		sound = sound && isSite(link.Between[0]) && isSite(link.Between[1])
	}
	if !sound {
		return fmt.Errorf("%w: the gateway's welcome describes an impossible job", wire.ErrMalformed)
	}
	return nil
}

// next reads a frame. An Abort frame becomes the error.
func (l *Link) next(f *wire.Frame) error {
	err := l.conn.Next(f)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("lost the gateway: it hung up")
	case err != nil:
		return fmt.Errorf("lost the gateway: %w", err)
	case f.Kind != wire.KindAbort:
		return nil
	}
	abort, err := wire.Decode[wire.Abort](f)
	if err != nil {
		return err
	}
	return &abort
}

func unexpected(f *wire.Frame) error {
	return fmt.Errorf("%w: unexpected %v from the gateway, from rank %d to rank %d", wire.ErrMalformed, f.Kind, f.Src, f.Dst)
}

func (l *Link) siteOf(rank int) int { return sort.SearchInts(l.starts, rank+1) - 1 }

// Attach returns the inbox of a rank, which calls arrived when the rank has
// something to probe for or to settle. Every rank is attached before Serve.
func (l *Link) Attach(rank int32, arrived func()) *Inbox {
	in := &l.inboxes[int(rank)-l.first]
	in.link, in.rank, in.arrived = l, rank, arrived
	return in
}

// Serve moves bytes until the gateway ends the job, and then returns nil if it
// ended well, and a *wire.Abort if not. Any other error arose here.
func (l *Link) Serve() error {
	var pump sync.WaitGroup
	pump.Go(l.out.pump)
	defer pump.Wait()
	defer l.out.stop()
	var f wire.Frame
	for frames := 1; ; frames++ {
		if frames%yieldEvery == 0 {
			runtime.Gosched()
		}
		if err := l.next(&f); err != nil {
			return err
		}
		if f.Kind == wire.KindEnd {
			return nil
		}
		if err := l.dispatch(&f); err != nil {
			return err
		}
	}
}

func (l *Link) dispatch(f *wire.Frame) error {
	switch f.Kind {
	case wire.KindTraffic:
		traffic, err := wire.Decode[[]wire.Traffic](f)
		if err != nil {
			return err
		}
		return answer(l, &l.queries, f, traffic)
	case wire.KindLocate:
		return answer(l, &l.lookups, f, string(f.Payload))
	}
	site := l.siteOf(f.Src)
	if site == l.Welcome.Site || site >= len(l.Welcome.Job.Sites) {
		return unexpected(f)
	}
	switch f.Kind {
	case wire.KindGo, wire.KindPull, wire.KindRecalled, wire.KindFull, wire.KindSmallRoom, wire.KindBodyRoom:
		return l.out.handle(f, site)
	case wire.KindMessage, wire.KindEager, wire.KindDeferred, wire.KindBody, wire.KindLateBody, wire.KindRecall:
		if i := f.Dst - l.first; i >= 0 && i < len(l.inboxes) {
			return l.inboxes[i].handle(f)
		}
	}
	return unexpected(f)
}

// Send starts a send to a rank of another site.
func (l *Link) Send(t *message.Transfer) { l.out.send(t) }

// Recall asks for a send back. It finishes either way, and is Recalled only if
// its body was still waiting for a receive to match it.
func (l *Link) Recall(t *message.Transfer) { l.out.recall(t) }

// Traffic asks the gateway what this site has sent. No answer comes if the job ends first.
func (l *Link) Traffic() <-chan []wire.Traffic {
	return ask(l, &l.queries, &wire.Frame{Kind: wire.KindTraffic})
}

// Locate asks the gateway where another rank of this site listens. No answer comes if the job ends first.
func (l *Link) Locate(rank int32) <-chan string {
	return ask(l, &l.lookups, &wire.Frame{Kind: wire.KindLocate, Src: l.first, Dst: int(rank)})
}

func ask[T any](l *Link, unanswered *[]chan<- T, question *wire.Frame) <-chan T {
	reply := make(chan T, 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	*unanswered = append(*unanswered, reply)
	l.conn.Send(question)
	return reply
}

func answer[T any](l *Link, unanswered *[]chan<- T, f *wire.Frame, reply T) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(*unanswered) == 0 {
		return unexpected(f)
	}
	(*unanswered)[0] <- reply
	*unanswered = (*unanswered)[1:]
	return nil
}

// Report gives the gateway the usage of the process's ranks.
func (l *Link) Report(u wire.Usage) { wire.SendUsage(l.conn, u) }

// Done tells the gateway that every rank has returned and every send has finished.
func (l *Link) Done() { l.conn.Send(&wire.Frame{Kind: wire.KindDone}) }

// Abort asks the gateway to end the job everywhere.
func (l *Link) Abort(abort wire.Abort) { wire.SendControl(l.conn, wire.KindAbort, abort) }

// Stop abandons every transfer. Once it has returned, their data is not touched.
func (l *Link) Stop() {
	l.out.stop()
	for i := range l.inboxes {
		l.inboxes[i].stop()
	}
}

// Close hangs up, which makes Serve return.
func (l *Link) Close() { l.conn.Close() }
