package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// runFiles names a gateway's files in the run folder.
type runFiles struct {
	contact string // there while the gateway serves, or if it was killed
	socket  string
	log     string // of a detached gateway
	// lock is held by the gateway. A launcher that starts one takes the lock
	// first and hands it down, so that no two ever start.
	lock string
	// users is locked, shared, by each launcher with a job at the gateway.
	users string
}

func runFilesOf(site string) (runFiles, error) {
	dir, err := home.RunDir()
	base := filepath.Join(dir, site)
	return runFiles{contact: base + ".gateway", socket: base + ".sock", log: base + ".log", lock: base + ".lock", users: base + ".users"}, err
}

// A contact is what a gateway leaves for its launchers.
type contact struct {
	wire.Ticket                 // for launchers on the gateway's host
	Inside      string          `json:"inside,omitempty"`  // for those on other hosts
	Streams     string          `json:"streams,omitempty"` // where it takes other sites by TCP
	Host        string          `json:"host"`
	PID         int             `json:"pid"`
	Detached    bool            `json:"detached"`
	Metrics     string          `json:"metrics,omitempty"`
	Sites       map[string]peer `json:"sites"` // as the gateway read them
}

// A peer is what a gateway remembers of a site's entry. The rest comes with each job.
type peer struct {
	Key     string `json:"key"`
	Address string `json:"address"`
	Listen  string `json:"listen,omitempty"`
	Via     string `json:"via,omitempty"`
	Exit    string `json:"exit,omitempty"`
	Tunnel  bool   `json:"tunnel,omitempty"`
}

func peerOf(site sites.Site) peer {
	return peer{sites.Fingerprint(site.Key), site.Address, site.Listen, site.Via, site.Exit, site.Tunnel}
}

func peersOf(file *sites.File) map[string]peer {
	peers := map[string]peer{}
	for _, s := range file.Sites {
		peers[s.Name] = peerOf(s)
	}
	return peers
}

func readContact(path string) (contact, error) {
	var c contact
	text, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	err = json.Unmarshal(text, &c)
	return c, err
}

// contactOf returns what site's gateway has left. If nothing, the error matches [fs.ErrNotExist].
func contactOf(site string) (contact, runFiles, error) {
	files, err := runFilesOf(site)
	if err != nil {
		return contact{}, files, err
	}
	c, err := readContact(files.contact)
	return c, files, err
}

func (c contact) String() string { return fmt.Sprintf("process %d on %s", c.PID, c.Host) }

// reachFrom points the ticket at the address that serves a host.
func (c *contact) reachFrom(host string) error {
	switch {
	case c.Host == host:
	case c.Inside == "":
		return fmt.Errorf("%w: it is on %s, and its site has no \"inside\" address for other hosts", errNoGateway, c.Host)
	default:
		c.Network, c.Address = "tcp", c.insideAddress()
	}
	return nil
}

// insideAddress completes an inside address that leaves the host open.
func (c contact) insideAddress() string {
	_, port, _ := net.SplitHostPort(c.Inside) // the site file has checked it
	return net.JoinHostPort(cmp.Or(sites.Site{Inside: c.Inside}.InsideHost(), c.Host), port)
}

// answers reports whether c's gateway is there. Its process number alone may have been reused.
func (c contact) answers(ctx context.Context) bool {
	conn, err := wire.Dial(ctx, c.Ticket)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// stopIfUnused stops c's gateway, which must be on this host, unless a launcher
// is using it. It reports whether the gateway has stopped taking jobs.
func (c contact) stopIfUnused(ctx context.Context, files runFiles) bool {
	gone := func() bool { return !c.answers(ctx) }
	users, err := LockFile(files.users, syscall.LOCK_EX)
	if err != nil {
		current, err := readContact(files.contact)
		return err != nil || current.Secret != c.Secret // someone else has stopped it
	}
	defer func() { _ = users.Close() }()
	if status, err := askStatus(ctx, c.Ticket); err != nil {
		return true
	} else if len(status.Jobs) > 0 { // of users with credentials, who cannot take the lock
		return false
	}
	_ = syscall.Kill(c.PID, syscall.SIGTERM) // it may have exited just now
	return poll(gatewayPatience, gone)
}

// write replaces the file in one step, so that no launcher reads half of it.
func (c contact) write(path string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// difference says how the gateway's idea of a job's sites is out of date, or returns "".
func (c contact) difference(file *sites.File, own string) string {
	for _, site := range file.Sites {
		switch known, ok := c.Sites[site.Name]; {
		case !ok:
			return fmt.Sprintf("no site %q", site.Name)
		case known.Key != peerOf(site).Key:
			return fmt.Sprintf("another key for site %q", site.Name)
		case known != peerOf(site), site.Name == own && c.Inside != site.Inside:
			return fmt.Sprintf("another address for site %q", site.Name)
		}
	}
	return ""
}

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("locked")

// LockFile takes a lock, syscall.LOCK_SH or LOCK_EX, without waiting. It lasts until
// every process that has the returned file has closed it or died.
func LockFile(path string, kind int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), kind|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, fmt.Errorf("locking %s: %w (set FARSPAN_HOME to a folder that supports flock)", path, err)
	}
	return file, nil
}

// newTicket returns a launcher's ticket, with a fresh secret, for a gateway that accepts on l.
func newTicket(l net.Listener) wire.Ticket {
	return wire.Ticket{Network: l.Addr().Network(), Address: l.Addr().String(), Secret: wire.NewSecret()}
}

func listenLoopback() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
