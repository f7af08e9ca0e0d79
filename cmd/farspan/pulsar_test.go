package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	dir, full := t.TempDir(), errors.New("disk full")
	path := filepath.Join(dir, "series.dat")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := writeWhole(t.Context(), path, func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, "half of the new")
		return errors.Join(err, full)
	})
	text, _ := os.ReadFile(path)
	files, _ := os.ReadDir(dir)
	if !errors.Is(err, full) || string(text) != "old" || len(files) != 1 {
		t.Errorf("got %v, with %q in the file and %v in its folder", err, text, files)
	}
}

func TestASignalLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	err := writeWhole(t.Context(), filepath.Join(dir, "series.dat"), func(ctx context.Context, _ io.Writer) error {
		err := syscall.Kill(os.Getpid(), syscall.SIGTERM)
		if err == nil {
			<-ctx.Done()
		}
		return err
	})
	if files, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "terminated") || len(files) > 0 {
		t.Errorf("got %v, with %v in the folder", err, files)
	}
}

func TestProgressInALogIsAFewPlainLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for perRecord, lines := range map[time.Duration]int{time.Microsecond: 0, time.Second: 10} {
			var log strings.Builder
			progress := &searchProgress{out: &log}
			for done := range int64(1001) {
				progress.show(done, 1000)
				time.Sleep(perRecord)
			}
			progress.end()
			if got := log.String(); strings.Count(got, "%\n") != lines || strings.ContainsAny(got, "\r\x1b") {
				t.Errorf("at %v a record, want %d lines, got %q", perRecord, lines, got)
			}
		}
	})
}
