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
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

// Config describes a gateway.
type Config struct {
	Sites *sites.File
	Site  string             // this gateway's
	Key   ed25519.PrivateKey // whose public half Sites lists

	Packets   net.PacketConn // the wide-area socket; the caller closes it after Serve
	Listeners []net.Listener // for launchers and ranks; Serve closes them
	Secret    string         // what the owner's launchers prove

	// Users, if set, returns the user with a [wire.UserNumber] as things stand now,
	// or an error that matches [io/fs.ErrNotExist] if there is none.
	Users func(number uint64) (User, error)
	// UserMemory is the most that may be queued for one user's jobs; the default is 2 GiB.
	UserMemory int64

	IdleExit      time.Duration // if set, Serve returns after this long without a job
	MaxRate       float64       // if set, caps each link, in bytes a second
	NoCompression bool
	// CreditPool fixes the bytes that one job may send to another site ahead of their
	// receives. By default that is 128 MiB, or more if the path needs it.
	CreditPool int64

	Log *slog.Logger // nil for silence
}

// acceptRetry is the pause after a failure to accept, such as a lack of descriptors.
const acceptRetry = 100 * time.Millisecond

var (
	errIdle     = errors.New("idle")
	errShutdown = errors.New("its gateway was shut down")
)

type gateway struct {
	cfg     Config
	log     *slog.Logger
	quic    *carrier.QUIC
	siteOf  map[string]sites.Site // the other sites, by their keys' bytes
	running sync.WaitGroup        // every goroutine but Serve's own

	// links outlives Serve's context, so that the peers can be told why their jobs end.
	links context.Context

	mu       sync.Mutex
	stopping bool
	peers    map[string]*peer  // by site
	jobs     map[jobKey]*job   // the latest of each key, if running or lingering
	numbered map[uint32]*job   // all that are running or lingering
	accounts map[User]*account // of those connected, but for the owner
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
	g.running.Go(func() {
		if err := g.quic.Serve(ctx, g.acceptLane); ctx.Err() == nil {
			socketErr = fmt.Errorf("the wide-area socket failed: %w", err)
			stop(socketErr)
		}
	})
	for _, l := range cfg.Listeners {
		g.running.Go(func() { g.acceptClients(ctx, l) })
	}
	g.log.Info("gateway up", "address", cfg.Packets.LocalAddr().String())
	<-ctx.Done()
	g.log.Info("gateway stopping", "reason", context.Cause(ctx).Error())

	// Refuse new clients, queue the aborts, and only then have the links flush and close.
	closeListeners()
	g.abortAll()
	closeLinks(errShutdown)
	g.running.Wait()
	return errors.Join(socketErr, g.quic.Close())
}

func newGateway(cfg Config) (*gateway, error) {
	own, err := cfg.Sites.Site(cfg.Site)
	if err != nil {
		return nil, err
	}
	if public := cfg.Key.Public().(ed25519.PublicKey); !public.Equal(own.Key) {
		return nil, fmt.Errorf("this machine's key (%s) is not the one that %s lists for site %q",
			sites.Fingerprint(public), cfg.Sites.Path, cfg.Site)
	}
	if cfg.Secret == "" {
		return nil, errors.New("a gateway needs a secret")
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	g := &gateway{
		cfg: cfg, log: cfg.Log.With("site", cfg.Site), siteOf: map[string]sites.Site{},
		peers: map[string]*peer{}, jobs: map[jobKey]*job{}, numbered: map[uint32]*job{},
		accounts: map[User]*account{}, past: newHistory(),
	}
	for _, s := range cfg.Sites.Sites {
		if s.Name != cfg.Site && s.Key != nil {
			g.siteOf[string(s.Key)] = s
		}
	}
	g.quic, err = carrier.ListenQUIC(cfg.Packets, cfg.Key, g.trusts)
	return g, err
}

func (g *gateway) trusts(key ed25519.PublicKey) bool {
	_, ok := g.siteOf[string(key)]
	if !ok {
		g.log.Warn("refused a key that the site file does not list", "key", sites.Fingerprint(key))
	}
	return ok
}

func (g *gateway) acceptLane(key ed25519.PublicKey, lane relay.Lane) {
	g.mu.Lock()
	var p *peer
	if !g.stopping {
		p = g.peer(g.siteOf[string(key)])
	}
	g.mu.Unlock()
	if p == nil {
		_ = lane.Close()
		return
	}
	p.link.Accept(lane)
}

func (g *gateway) acceptClients(ctx context.Context, l net.Listener) {
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			g.running.Go(func() { g.serveClient(ctx, conn) })
		case ctx.Err() != nil || errors.Is(err, net.ErrClosed):
			return
		default:
			g.log.Warn("cannot accept a rank", "error", err)
			time.Sleep(acceptRetry)
		}
	}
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
