package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// writeWhole gives path what write writes, or leaves it as it was.
func writeWhole(path string, write func(io.Writer) error) error {
	draft, err := createDraft(path)
	if err != nil {
		return err
	}
	if err = cmp.Or(write(draft), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", path, err), os.Remove(draft.Name()))
	}
	return nil
}

// checkWritable reports whether writeWhole could start on path.
func checkWritable(path string) error {
	draft, err := createDraft(path)
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

// createDraft creates an empty file that can be renamed to path.
func createDraft(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	// Unlike os.CreateTemp, this leaves the permissions to the user's umask.
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".farspan-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return draft, nil
}
