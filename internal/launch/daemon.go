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
	Listen   string // for other sites; "" takes it from the site file
	NoUDP    bool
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

	closeWideArea, err := d.listenWideArea(site)
	if err != nil {
		return fmt.Errorf("site %q cannot listen for other sites: %w", site.Name, err)
	}
	defer closeWideArea()
	d.Listeners, err = listenInside(site, files.socket)
	for _, l := range d.Listeners {
		defer func() { _ = l.Close() }() // in case the gateway never gets to
	}
	if err != nil {
		return fmt.Errorf("site %q cannot listen for its ranks: %w", site.Name, err)
	}

	c := contact{Ticket: newTicket(d.Listeners[0]), Inside: site.Inside, Host: host, PID: os.Getpid(), Detached: d.Detached, Metrics: d.Metrics, Sites: peersOf(d.Sites)}
	if d.Streams != nil {
		c.Streams = d.Streams.Addr().String()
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
	d.Reloaded = func(file *sites.File) {
		c.Sites = peersOf(file)
		if own := c.Sites[site.Name]; own.Address != site.Address || own.Listen != site.Listen {
			d.Log.Warn("this site's own address has changed, which takes a restart")
			c.Sites[site.Name] = peerOf(site)
		}
		if err := c.write(files.contact); err != nil {
			d.Log.Error("cannot tell launchers of the new site file", "error", err)
		}
	}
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
	inside, err := net.Listen("tcp", insideListenAddress(site))
	if err != nil {
		return listeners, err
	}
	return append(listeners, inside), nil
}

// insideListenAddress is the site's inside address, unless this host takes that name for
// loopback, as Debian does a host's own. The other nodes know it better.
func insideListenAddress(site sites.Site) string {
	if addr, err := net.ResolveTCPAddr("tcp", site.Inside); err == nil && addr.IP.IsLoopback() {
		return ListenAddress(site.Inside)
	}
	return site.Inside
}

func listenLocally(socket string) (net.Listener, error) {
	if len(socket) >= len(syscall.RawSockaddrUnix{}.Path) {
		return listenLoopback() // the secret keeps other users out
	}
	_ = os.Remove(socket) // a killed predecessor's; if it stays, Listen says why
	return net.Listen("unix", socket)
}
