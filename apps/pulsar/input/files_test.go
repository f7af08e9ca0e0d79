package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A memory is a file whose bytes before some offset are gone, as a spooled pipe's are.
type memory struct {
	fs.FileInfo
	name      string
	data      []byte
	discarded int64
}

func named(name string, data []byte) *memory { return &memory{name: name, data: data} }

func (m *memory) Name() string               { return m.name }
func (m *memory) Size() int64                { return int64(len(m.data)) }
func (m *memory) Stat() (fs.FileInfo, error) { return m, nil }

func (m *memory) ReadAt(dst []byte, offset int64) (int, error) {
	if offset < m.discarded {
		return 0, &fs.PathError{Op: "read", Path: m.name, Err: fmt.Errorf("byte %d is discarded", offset)}
	}
	return bytes.NewReader(m.data).ReadAt(dst, offset)
}

func inspect(given recording.Given, files ...File) (*Input, error) {
	in := &Input{files: files}
	return in.orClose(in.read(given))
}

func mustRead(t testing.TB, given recording.Given, files ...File) *Input {
	t.Helper()
	in, err := Read(files, given)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func padded(text string, size int) []byte {
	return append([]byte(text), make([]byte, size-len(text))...)
}

// wantValues compares all the levels with want, and then has several readers compare pieces of any offset and length.
func wantValues(t *testing.T, in *Input, want []float32) {
	t.Helper()
	got, err := in.Values(0, int(in.Times()))
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d values, %v; want %d", len(got), err, len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("value %d is %g, want %g", i, got[i], want[i])
		}
	}
	whole := allBytes(t, in)
	var readers sync.WaitGroup
	for seed := range uint64(2) {
		readers.Go(func() {
			r := rand.New(rand.NewPCG(seed, 0))
			for range 8 {
				from := r.IntN(len(whole))
				piece := make([]byte, r.IntN(len(whole)-from))
				if _, err := in.Data.ReadAt(piece, int64(from)); err != nil || !bytes.Equal(piece, whole[from:][:len(piece)]) {
					t.Errorf("%d bytes from %d differ from the whole: %v", len(piece), from, err)
				}
			}
		})
	}
	readers.Wait()
	if n, err := in.Data.ReadAt(make([]byte, 1), int64(len(whole)+in.Format.SampleBytes())); n != 0 || !errors.Is(err, io.EOF) {
		t.Errorf("past the end: got %d, %v", n, err)
	}
}

func allBytes(t *testing.T, in *Input) []byte {
	t.Helper()
	whole := make([]byte, in.Samples*int64(in.Format.SampleBytes()))
	if n, err := in.Data.ReadAt(whole, 0); n != len(whole) {
		t.Fatal(err)
	}
	return whole
}

// wantWarnings wants one warning that contains each text, and no others.
func wantWarnings(t *testing.T, in *Input, texts ...string) {
	t.Helper()
	if !slices.EqualFunc(in.Warnings, texts, strings.Contains) {
		t.Errorf("got the warnings %q, want %q", in.Warnings, texts)
	}
}

func wantRefusal(t *testing.T, want string, given recording.Given, files ...File) {
	t.Helper()
	if _, err := Read(files, given); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func signed(data []byte) (values []float32) {
	for _, b := range data {
		values = append(values, float32(int8(b)))
	}
	return values
}
