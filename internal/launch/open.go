package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/internal/users"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	// gatewayPatience is how long a gateway may take to start, or to exit and be replaced.
	gatewayPatience = 20 * time.Second
	// retirePatience is how long an outdated gateway may stay in use before that is reported.
	retirePatience = 3 * time.Second
)

// Open opens site's part of job at the site's gateway. If none is up and this is the
// gateway's host, it starts one with the command daemon, which must call [Serve]
// with Detached set and print any error after "farspan: ". A user who holds a
// credential for the site never starts one.
func Open(ctx context.Context, job Job, site string, daemon []string) (*Part, error) {
	o := opener{job: job, daemon: daemon}
	var err error
	if o.site, err = job.Sites.Site(site); err != nil {
		return nil, err
	}
	if missing := job.Sites.Missing(); len(missing) > 0 {
		return nil, fmt.Errorf("%s can only be emulated, with --local: %s", job.Sites.Path, strings.Join(missing, "; "))
	}
	if credential, err := users.Own(o.site.Name); err == nil {
		return openAsUser(ctx, job, o.site, credential)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if o.files, err = runFilesOf(o.site.Name); err != nil {
		return nil, err
	}
	if o.host, err = os.Hostname(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(gatewayPatience); ; {
		part, err := o.try(ctx)
		if !errors.Is(err, errNoGateway) {
			return part, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("site %q: %w", site, err)
		}
		if o.exited == nil {
			if err := o.startGateway(ctx); err != nil && !errors.Is(err, ErrLocked) {
				return nil, err
			}
		}
		select {
		case exit := <-o.exited:
			if exit != nil {
				return nil, o.startError(exit)
			}
			o.exited = nil
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

type opener struct {
	job    Job
	site   sites.Site
	daemon []string
	files  runFiles
	host   string
	exited chan error // of the gateway started here, if any
}

// try opens the part at whichever gateway the contact file names.
func (o *opener) try(ctx context.Context) (*Part, error) {
	c, err := readContact(o.files.contact)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoGateway
	}
	if err != nil {
		return nil, fmt.Errorf("%w: reading %s: %w", errNoGateway, o.files.contact, err)
	}
	if err := c.reachFrom(o.host); err != nil {
		return nil, err
	}
	if difference := c.difference(o.job.Sites, o.site.Name); difference != "" {
		return nil, o.retire(ctx, c, difference)
	}
	inUse, err := LockFile(o.files.users, syscall.LOCK_SH)
	if errors.Is(err, ErrLocked) {
		return nil, errNoGateway // it is being retired
	}
	if err != nil {
		return nil, err
	}
	part := &Part{Site: o.site.Name, Dial: new(net.Dialer).DialContext, job: o.job, release: func() { _ = inUse.Close() }}
	if err := part.open(ctx, c.Ticket); err != nil {
		part.release()
		return nil, err
	}
	if c.Inside != "" { // a command such as srun runs the program on another host
		part.Seat.Ticket.Network, part.Seat.Ticket.Address = "tcp", c.insideAddress()
	}
	return part, nil
}

// retire deals with a gateway that read an older site file. It stops a detached
// one that nobody uses, and then returns errNoGateway. Any other is left alone.
func (o *opener) retire(ctx context.Context, c contact, difference string) error {
	if !c.answers(ctx) {
		return errNoGateway
	}
	if c.Detached && c.Host == o.host && poll(retirePatience, func() bool { return c.stopIfUnused(ctx, o.files) }) {
		return errNoGateway
	}
	return fmt.Errorf("the gateway of site %q (%v) runs on a site file that has %s, unlike %s: restart it once its jobs have ended or, "+
		"unless its own addresses differ, update that file and send it SIGHUP", o.site.Name, c, difference, o.job.Sites.Path)
}

// poll reports whether done became true within patience.
func poll(patience time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// startGateway starts a detached gateway, unless another is starting, running or exiting.
func (o *opener) startGateway(ctx context.Context) error {
	lock, err := LockFile(o.files.lock, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if host := gatewayHost(o.site); host != "" && !isThisHost(ctx, host) {
		return fmt.Errorf("no gateway is running for site %q: on %s, with the same FARSPAN_HOME as here, start\n  farspan gateway --sites %s --site %s\nor, to use someone else's, ask them for a credential",
			o.site.Name, host, o.job.Sites.Path, o.site.Name)
	}
	_ = os.Remove(o.files.contact) // a killed gateway's, whose host may take our whole patience not to answer
	log, err := os.OpenFile(o.files.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(o.daemon[0], o.daemon[1:]...)
	cmd.Stderr = log
	cmd.ExtraFiles = []*os.File{lock} // becomes inheritedLock
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting a gateway: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	o.exited = exited
	return nil
}

// startError returns the last words of a gateway that failed to start.
func (o *opener) startError(exit error) error {
	log, _ := os.ReadFile(o.files.log) // without it, the exit status must do
	_, reason, found := strings.Cut("\n"+string(log), "\nfarspan: ")
	if !found {
		reason = fmt.Sprintf("%v; see %s", exit, o.files.log)
	}
	return fmt.Errorf("cannot start a gateway: %s", strings.TrimSpace(reason))
}

// gatewayHost returns the name of the host where site's gateway belongs, or "" if any will do.
func gatewayHost(site sites.Site) string {
	host, _, _ := net.SplitHostPort(cmp.Or(site.Inside, site.Listen, site.Address)) // fails only if there is none
	return host
}

// isThisHost reports whether one of host's addresses can be bound here.
func isThisHost(ctx context.Context, host string) bool {
	addrs, _ := net.DefaultResolver.LookupIPAddr(ctx, host) // an unknown host is not this one
	for _, addr := range addrs {
		if conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: addr.IP, Zone: addr.Zone}); err == nil {
			_ = conn.Close()
			return true
		}
	}
	return false
}
