package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/sketch"
)

// spends checks that in a record a rank has spent at least some seconds on one activity.
func spends(ts *testscript.TestScript, negated bool, args []string) {
	activities := []string{"computing", "on-site", "on-wide-area"}
	if negated || len(args) != 4 || !slices.Contains(activities, args[3]) {
		ts.Fatalf("usage: spends RECORD RANK SECONDS %v", activities)
	}
	r, err := record.Load(ts.MkAbs(args[0]))
	ts.Check(err)
	number, err := strconv.Atoi(args[1])
	ts.Check(err)
	least, err := strconv.ParseFloat(args[2], 64)
	ts.Check(err)
	var ranks []record.Rank
	for _, site := range r.Sites {
		ranks = append(ranks, site.Ranks...)
	}
	t := ranks[number].Times
	ts.Logf("%+v", t)
	if got := []float64{t.Compute, t.SiteWait, t.WideWait}[slices.Index(activities, args[3])]; got < least {
		ts.Fatalf("rank %d has spent %v s of %v s %s", number, got, t.Total(), args[3])
	}
}

// recordJob is a run with --record path, whose program is during.
func recordJob(t *testing.T, path, job string, during func() error) error {
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	cmd.SetErr(io.Discard)
	return recordTo(cmd, path, func(save func(*record.Record) error) error {
		if err := during(); err != nil {
			return err
		}
		r := sketch.Run([]record.Site{sketch.Site("a", "#")})
		r.Job = job
		return save(r)
	})
}

func succeeds() error { return nil }

// inFolderWithRecord goes to a new folder with the record of the job "first" in run.json.
func inFolderWithRecord(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := recordJob(t, "run.json", "first", succeeds); err != nil {
		t.Fatal(err)
	}
}

// wantOnlyRecord checks that one file matches pattern, and that it is job's record.
func wantOnlyRecord(t *testing.T, pattern, job string) {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	if len(files) != 1 {
		t.Fatalf("the files are %v", files)
	}
	if r, err := record.Load(files[0]); err != nil || r.Job != job {
		t.Errorf("%s holds %+v, %v, and not the record of %q", files[0], r, err, job)
	}
}

func TestARecordKeepsItsLinkAndPermissionsThroughAFailedRun(t *testing.T) {
	inFolderWithRecord(t)
	if err := errors.Join(os.Chmod("run.json", 0o600), os.Symlink("run.json", "latest.json")); err != nil {
		t.Fatal(err)
	}
	if err := recordJob(t, "latest.json", "failed", func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	wantOnlyRecord(t, "run.json.previous", "first")
	if err := recordJob(t, "latest.json", "last", succeeds); err != nil {
		t.Fatal(err)
	}
	wantOnlyRecord(t, "run.json*", "last")
	if info, err := os.Stat("run.json"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the record is now %v, %v", info, err)
	}
}

func TestSitesThatShareAFolderMayRecordToOneFile(t *testing.T) {
	inFolderWithRecord(t)
	if err := recordJob(t, "run.json", "second", func() error { return recordJob(t, "run.json", "second", succeeds) }); err != nil {
		t.Fatal(err)
	}
	wantOnlyRecord(t, "run.json*", "second")
}

func TestARecordReplacesNothingElse(t *testing.T) {
	inFolderWithRecord(t)
	wantFault := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	output := func(path string) error { return os.WriteFile(path, []byte("results"), 0o600) }
	unreached := func() error { return errors.New("the job has started") }
	if err := output("run.json.previous"); err != nil {
		t.Fatal(err)
	}
	wantFault(recordJob(t, "run.json", "", unreached), "run.json.previous: not a run record")
	wantFault(recordJob(t, "missing/run.json", "", unreached), "cannot write missing/run.json")
	wantFault(recordJob(t, "out", "rescued", func() error { return output("out") }), "so the record goes to out.")
	wantOnlyRecord(t, "run.json", "first")
	wantOnlyRecord(t, "out.*", "rescued")
	for _, path := range []string{"run.json.previous", "out"} {
		if text, err := os.ReadFile(path); string(text) != "results" {
			t.Errorf("%s now holds %q, %v", path, text, err)
		}
	}
}
