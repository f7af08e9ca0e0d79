package submit

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/internal/launch"
)

// startKeeper starts a process that calls [Agent.Keep], if the part needs one and has none.
func (a Agent) startKeeper(f folder, s start) error {
	if s.Slurm == nil || f.has(endedFile) {
		return nil
	}
	lock, err := launch.LockFile(f.path(lockFile), syscall.LOCK_EX)
	if errors.Is(err, launch.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	cmd := exec.Command(a.Self, AgentCommand, string(f))
	cmd.Stdin = lock
	return startDetached(cmd)
}

// Keep stays on the login node while the batch job in a part's folder lasts, whether or
// not a terminal follows it. It keeps the site's gateway up, which the job cannot start
// from a compute node, and removes the token of a job that leaves the queue without running.
func (a Agent) Keep(ctx context.Context, dir string) error {
	f := folder(dir)
	s, err := load[start](f, startedFile)
	if err != nil {
		return err
	}
	over := make(chan struct{})
	var holding sync.WaitGroup
	defer holding.Wait()
	defer close(over)
	holding.Go(func() {
		for pace := (backoff{least: time.Second, most: time.Minute}); a.holdGateway(ctx, f, s.role, over) != nil; {
			select { // a centre may stop daemons; the job itself reports a gateway that stays away
			case <-time.After(pace.next()):
			case <-over:
				return
			}
		}
	})
	w := s.watcher(f)
	w.pace, w.report = keeperPace, func(event) {}
	_, err = w.watch(ctx)
	return err
}

// holdGateway does nothing for a site whose gateway runs beside its ranks.
func (a Agent) holdGateway(ctx context.Context, f folder, r role, until <-chan struct{}) error {
	file, site, err := f.sites(r)
	if err != nil || !launch.OnLoginNode(site) {
		return err
	}
	return launch.Hold(ctx, launch.Job{Name: "submitted " + r.ID, Sites: file}, r.Site, a.Gateway(f.path(sitesFile), r.Site), until)
}
