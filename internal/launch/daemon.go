package launch

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/users"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	// detachedIdleTime is how long a gateway that a launcher started outlives its last job.
	detachedIdleTime = time.Minute
	// inheritedLock is the descriptor in which a detached gateway finds its lock.
	inheritedLock = 3
	// takeoverInterval is how often a gateway looks whether the one in its way has gone.
	takeoverInterval = 100 * time.Millisecond
)

// A Daemon is a site's gateway as a process.
type Daemon struct {
	// Config needs Sites, Site and Log. Serve supplies the key, the sockets and the secret.
	gateway.Config
	Listen   string // UDP address; "" derives it from the site's address
	Metrics  string // the URL of its metrics, for status to show
	Detached bool   // started by [Open]
}

// Serve runs the gateway until ctx ends, in a way that launchers can find it.
func Serve(ctx context.Context, d Daemon) error {
	site, err := d.Sites.Site(d.Site)
	if err != nil {
		return err
	}
	d.Site = site.Name
	if d.Key, err = loadKey(site); err != nil {
		return err
	}
	files, err := runFilesOf(site.Name)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	lock, err := d.takeLock(ctx, files, host)
	if err != nil {
		if errors.Is(err, context.Cause(ctx)) {
			return nil // stopped while it waited
		}
		return err
	}
	defer func() { _ = lock.Close() }() // last, so that a successor finds the ports free

	if d.Packets, err = listenWideArea(site, d.Listen); err != nil {
		return fmt.Errorf("site %q cannot listen for other sites: %w", site.Name, err)
	}
	defer func() { _ = d.Packets.Close() }()
	d.Listeners, err = listenInside(site, files.socket)
	for _, l := range d.Listeners {
		defer func() { _ = l.Close() }() // in case the gateway never gets to
	}
	if err != nil {
		return fmt.Errorf("site %q cannot listen for its ranks: %w", site.Name, err)
	}

	c := contact{Ticket: newTicket(d.Listeners[0]), Inside: site.Inside, Host: host, PID: os.Getpid(), Detached: d.Detached, Metrics: d.Metrics, Sites: map[string]peer{}}
	for _, s := range d.Sites.Sites {
		c.Sites[s.Name] = peerOf(s)
	}
	if err := c.write(files.contact); err != nil {
		return err
	}
	defer func() { _ = os.Remove(files.contact) }() // launchers cope with a stale one

	if d.Metrics != "" {
		d.Log.Info("serving metrics", "site", site.Name, "url", d.Metrics)
	}
	registry, err := users.RegistryOf(site.Name)
	if err != nil {
		return err
	}
	d.Secret, d.Users = c.Secret, registry.Find
	if d.Detached {
		d.IdleExit = detachedIdleTime
	}
	return gateway.Serve(ctx, d.Config)
}

// loadKey returns the private key whose public half site lists.
func loadKey(site sites.Site) (ed25519.PrivateKey, error) {
	path, err := home.KeyFile(site.Name)
	if err != nil {
		return nil, err
	}
	switch err := site.CheckKey(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no private key for site %q at %s: its gateway runs where \"farspan init\" made that key, with the same %s; to use someone else's gateway, ask them for a credential", site.Name, path, home.Variable)
	case err != nil:
		return nil, fmt.Errorf("site %q: %w", site.Name, err)
	}
	return sites.LoadKey(path)
}

// takeLock makes this the site's only gateway. A detached one gives way once its
// jobs have ended, since a launcher may have started it only by being quicker.
func (d Daemon) takeLock(ctx context.Context, files runFiles, host string) (*os.File, error) {
	if d.Detached {
		return os.NewFile(inheritedLock, files.lock), nil
	}
	announce := sync.OnceFunc(func() { d.Log.Info("waiting for the jobs of a detached gateway, to take its place") })
	for deadline := time.Now().Add(gatewayPatience); ctx.Err() == nil; time.Sleep(takeoverInterval) {
		lock, err := LockFile(files.lock, syscall.LOCK_EX)
		if !errors.Is(err, ErrLocked) {
			return lock, err
		}
		switch c, err := readContact(files.contact); { // with none, the holder is starting or exiting
		case err == nil && (c.Host != host || !c.Detached && c.answers(ctx)):
			return nil, fmt.Errorf("a gateway for site %q is already running (%v)", d.Site, c)
		case err == nil && c.Detached && !c.stopIfUnused(ctx, files):
			announce()
			deadline = time.Now().Add(gatewayPatience)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("a gateway for site %q is already running: it holds %s", d.Site, files.lock)
		}
	}
	return nil, context.Cause(ctx)
}

// listenWideArea opens the socket for other sites. Unless told where, it takes the
// port of the site's address on every interface, because the address itself may
// be that of a router in front of this host. A loopback address stays private.
func listenWideArea(site sites.Site, listen string) (net.PacketConn, error) {
	if listen == "" && site.Address != "" {
		host, port, err := net.SplitHostPort(site.Address)
		if err != nil {
			return nil, err
		}
		listen = net.JoinHostPort("", port)
		// Not by look-up: many hosts resolve their own public name to a loopback address.
		if host == "localhost" || net.ParseIP(host).IsLoopback() {
			listen = site.Address
		}
	}
	return carrier.ListenUDP(listen)
}

// listenInside opens the listener for this host, and then any for the site's other
// hosts. It returns those that it opened even with an error.
func listenInside(site sites.Site, socket string) ([]net.Listener, error) {
	local, err := listenLocally(socket)
	if err != nil {
		return nil, err
	}
	listeners := []net.Listener{local}
	if site.Inside == "" {
		return listeners, nil
	}
	inside, err := net.Listen("tcp", site.Inside)
	if err != nil {
		return listeners, err
	}
	return append(listeners, inside), nil
}

func listenLocally(socket string) (net.Listener, error) {
	if len(socket) >= len(syscall.RawSockaddrUnix{}.Path) {
		return listenLoopback() // the secret keeps other users out
	}
	_ = os.Remove(socket) // a killed predecessor's; if it stays, Listen says why
	return net.Listen("unix", socket)
}
