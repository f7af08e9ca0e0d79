package input

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/dada"
	"github.com/farspan-hpc/farspan/apps/pulsar/guppi"
	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/presto"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/sigproc"
	"github.com/farspan-hpc/farspan/apps/pulsar/vdif"
)

// The values of Input.Container.
const (
	DADA    = "PSRDADA"
	GUPPI   = "GUPPI raw"
	VDIF    = "VDIF"
	SIGPROC = "SIGPROC"
	PRESTO  = "PRESTO"
)

// startSize is enough of a file to tell its format.
const startSize = 4096

// foreign gives the first bytes of formats that people may bring, but that are not read.
var foreign = []struct{ magic, name string }{
	{"SIMPLE  =", "FITS, such as PSRFITS"},
	{"\x89HDF", "HDF5"},
	{"\xed\xde\xad\xab", "Mark 5B"},
	{"\x1f\x8b\x08", "compressed by gzip"},
	{"\x28\xb5\x2f\xfd", "compressed by zstd"},
	{"version https://git-lfs", "a Git LFS pointer"},
}

func recognise(file File) (container string, err error) {
	start, err := stored.Peek(file, 0, startSize)
	if err != nil {
		return "", err
	}
	for _, f := range foreign {
		if bytes.HasPrefix(start, []byte(f.magic)) {
			return "", fmt.Errorf("%w: it is %s", recording.ErrUnknownFormat, f.name)
		}
	}
	isVDIF, err := vdif.Recognise(file)
	mayBeVDIF, suffix := errors.Is(err, recording.ErrTooShort), strings.ToLower(filepath.Ext(file.Name()))
	switch {
	case err != nil && !mayBeVDIF:
		return "", err
	case guppi.Recognise(start):
		return GUPPI, nil
	case sigproc.Recognise(start):
		return SIGPROC, nil
	case dada.Recognise(start):
		return DADA, nil
	case presto.Recognise(start):
		return PRESTO, nil
	case isVDIF || suffix == ".vdif": // a single frame has only its name to tell it by
		return VDIF, nil
	case suffix == ".dat": // and so have bare numbers
		return PRESTO, nil
	case len(start) < startSize || mayBeVDIF:
		return "", undecidedError{}
	}
	return "", recording.ErrUnknownFormat
}

// An undecidedError is that of a file in no known format so far.
type undecidedError struct{}

func (undecidedError) Error() string {
	return recording.ErrUnknownFormat.Error() + ", or too little of one to tell"
}

func (undecidedError) Unwrap() error { return recording.ErrTooShort }

func (in *Input) readContainer(given recording.Given) (*stored.Contents, error) {
	first := in.files[0]
	for _, file := range in.files {
		container, err := recognise(file)
		if err != nil {
			return nil, stored.Named(file, err)
		}
		if file != first && container != in.Container {
			return nil, fmt.Errorf("%s is %s but %s is %s, so they are not one recording", first.Name(), in.Container, file.Name(), container)
		}
		in.Container = container
	}
	if in.Container != VDIF && (given.Threads != "" || given.Pairs) {
		return nil, fmt.Errorf("--vdif-threads and --vdif-pairs are for VDIF, but %s is %s", first.Name(), in.Container)
	}
	switch in.Container {
	case DADA:
		return dada.Read(in.files, given)
	case GUPPI:
		return guppi.Read(in.files, given)
	case PRESTO:
		return in.readPresto(given)
	}
	if len(in.files) > 1 {
		return nil, errSeveral(in.Container)
	}
	read := sigproc.Read
	if in.Container == VDIF {
		read = vdif.Read
	}
	contents, err := read(first, given)
	return contents, stored.Named(first, err)
}

func errSeveral(container string) error {
	return fmt.Errorf("only %s and %s files make up a series; give one %s file at a time", DADA, GUPPI, container)
}

// readPresto takes a .dat, an .inf or both, and opens the one that is not given.
func (in *Input) readPresto(given recording.Given) (contents *stored.Contents, err error) {
	var dat, inf File
	for _, file := range slices.Clone(in.files) {
		role := &inf
		if strings.EqualFold(filepath.Ext(file.Name()), ".dat") {
			role = &dat
		}
		if *role != nil || stem(file) != stem(in.files[0]) {
			return nil, errSeveral(PRESTO)
		}
		*role = file
	}
	if dat == nil {
		if dat, err = in.open(stem(inf) + ".dat"); err != nil {
			return nil, fmt.Errorf("%s describes a series: %w", inf.Name(), err)
		}
	}
	if inf == nil {
		inf, err = in.open(stem(dat) + ".inf")
		if errors.Is(err, fs.ErrNotExist) && given.SampleTime == 0 {
			return nil, fmt.Errorf("%s has no %s.inf beside it; if it is a series of float32 values, give --sample-time SECONDS", dat.Name(), stem(dat))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return presto.Read(dat, inf, given)
}

func stem(file File) string { return strings.TrimSuffix(file.Name(), filepath.Ext(file.Name())) }
