package reach

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/relay/forward"
	"github.com/farspan-hpc/farspan/sites"
)

// A Forwarder is "farspan forward": a forwarder that is no site's gateway.
type Forwarder struct {
	Sites   *sites.File
	Reloads <-chan *sites.File // later versions of Sites
	Address string             // as the site file gives it
	Dial    carrier.Dialer
	Log     *slog.Logger
}

// Check returns an error unless the site file has a use for the forwarder.
func (f Forwarder) Check() error {
	if _, _, err := net.SplitHostPort(f.Address); err != nil {
		return fmt.Errorf(`a forwarder's address is HOST:PORT, not %q; a "via" that names a site needs only that site's gateway`, f.Address)
	}
	if !slices.ContainsFunc(f.Sites.Sites, func(s sites.Site) bool { return s.Via == f.Address || s.Exit == f.Address }) {
		return fmt.Errorf("no site in %s has via = %q or exit = %[2]q, so nobody would come here", f.Sites.Path, f.Address)
	}
	return nil
}

// Serve serves the sites on l until ctx ends. It closes l.
func (f Forwarder) Serve(ctx context.Context, l net.Listener) error {
	var forwarder *forward.Forwarder
	// Nobody judges this key. TLS needs one, and the sites do not rely on us for secrecy.
	_, key, _ := ed25519.GenerateKey(nil)
	id, err := carrier.NewIdentity(key, LogRefusals(f.Log, func(key ed25519.PublicKey) bool { return forwarder.Trusts(key) }))
	if err != nil {
		return errors.Join(err, l.Close())
	}
	forwarder = forward.New(forward.Config{Dial: f.Dial, Address: f.Address, Log: f.Log, Again: func(conn net.Conn) {
		if call, err := id.Admit(ctx, conn); err == nil {
			forwarder.Serve(ctx, call)
		}
	}})
	admit := func(file *sites.File) {
		// It may be known by several names, so it takes a site's word that it is the one meant.
		members := Members(file, func(s sites.Site) (waits, dials bool) { return s.Via != "", s.Exit != "" })
		var destinations []string
		for _, s := range file.Sites {
			destinations = append(destinations, s.Address, file.MeetingPoint(s))
		}
		forwarder.Admit(members, slices.DeleteFunc(destinations, func(address string) bool { return address == "" }))
		f.Log.Info("forwarding", "address", l.Addr().String(), "sites", len(members))
	}
	admit(f.Sites)

	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { id.Serve(ctx, l, func(call carrier.Call) { forwarder.Serve(ctx, call) }) })
	for {
		select {
		case file := <-f.Reloads:
			admit(file)
		case <-ctx.Done():
			return nil
		}
	}
}

// Members returns a file's sites as a forwarder's members, with the rights that may gives each.
func Members(file *sites.File, may func(sites.Site) (wait, dial bool)) []forward.Member {
	var members []forward.Member
	for _, s := range file.Sites {
		if s.Key != nil {
			m := forward.Member{Name: s.Name, Key: s.Key}
			m.MayWait, m.MayDial = may(s)
			members = append(members, m)
		}
	}
	return members
}

// Seldom returns a gate for lines that a stranger can cause, lest they fill the log.
func Seldom() *rate.Sometimes { return &rate.Sometimes{First: 8, Interval: 10 * time.Second} }

// LogRefusals returns trusts, with a line in the log for keys that it refuses.
func LogRefusals(log *slog.Logger, trusts func(ed25519.PublicKey) bool) func(ed25519.PublicKey) bool {
	seldom := Seldom()
	return func(key ed25519.PublicKey) bool {
		trusted := trusts(key)
		if !trusted {
			seldom.Do(func() { log.Warn("refused a key that the site file does not list", "key", sites.Fingerprint(key)) })
		}
		return trusted
	}
}
