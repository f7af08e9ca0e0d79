package submit

import (
	"context"
	"os"
	"time"
)

// A scheduler knows a part from outside: Slurm, or the system's table of processes.
type scheduler interface {
	look(ctx context.Context) (sighting, error)
	// cancel is called after each look at a cancelled part, until that is ending.
	cancel(ctx context.Context) error
}

// A sighting is what a scheduler says of a part. The zero value is one that runs.
type sighting struct {
	queued, ending, over bool
	detail               string
	succeeded            bool
	verdict              bool // the scheduler itself ended the part
	lags                 bool // the part may have written on another host
}

// An ending is how a part ended.
type ending struct {
	Status
	Lags bool // as in sighting
}

// A backoff is a pause that doubles each time that it is taken, from least to most.
type backoff struct{ least, most, now time.Duration }

func (b *backoff) next() time.Duration {
	b.now = min(max(2*b.now, b.least), b.most)
	return b.now
}

func (b *backoff) reset() { b.now = 0 }

// filePace is for looking at files, which a centre's servers feel too.
var filePace = backoff{least: 25 * time.Millisecond, most: time.Second}

// A watcher follows a part's state. It asks the scheduler ever less often, and starts
// afresh when the part's files show that something has happened.
type watcher struct {
	folder    folder
	scheduler scheduler
	pace      backoff
	slurmJob  string
	cancel    <-chan struct{} // closed to cancel the part
	report    func(event)     // gets each new status but the last, and troubles

	cancelling bool
	last       Status
	trouble    string
}

// signs are the files whose appearance means news.
type signs struct{ started, cancelled, exited bool }

// watch returns once the part has ended, and then removes its token.
func (w *watcher) watch(ctx context.Context) (ending, error) {
	var seen signs
	var due time.Time
	for files := filePace; ; {
		if e, err := load[ending](w.folder, endedFile); err == nil {
			return e, nil
		}
		exit := w.folder.exit()
		if now := (signs{w.folder.has(stdoutFile), w.folder.has(cancelledFile), exit != nil}); now != seen {
			seen, due = now, time.Time{}
			w.pace.reset()
		}
		if !time.Now().Before(due) {
			if e, over := w.look(ctx, exit); over {
				_ = os.Remove(w.folder.path(tokenFile)) // a script that ran has done so
				_ = save(w.folder, endedFile, e)        // if the disk is full, the next watcher asks again
				return e, nil
			}
			due = time.Now().Add(w.pace.next())
		}
		select {
		case <-time.After(min(files.next(), time.Until(due))):
		case <-w.cancel:
			w.cancel, w.cancelling, due = nil, true, time.Time{}
			files.reset()
		case <-ctx.Done():
			return ending{}, context.Cause(ctx)
		}
	}
}

func (w *watcher) look(ctx context.Context, exit *exit) (e ending, over bool) {
	if exit != nil && exit.status == 0 { // whatever the scheduler has left to do
		return w.conclude(sighting{lags: true}), true
	}
	seen, err := w.scheduler.look(ctx)
	if seen.over {
		return w.conclude(seen), true
	}
	// Looking first tells a part that is cancelled here from one that something else has ended.
	if w.cancelling && !seen.ending && exit == nil {
		_ = w.folder.write(cancelledFile, nil) // without it, the part counts as failed
		if err := w.scheduler.cancel(ctx); err != nil {
			w.complain("cannot cancel the part: " + err.Error())
		}
		return ending{}, false
	}
	status := Status{State: Running, Detail: seen.detail, SlurmJob: w.slurmJob}
	switch {
	case err != nil:
		w.complain("cannot see the part's state, and will ask again: " + err.Error())
		status.State = Unknown
	case seen.queued:
		status.State = Queued
	}
	if status != w.last && (w.last.State == "" || err == nil && !seen.ending) {
		w.last = status
		w.report(event{Status: &status})
	}
	return ending{}, false
}

func (w *watcher) complain(trouble string) {
	if trouble != w.trouble {
		w.trouble = trouble
		w.report(event{Note: trouble})
	}
}

// conclude weighs the script's own word, which may not have arrived, against the scheduler's.
func (w *watcher) conclude(seen sighting) ending {
	e := ending{Status{State: Failed, SlurmJob: w.slurmJob}, seen.lags || w.slurmJob != "" && w.folder.has(stdoutFile)}
	exit := w.folder.exit()
	if exit != nil {
		e.ExitStatus = &exit.status
	}
	switch {
	case exit != nil && exit.status == 0, exit == nil && seen.succeeded:
		e.State = Succeeded
	case w.folder.has(cancelledFile):
		e.State = Cancelled
	case seen.verdict || exit == nil:
		e.Detail = seen.detail
	}
	return e
}
