// Package stored holds what the readers of all the file formats share: the
// values of a header, the rules for a band, and ways to present samples.
package stored

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A File is what a reader needs of an *os.File.
type File interface {
	io.ReaderAt
	Name() string
	Stat() (fs.FileInfo, error)
}

// Contents is what a reader finds, even if that is not enough for a search.
type Contents struct {
	recording.Recording

	Bits    int      // of a value as it is stored
	Threads [][]int  // of VDIF: for each run of channels, the thread of each polarisation
	Unsided bool     // nothing says which sideband it is
	Lacks   []string // what a search would need, each with the flag that gives it

	// Damage says what was cut off or lost, as of the last Grow.
	Damage func() []string
}

// Warnf adds a warning.
func (c *Contents) Warnf(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// Size returns the bytes that file holds by now.
func Size(file File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Peek returns the n bytes at offset, or as many as there are.
func Peek(file File, offset int64, n int) ([]byte, error) {
	buf := make([]byte, n)
	n, err := file.ReadAt(buf, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buf[:n], err
}

// Fill reads bytes that the file has been seen to hold.
func Fill(file File, dst []byte, offset int64) error {
	n, err := file.ReadAt(dst, offset)
	if n == len(dst) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s has shrunk since it was opened", file.Name())
	}
	return err
}

// Named puts the file's name before err, if there is one.
func Named(file File, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", file.Name(), err)
}

// TooShortf returns an error that matches recording.ErrTooShort.
func TooShortf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", recording.ErrTooShort, fmt.Sprintf(format, args...))
}
