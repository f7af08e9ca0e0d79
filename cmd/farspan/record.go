package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/record"
)

// previousSuffix marks the last run's record while this run has left none.
const previousSuffix = ".previous"

func addRecordFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "record", "", "write where the whole job's time, bytes and energy went into this JSON `file`")
}

// A recordFile is where --record writes.
type recordFile struct {
	path, previous string
	setAside       bool
}

// claimRecordFile checks that path can take a record. One that is there is moved aside: however
// this run ends, even by SIGKILL, that record is neither lost nor taken for this run's.
func claimRecordFile(path string) (*recordFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil && isLink(path) {
		path = target
	}
	f := &recordFile{path: path, previous: path + previousSuffix}
	if err := checkWritable(path); err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	if earlier, err := holdsRecord(path); err != nil || !earlier {
		return f, err
	}
	if _, err := holdsRecord(f.previous); err != nil {
		return nil, err
	}
	f.setAside = true
	return f, os.Rename(path, f.previous)
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// holdsRecord returns an error if path holds anything else, so that a slip such as "--record sites.toml" destroys nothing.
func holdsRecord(path string) (bool, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Mode().IsRegular() && info.Size() == 0: // as from mktemp
		return false, nil
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s: not a regular file", path)
	case err == nil:
		_, err = record.Load(path)
	}
	if err != nil {
		return false, fmt.Errorf("--record replaces only a record, so give another name or remove the file: %w", err)
	}
	return true, nil
}

// save writes the record of a job that has succeeded.
func (f *recordFile) save(cmd *cobra.Command, r *record.Record) error {
	// The job may have written its own output there meanwhile.
	if _, err := holdsRecord(f.path); err != nil {
		rescue := fmt.Sprintf("%s.%s", f.path, r.Started.Format("20060102-150405.000"))
		return errors.Join(fmt.Errorf("%s now holds something else, so the record goes to %s", f.path, rescue), writeRecord(cmd, rescue, r))
	}
	if err := writeRecord(cmd, f.path, r); err != nil || !f.setAside {
		return err
	}
	f.setAside = false
	return os.Remove(f.previous)
}

func writeRecord(cmd *cobra.Command, path string, r *record.Record) error {
	err := writeWhole(cmd.Context(), path, func(_ context.Context, w io.Writer) error { return r.Write(w) })
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "the run's record is in %s\n", path)
	}
	return err
}

// recordTo has run make a record, and writes that to path. Without a path it only calls run, with nil.
func recordTo(cmd *cobra.Command, path string, run func(save func(*record.Record) error) error) error {
	if path == "" {
		return run(nil)
	}
	f, err := claimRecordFile(path)
	if err != nil {
		return err
	}
	err = run(func(r *record.Record) error { return f.save(cmd, r) })
	if f.setAside {
		fmt.Fprintf(cmd.ErrOrStderr(), "the earlier run's record is now %s\n", f.previous)
	}
	return err
}
