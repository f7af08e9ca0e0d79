// Package gateway is a site's daemon. It admits the site's ranks, brings the
// sites of each job together, and routes their messages over one link to each
// other gateway.
//
// A gateway serves any number of jobs, whose sites may arrive in any order. It never
// runs a command or opens a file on a peer's word. A failure anywhere ends the job
// at every site with the first cause, and leaves other jobs running.
//
// Jobs form and end under one lock (job.go, pair.go, ending.go). Messages never take it:
// they follow routes that are fixed when their job forms (route.go).
package gateway

import (
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/internal/lobby"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay/forward"
	"github.com/farspan-hpc/farspan/sites"
)

// Config describes a gateway.
type Config struct {
	Sites *sites.File
	Site  string             // this gateway's
	Key   ed25519.PrivateKey // whose public half Sites lists

	Reloads  <-chan *sites.File // later versions of Sites
	Reloaded func(*sites.File)  // if set, told of each that the gateway has adopted

	// Other sites come by these two, of which either may be nil. The caller closes them after Serve.
	Packets net.PacketConn
	Streams net.Listener
	Means   reach.Means // for dialling other sites, besides Packets

	Listeners []net.Listener // for launchers and ranks; Serve closes them
	Secret    string         // what the owner's launchers prove

	// Users, if set, returns the user with a [wire.UserNumber] as things stand now,
	// or an error that matches [io/fs.ErrNotExist] if there is none.
	Users func(number uint64) (User, error)
	// UserMemory is the most that may be queued for one user's jobs; the default is 2 GiB.
	UserMemory int64

	IdleExit      time.Duration // if set, Serve returns after this long without a job
	Patience      time.Duration // see [relay.Config]
	MaxRate       float64       // if set, caps each link, in bytes a second
	NoCompression bool
	// CreditPool fixes the bytes that one job may send to another site ahead of their
	// receives. By default that is 128 MiB, or more if the path needs it.
	CreditPool int64

	Log *slog.Logger // nil for silence
}

// maxStrangers is how many clients of one listener may be yet to prove a secret.
// A large site's ranks all come at once.
const maxStrangers = 4096

var (
	errIdle     = errors.New("idle")
	errShutdown = errors.New("its gateway was shut down")
)

type gateway struct {
	cfg       Config
	log       *slog.Logger
	forwarder *forward.Forwarder
	refusals  *rate.Sometimes // of clients, for the log
	running   sync.WaitGroup  // every goroutine but Serve's own

	// links outlives Serve's context, so that the peers can be told why their jobs end.
	links context.Context

	mu       sync.Mutex
	stopping bool
	reach    reach.Map             // has the current site file; cfg's is only the first
	siteOf   map[string]sites.Site // the other sites, by their keys' bytes
	peers    map[string]*peer      // by site
	jobs     map[jobKey]*job       // the latest of each key, if running or lingering
	numbered map[uint32]*job       // all that are running or lingering
	accounts map[User]*account     // of those connected, but for the owner
	past     history
	lastJob  uint32
	active   int         // jobs running
	idle     *time.Timer // nil without IdleExit
}

// Serve runs a gateway until ctx ends or it has been idle for cfg.IdleExit.
// It then aborts its jobs, tells the other sites, and returns nil.
func Serve(ctx context.Context, cfg Config) error {
	closeListeners := func() {
		for _, l := range cfg.Listeners {
			_ = l.Close()
		}
	}
	g, err := newGateway(cfg)
	if err != nil {
		closeListeners()
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	links, closeLinks := context.WithCancelCause(context.WithoutCancel(ctx))
	g.links = links
	if cfg.IdleExit > 0 {
		g.idle = time.AfterFunc(cfg.IdleExit, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			if g.active == 0 { // a job may have opened as the timer fired
				g.stopping = true
				stop(errIdle)
			}
		})
		defer g.idle.Stop()
	}

	var socketErr error
	g.serveWideArea(ctx, func(err error) {
		socketErr = err
		stop(err)
	})
	for _, l := range cfg.Listeners {
		g.running.Go(func() {
			lobby.Accept(l, maxStrangers, func(conn net.Conn, admitted func()) { g.serveClient(ctx, conn, admitted) })
		})
	}
	g.log.LogAttrs(ctx, slog.LevelInfo, "gateway up", ports(cfg)...)
	<-ctx.Done()
	g.log.Info("gateway stopping", "reason", context.Cause(ctx).Error())

	// Refuse new clients, queue the aborts, and only then have the links flush and close.
	closeListeners()
	g.abortAll()
	closeLinks(errShutdown)
	g.running.Wait()
	return errors.Join(socketErr, g.closeWideArea())
}

func newGateway(cfg Config) (*gateway, error) {
	if cfg.Secret == "" {
		return nil, errors.New("a gateway needs a secret")
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	g := &gateway{
		cfg: cfg, log: cfg.Log.With("site", cfg.Site), refusals: reach.Seldom(),
		peers: map[string]*peer{}, jobs: map[jobKey]*job{}, numbered: map[uint32]*job{},
		accounts: map[User]*account{}, past: newHistory(),
	}
	return g, g.openWideArea()
}

func (g *gateway) abortAll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopping = true
	for _, j := range g.numbered {
		j.abort(wire.Abort{Site: g.cfg.Site, Cause: errShutdown.Error(), Withdrawn: true})
		j.stopTimer()
	}
}

// countJob notes that a job has started or ended. The caller holds mu.
func (g *gateway) countJob(change int) {
	switch g.active += change; {
	case g.idle == nil:
	case g.active == 0:
		g.idle.Reset(g.cfg.IdleExit)
	default:
		g.idle.Stop()
	}
}
