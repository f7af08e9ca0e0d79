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
	setAside       bool // previous holds the earlier record, moved by this run or by one that failed
}

// claimRecordFile checks that path can take a record. One that is there is moved aside: however
// this run ends, even by SIGKILL, that record is neither lost nor taken for this run's.
func claimRecordFile(path string) (*recordFile, error) {
	path = followLinks(path)
	if err := checkWritable(path); err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	f := &recordFile{path: path, previous: path + previousSuffix}
	earlier, err := holdsRecord(path)
	if err != nil {
		return nil, err
	}
	older, err := holdsRecord(f.previous)
	if !earlier {
		f.setAside = older && followLinks(f.previous) == f.previous && checkWritable(f.previous) == nil
		return f, nil
	}
	if err != nil {
		return nil, err
	}
	f.setAside = true
	return f, move(path, f.previous)
}

// followLinks returns the file that path stands for. That need not exist, as it does not after a failed run.
func followLinks(path string) string {
	const mostLinks = 40
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, _ := filepath.EvalSymlinks(filepath.Dir(path)) // Readlink has just been there
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

// move renames a file, unless another site that shares the folder has just done so.
func move(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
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
		if _, err = record.Load(path); errors.Is(err, fs.ErrNotExist) { // see move
			return false, nil
		}
	}
	if err != nil {
		return false, fmt.Errorf("--record replaces only a record, so give another name or remove the file: %w", err)
	}
	return true, nil
}

// save writes the record of a job that has succeeded.
func (f *recordFile) save(cmd *cobra.Command, r *record.Record) error {
	write := func(path string) error {
		return writeWhole(cmd.Context(), path, func(_ context.Context, w io.Writer) error { return r.Write(w) })
	}
	// The job may have written its own output there meanwhile.
	if _, err := holdsRecord(f.path); err != nil {
		rescue := fmt.Sprintf("%s.%s", f.path, r.Started.Format("20060102-150405.000"))
		return errors.Join(fmt.Errorf("%s now holds something else, so the record goes to %s", f.path, rescue), write(rescue))
	}
	target := f.path
	if f.setAside {
		target = f.previous // so that the new record gets the earlier one's permissions
	}
	if err := write(target); err != nil {
		return err
	}
	f.setAside = false
	if err := move(target, f.path); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "the run's record is in %s\n", f.path)
	return nil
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
