package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// writeWhole gives path what write writes, or leaves it as it was. Meanwhile SIGINT
// and SIGTERM end write's context instead of the process, so that no draft is left.
func writeWhole(ctx context.Context, path string, write func(context.Context, io.Writer) error) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	draft, target, err := createDraft(path)
	if err != nil {
		return err
	}
	if err = cmp.Or(write(ctx, draft), draft.Sync(), draft.Close(), context.Cause(ctx)); err == nil {
		err = os.Rename(draft.Name(), target)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", path, err), os.Remove(draft.Name()))
	}
	return nil
}

// checkWritable reports whether writeWhole could start on path.
func checkWritable(path string) error {
	draft, _, err := createDraft(path)
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

// holdsOther reports whether path is a file that an output must not replace:
// one that is not empty, and that isOurs does not know for an earlier output.
func holdsOther(path string, isOurs func(io.Reader) (bool, error)) (bool, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false, nil //nolint:nilerr // checkWritable names whatever else is wrong with the path
	}
	old, err := os.Open(path)
	if err != nil {
		return false, err
	}
	ours, err := isOurs(old)
	return err == nil && !ours, errors.Join(err, old.Close())
}

// createDraft creates an empty file to be renamed to target: path, or the file that it
// links to. A rename would get past that file's permissions, so they are heeded here.
func createDraft(path string) (draft *os.File, target string, err error) {
	target, mode := path, os.FileMode(0o666) // less the user's umask, unlike os.CreateTemp's
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return nil, "", fmt.Errorf("cannot write %s: it is not a regular file", path)
		}
		mode = old.Mode().Perm()
		target, err = filepath.EvalSymlinks(path)
		if err := cmp.Or(err, unix.Access(path, unix.W_OK)); err != nil {
			return nil, "", fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
	draft, err = os.OpenFile(filepath.Join(filepath.Dir(target), ".farspan-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, "", fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return draft, target, nil
}
