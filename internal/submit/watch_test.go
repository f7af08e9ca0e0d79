package submit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A queue is a scheduler whose job is in whatever state a function of its age says.
type queue struct {
	born           time.Time
	state          func(age time.Duration) string // as squeue gives it; "" if Slurm is down
	looks, cancels int
}

func (q *queue) look(context.Context) (sighting, error) {
	q.looks++
	if state := q.state(time.Since(q.born)); state != "" {
		return (&slurmJob{ID: "7"}).interpret(state, "N/A", "n1", "Priority"), nil
	}
	return sighting{}, errors.New("down")
}

func (q *queue) cancel(context.Context) error { q.cancels++; return nil }

// watchQueue returns what the user would be told of a job.
func watchQueue(t *testing.T, q *queue, cancel <-chan struct{}) (told []string) {
	t.Helper()
	f := folder(t.TempDir())
	writeFile(t, f.path(tokenFile), "secret")
	q.born = time.Now()
	w := watcher{folder: f, scheduler: q, pace: slurmPace, slurmJob: "7", cancel: cancel, report: func(e event) {
		if e.Status != nil {
			e.Note = describe(*e.Status)
		}
		told = append(told, e.Note)
	}}
	end := must(w.watch(t.Context()))
	if f.has(tokenFile) {
		t.Error("the token is left")
	}
	if again := must((&watcher{folder: f}).watch(t.Context())); again != end {
		t.Errorf("the next watcher finds %v, not %v", again, end)
	}
	return append(told, describe(end.Status))
}

func TestSlurmIsAskedGentlyAndMayBeDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &queue{state: func(age time.Duration) string {
			return []string{"PENDING", "", "PENDING", "RUNNING", "COMPLETING", "TIMEOUT"}[age/(10*time.Minute)]
		}}
		want := []string{
			"queued as Slurm job 7 (Priority)", "cannot see the part's state, and will ask again: down",
			"running as Slurm job 7 (on n1)", "failed: Slurm job 7 reached its time limit",
		}
		if told := watchQueue(t, q, nil); !slices.Equal(told, want) {
			t.Errorf("told %q", told)
		}
		if q.looks > 50+10 {
			t.Errorf("asked %d times in 50 minutes", q.looks)
		}
	})
}

func TestCancellingDoesNotHideWhatSlurmDid(t *testing.T) {
	cancelled := make(chan struct{})
	close(cancelled)
	for before, want := range map[string]string{"RUNNING": "cancelled", "COMPLETING": "failed: Slurm job 7 was cancelled"} {
		synctest.Test(t, func(t *testing.T) {
			q := &queue{state: func(age time.Duration) string { return []string{before, "CANCELLED"}[min(age/time.Second, 1)] }}
			if told := watchQueue(t, q, cancelled); told[len(told)-1] != want || (q.cancels > 0) != (before == "RUNNING") {
				t.Errorf("%s: told %q after %d cancellations", before, told, q.cancels)
			}
		})
	}
}

func TestOutputIsCompleteOnAFileSystemThatLags(t *testing.T) {
	for lag, want := range map[time.Duration]string{
		time.Minute: "first (failed with status 3) last error",
		time.Hour:   "first the end of the output may be missing",
	} {
		synctest.Test(t, func(t *testing.T) {
			f := folder(t.TempDir())
			writeFile(t, f.path(stdoutFile), "first ")
			// What a compute node wrote appears in the worst order, after Slurm has called the job over.
			for i, file := range [][2]string{{exitFile, "3 1"}, {exitFile, "3 11 5\n"}, {stdoutFile, "first last "}, {stderrFile, "error"}} {
				defer time.AfterFunc(lag+time.Duration(i)*3*time.Second, func() { _ = os.WriteFile(f.path(file[0]), []byte(file[1]), 0o600) }).Stop()
			}
			ended := make(chan ending, 1)
			ended <- ending{Status{State: Failed}, true}
			var got strings.Builder
			err := (&tail{folder: f, send: func(e event) {
				if fmt.Fprintf(&got, "%s%s", e.Data, e.Note); e.Status != nil {
					fmt.Fprintf(&got, "(%s) ", describe(*e.Status))
				}
			}}).follow(t.Context(), ended)
			if text, _, _ := strings.Cut(got.String(), ";"); err != nil || text != want {
				t.Errorf("after %v: got %q, %v", lag, text, err)
			}
		})
	}
}
