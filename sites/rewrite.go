package sites

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

const (
	lockWait = 10 * time.Second
	lockPoll = 20 * time.Millisecond
)

// rewrite replaces the file at path with what edit makes of its text, which is
// empty if there is no file, and reports whether it did: edit returns nil to
// leave the file alone. prepare runs last before the replacement.
//
// As git does, it writes the new text to PATH.lock, which only one process can
// create, and renames that into place. So readers see the old text or the new
// and no edit is lost, even on the cluster file systems that have no flock.
func rewrite(path string, edit func(text []byte) ([]byte, error), prepare func() error) (changed bool, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if link, err := os.Readlink(path); err == nil {
		return false, fmt.Errorf("%s is a link to %s, which cannot be reached", path, link)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return false, fmt.Errorf("%s is not an ordinary file", path)
	}
	lock, lockErr := createLock(path + ".lock")
	if lockErr == nil {
		defer func() {
			if !changed {
				_ = lock.Close() // it may be closed already, and is of no further use
				err = errors.Join(err, os.Remove(lock.Name()))
			}
		}()
	}

	text, mode, err := tomlfile.ReadFile(path)
	exists := !errors.Is(err, fs.ErrNotExist)
	if exists && err != nil {
		return false, err
	}
	if text, err = edit(text); err != nil || text == nil {
		return false, err // with nothing to write, a folder that is read-only is no fault
	}
	if lockErr != nil {
		return false, fmt.Errorf("cannot write %s: %w", path, lockErr)
	}
	if exists {
		if err := keepPermissions(lock, path, mode); err != nil {
			return false, err
		}
	}
	_, err = lock.Write(text)
	if err := errors.Join(err, lock.Sync(), lock.Close()); err != nil {
		return false, err
	}
	if err := prepare(); err != nil {
		return false, err
	}
	err = os.Rename(lock.Name(), path)
	return err == nil, err
}

func createLock(path string) (*os.File, error) {
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockPoll) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%s is in the way; if no other farspan is editing the file, remove it", path)
		}
	}
}

// keepPermissions gives the replacement of a file that file's mode and, where
// the user may, its group, through which a team shares it. Renaming would get
// past a file's being read-only, so that is checked here.
func keepPermissions(replacement *os.File, path string, mode fs.FileMode) error {
	old, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	info, err := old.Stat()
	if err := errors.Join(err, old.Close()); err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = replacement.Chown(-1, int(owner.Gid)) // refused to a user outside the group
	}
	return replacement.Chmod(mode)
}
