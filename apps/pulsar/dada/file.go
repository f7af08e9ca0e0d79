package dada

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// Read returns the recording in file, which must stay open while it is used.
// The file's length decides the number of samples, as FILE_SIZE is only what
// the recorder was asked for.
func Read(file *os.File) (recording.Recording, error) {
	info, err := file.Stat()
	if err != nil {
		return recording.Recording{}, err
	}
	if !info.Mode().IsRegular() {
		return recording.Recording{}, fmt.Errorf("%s is not a regular file", file.Name())
	}
	start := make([]byte, maxHeaderSize)
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return recording.Recording{}, err
	}
	h, err := ParseHeader(start[:n])
	if err != nil {
		return recording.Recording{}, fmt.Errorf("%s: %w", file.Name(), err)
	}
	size := info.Size() - int64(h.Size)
	return recording.Recording{
		Format:  h.Format,
		Samples: size / int64(h.Format.SampleBytes()),
		Data:    io.NewSectionReader(file, int64(h.Size), size),
	}, nil
}
