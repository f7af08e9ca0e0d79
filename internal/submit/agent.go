package submit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/internal/launch"
)

var (
	slurmPace  = backoff{least: 500 * time.Millisecond, most: time.Minute}
	keeperPace = backoff{least: time.Minute, most: time.Minute}
	plainPace  = backoff{least: 100 * time.Millisecond, most: time.Second}
)

// startPatience is how long another agent may be seen to take over starting a part.
const startPatience = 5 * time.Minute

// An Agent acts for a [Submission] at one site, in the folder that the job file gives.
type Agent struct {
	Self string // the path of farspan
	// Gateway returns the command that starts a detached gateway, as [launch.Open] wants it.
	Gateway func(sitesPath, site string) []string
}

// Serve meets one request, and reports any trouble with it to the other end.
func (a Agent) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	fmt.Fprintf(out, "\n%s%s\n", greeting, version)
	requests := json.NewDecoder(in)
	var first request
	if err := requests.Decode(&first); errors.Is(err, io.EOF) {
		return nil // another site could not be reached
	} else if err != nil {
		return err
	}
	var sending sync.Mutex
	events := json.NewEncoder(out)
	send := func(e event) {
		sending.Lock()
		defer sending.Unlock()
		_ = events.Encode(e) // a connection that is lost ends the input too
	}

	attached, detach := context.WithCancel(ctx)
	defer detach()
	cancelled := make(chan struct{})
	go func() { // ends with the process, since nothing interrupts a read
		defer detach()
		cancel := sync.OnceFunc(func() { close(cancelled) })
		for r, err := first, error(nil); err == nil; err = requests.Decode(&r) {
			if r.Cancel {
				cancel()
			}
		}
	}()

	path, err := filepath.Abs(first.Folder)
	if err == nil && first.Start != nil {
		err = a.start(ctx, folder(path), first.Start, send) // to its end, so that no job is queued unrecorded
	}
	if err == nil {
		err = a.attend(attached, folder(path), first.Output, cancelled, send)
	}
	if err == nil && first.Record {
		sendRecord(attached, folder(path), send)
	}
	if err == nil {
		send(event{Done: true})
	} else if attached.Err() == nil {
		send(event{Error: err.Error()})
	}
	return nil
}

// start leaves nothing behind if it fails.
func (a Agent) start(ctx context.Context, f folder, d *delivery, send func(event)) (err error) {
	if err := os.Mkdir(string(f), 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(string(f)))
		}
	}()
	if err := f.fill(d); err != nil {
		return err
	}
	if err := a.check(ctx, f, d); err != nil {
		return err
	}
	s, remarks := start{role: d.role}, ""
	if d.Slurm {
		s.Slurm, remarks, err = startBatch(ctx, f)
	} else {
		s.Plain, err = startPlain(f)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(save(f, startedFile, s), a.startKeeper(f, s)); err != nil {
		return errors.Join(err, s.watcher(f).scheduler.cancel(ctx))
	}
	if remarks != "" {
		send(event{Note: remarks})
	}
	return nil
}

// check finds the faults that would otherwise show only after hours in the queue.
func (a Agent) check(ctx context.Context, f folder, d *delivery) error {
	if err := cmp.Or(checkSyntax(ctx, "the command", d.Command), checkSyntax(ctx, "the script that --dry-run shows", d.Script)); err != nil || !d.Slurm {
		return err
	}
	now := make(chan struct{})
	close(now)
	if err := a.holdGateway(ctx, f, d.role, now); err != nil {
		return err
	}
	_, site, err := f.sites(d.role)
	if err != nil {
		return err
	}
	return launch.CheckBatch(ctx, site, func() string { return likelyNodes(ctx, f) })
}

func checkSyntax(ctx context.Context, what, text string) error {
	bash := exec.CommandContext(ctx, "bash", "-O", "extglob", "-n")
	bash.Stdin = strings.NewReader(text)
	if output, err := bash.CombinedOutput(); err != nil {
		return fmt.Errorf("bash cannot read %s: %s", what, strings.NewReplacer("bash: ", "", "\n", "; ").Replace(strings.TrimSpace(string(output))))
	}
	return nil
}

func (s start) watcher(f folder) *watcher {
	if s.Slurm != nil {
		return &watcher{folder: f, scheduler: s.Slurm, slurmJob: s.Slurm.ID, pace: slurmPace}
	}
	s.Plain.folder = f
	return &watcher{folder: f, scheduler: s.Plain, pace: plainPace}
}

// attend reports on a part until it has ended.
func (a Agent) attend(ctx context.Context, f folder, from *offsets, cancel <-chan struct{}, send func(event)) error {
	s, err := awaitStart(ctx, f)
	if err != nil {
		return err
	}
	if err := a.startKeeper(f, s); err != nil { // in case a restart of this host has ended it
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	ended := make(chan ending, 1)
	// The output follows the first status, which says that the part has started.
	reported := make(chan struct{})
	noteReported := sync.OnceFunc(func() { close(reported) })
	w := s.watcher(f)
	w.cancel, w.report = cancel, func(e event) { send(e); noteReported() }
	g.Go(func() error {
		defer noteReported()
		e, err := w.watch(ctx)
		if err == nil {
			send(event{Status: &e.Status})
			ended <- e
		}
		return err
	})
	if <-reported; from != nil {
		g.Go(func() error { return (&tail{folder: f, sent: *from, send: send}).follow(ctx, ended) })
	}
	return g.Wait()
}

// awaitStart allows for an agent that is still starting the part, on a connection that has dropped.
func awaitStart(ctx context.Context, f folder) (start, error) {
	for deadline := time.Now().Add(startPatience); ; time.Sleep(filePace.most) {
		s, err := load[start](f, startedFile)
		switch {
		case !f.has("."):
			return s, fmt.Errorf("there is no %s", f)
		case !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) || ctx.Err() != nil:
			return s, err
		}
	}
}
