// Package input opens a recording in any of the formats that the search reads,
// which it tells apart by their content.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A File is what is needed of an *os.File. Errors call it by its Name.
type File = stored.File

// An Input is an open recording. Its Data may be read concurrently, also during Grow,
// which is never nil. Neither reads again what lies well before the samples asked for.
type Input struct {
	stored.Contents
	Container string // the name of the files' format

	files   []File
	opened  []*os.File
	notes   []string // the warnings that are not of damage
	growing bool
}

// Open returns the recording in the files at paths, which may come in any order.
// It fails unless the recording can be searched.
func Open(paths []string, given recording.Given) (*Input, error) {
	return searchable(Inspect(paths, given))
}

// Read is Open for files that are open already, and that the caller closes.
func Read(files []File, given recording.Given) (*Input, error) {
	in := &Input{files: files}
	return searchable(in.orClose(in.read(given)))
}

// Inspect is Open without the checks of Searchable.
func Inspect(paths []string, given recording.Given) (*Input, error) {
	in := &Input{}
	for _, path := range paths {
		if _, err := in.open(path); err != nil {
			return in.orClose(err)
		}
	}
	return in.orClose(in.read(given))
}

func searchable(in *Input, err error) (*Input, error) {
	if err != nil {
		return nil, err
	}
	return in.orClose(stored.Named(in.files[0], in.Searchable()))
}

func (in *Input) orClose(err error) (*Input, error) {
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Input) open(path string) (File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe is refused, not waited for
	if err != nil {
		return nil, err
	}
	in.opened, in.files = append(in.opened, file), append(in.files, file)
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	return file, err
}

func (in *Input) read(given recording.Given) error {
	if len(in.files) == 0 {
		return errors.New("no file is given")
	}
	contents, err := in.readContainer(given)
	if err != nil {
		return err
	}
	in.Contents = *contents
	if !given.Start.IsZero() {
		in.Origin.Start = given.Start.UTC()
	}
	in.Origin.Source = cmp.Or(stored.OneLine(given.Source), in.Origin.Source)
	if in.Origin.Barycentred {
		in.Warnf("the file is barycentred, and so are its times and periods")
	}
	if in.Samples, err = in.Grow(); err != nil {
		return err
	}
	if in.notes, in.growing = in.Warnings, given.Growing; !in.growing {
		in.Warnings = in.WarningsByNow()
	}
	return nil
}

// WarningsByNow returns the Warnings, with what was cut off or lost as of the last Grow.
// Those of a file that is growing leave that out.
func (in *Input) WarningsByNow() []string { return slices.Concat(in.notes, in.Damage()) }

// Searchable reports what keeps the recording from being searched, if anything does.
// One that is growing may have no samples yet.
func (in *Input) Searchable() error {
	if len(in.Lacks) > 0 {
		return fmt.Errorf("a search needs what the file does not say: %s", strings.Join(in.Lacks, "; "))
	}
	if err := in.Format.Check(); err != nil {
		return err
	}
	if in.Samples == 0 && !in.growing {
		return stored.TooShortf("it holds no complete sample")
	}
	return nil
}

// Uses reports whether info is of one of the recording's files, such as the .inf beside a .dat.
func (in *Input) Uses(info fs.FileInfo) bool {
	return slices.ContainsFunc(in.files, func(file File) bool {
		own, err := file.Stat()
		return err == nil && os.SameFile(own, info)
	})
}

// Close closes the files that were opened for in.
func (in *Input) Close() (err error) {
	for _, file := range in.opened {
		err = errors.Join(err, file.Close())
	}
	return err
}
