package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// What one user may take of a gateway. Its owner is held to the gateway's own limits alone.
const (
	maxUserJobs        = 64
	maxUserConnections = 1 << 14
	defaultUserMemory  = 2 << 30

	// auditInterval is how often a connected user's credential and queues are looked at.
	auditInterval = time.Second
)

// A User is the holder of a credential.
type User struct{ Name, Secret string }

// owner stands for whoever proves the gateway's own secret.
var owner = User{Name: wire.Owner}

var errRevoked = errors.New("its user's credential was revoked")

// An account is a user's connections, each with its job once it has one. The gateway's mu guards it.
type account struct {
	conns   map[*wire.Conn]*job
	revoked bool
	empty   chan struct{} // closed when the last connection has left
}

// identify returns the secret that a client must prove for the number in its
// handshake, or "" if none will do. A process has a job, and a launcher has none.
func (g *gateway) identify(number uint64) (secret string, user User, j *job) {
	switch {
	case number == 0:
		return g.cfg.Secret, owner, nil
	case wire.IsUserNumber(number) && g.cfg.Users != nil:
		user, err := g.cfg.Users(number)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			g.refusals.Do(func() { g.log.Warn("cannot read a credential", "error", err) })
		}
		return user.Secret, user, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if j = g.numbered[uint32(number)]; j == nil || uint64(j.number) != number {
		return "", User{}, nil
	}
	return j.secret, j.user, j
}

// connectionLimit leaves the others half of the gateway's descriptors.
func connectionLimit() int {
	var descriptors syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors) // fails only for an unknown resource
	return int(min(descriptors.Cur/2, maxUserConnections))
}

// enter puts a connection on its user's account, until the caller calls leave.
func (g *gateway) enter(user User, conn *wire.Conn, j *job) (leave func(), err error) {
	if user == owner {
		return func() {}, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	a := g.accounts[user]
	if a == nil {
		a = &account{conns: map[*wire.Conn]*job{}, empty: make(chan struct{})}
		g.accounts[user] = a
		g.running.Go(func() { g.audit(user, a) })
	}
	if len(a.conns) > 0 && len(a.conns) >= connectionLimit() {
		err := fmt.Errorf("user %q has %d processes connected to the gateway, which is the limit", user.Name, len(a.conns))
		if j != nil {
			j.fail(err)
		}
		return nil, err
	}
	a.conns[conn] = j
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if delete(a.conns, conn); len(a.conns) == 0 {
			delete(g.accounts, user)
			close(a.empty)
		}
	}, nil
}

// allow checks that a user may open one more job. The caller holds mu.
func (g *gateway) allow(user User, open wire.Open) error {
	switch {
	case g.active >= maxJobs:
		return fmt.Errorf("the gateway has %d jobs, which is its limit", maxJobs)
	case user == owner:
		return nil
	case g.accounts[user].revoked:
		return errRevoked
	case len(open.Proofs) == 0:
		return wire.ErrNoToken
	}
	var running, lingering int
	for _, j := range g.numbered {
		if j.user != user {
			continue
		}
		if !j.ended() {
			running++
		} else if lingering++; lingering > maxUserJobs {
			j.stopTimer()
			j.forget()
		}
	}
	if running >= maxUserJobs {
		return fmt.Errorf("user %q has %d jobs at the gateway, which is the limit", user.Name, running)
	}
	return nil
}

// audit watches a user for as long as they are connected.
func (g *gateway) audit(user User, a *account) {
	limit := cmp.Or(g.cfg.UserMemory, defaultUserMemory)
	ticker := time.NewTicker(auditInterval)
	defer ticker.Stop()
	for {
		select {
		case <-a.empty:
			return
		case <-ticker.C:
		}
		// A file system that fails for a moment revokes nothing.
		now, err := g.cfg.Users(wire.UserNumber(user.Name))
		revoked := errors.Is(err, fs.ErrNotExist) || err == nil && now != user

		g.mu.Lock()
		if revoked && !a.revoked {
			a.revoked = true
			g.log.Info("credential revoked", "user", user.Name)
			for j := range a.holdings() {
				g.evict(a, j, errRevoked)
			}
		}
		if heaviest, total := a.weigh(); total > limit {
			g.evict(a, heaviest, fmt.Errorf("the gateway held over %d MiB for user %q, most of it for this job", limit>>20, user.Name))
		}
		g.mu.Unlock()
	}
}

// evict ends one of an account's jobs or, for nil, its connections that have none.
func (g *gateway) evict(a *account, j *job, cause error) {
	if j != nil {
		j.fail(cause)
		return
	}
	for conn, j := range a.conns {
		if j == nil {
			g.running.Go(conn.Close)
		}
	}
}

// holdings returns the bytes held for each job that has not ended and, under nil, for any connections without a job.
func (a *account) holdings() map[*job]int64 {
	held := map[*job]int64{}
	for conn, j := range a.conns {
		if j == nil || !j.ended() { // the others are about to be closed
			held[j] += conn.Held()
		}
	}
	for j := range held {
		if j != nil {
			held[j] += j.held()
		}
	}
	return held
}

// weigh returns the job for which the most bytes are held, and the bytes held for them all.
func (a *account) weigh() (heaviest *job, total int64) {
	var most int64
	for j, bytes := range a.holdings() {
		if total += bytes; bytes > most {
			heaviest, most = j, bytes
		}
	}
	return heaviest, total
}

// held returns the bytes of the job's tables, and those that wait for its links or for it to form.
func (j *job) held() int64 {
	const perRank = 8
	bytes := perRank * int64(len(j.hosts))
	for _, m := range j.members {
		if m.route != nil {
			bytes += perRank*int64(m.part.ranks) + m.route.held()
		}
	}
	for _, p := range j.processes {
		for i := range p.windows {
			bytes += p.windows[i].small.used.Load() + p.windows[i].body.used.Load()
		}
	}
	return bytes
}
