package incoming

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const sampleBytes = 4

func header() []byte {
	text := "HDR_VERSION 1.0\nHDR_SIZE 4096\nFREQ 150\nBW 1\nTSAMP 1\nNBIT 8\nNDIM 2\nNPOL 2\n"
	return append([]byte(text), make([]byte, 4096-len(text))...)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data) // it cannot fail
	return data
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func closeOrFail(t *testing.T, c io.Closer) {
	if err := c.Close(); err != nil {
		t.Error(err)
	}
}

func pipeOf(r io.Reader, backlog int64) Source {
	return must(Pipe("pipe", func() (io.ReadCloser, error) { return io.NopCloser(r), nil }, backlog))
}

// dripping gives out so many bytes each millisecond.
type dripping struct {
	io.Reader
	bytes int
}

func (d dripping) Read(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return d.Reader.Read(p[:min(len(p), d.bytes)])
}

func TestAPipeIsReadWholeThroughABoundedBacklog(t *testing.T) {
	const backlog, step = 4 * pageBytes, 100_003
	data := noise(48 * pageBytes)
	synctest.Test(t, func(t *testing.T) {
		source := pipeOf(dripping{io.MultiReader(bytes.NewReader(header()), bytes.NewReader(data)), 70_001}, backlog)
		s := must(Open(t.Context(), source, recording.Given{}, nil))
		defer closeOrFail(t, s)
		got := make([]byte, step*sampleBytes)
		for at := int64(0); at < int64(len(data)/sampleBytes); time.Sleep(10 * time.Millisecond) { // slower than the writer
			samples, _ := s.Poll()
			part := got[:min(step, samples-at)*sampleBytes]
			if n, err := s.Data.ReadAt(part, at*sampleBytes); n < len(part) || !bytes.Equal(part, data[at*sampleBytes:][:n]) {
				t.Fatalf("sample %d on is wrong: %v", at, err)
			}
			at += int64(len(part) / sampleBytes)
			s.Need(at, at+step)
		}
		if _, err := s.Poll(); !errors.Is(err, io.EOF) {
			t.Errorf("it ended with %v", err)
		}
		if size := must(source.(*spool).store.Stat()).Size(); size > backlog+3*pageBytes {
			t.Errorf("the spool took %d bytes", size)
		}
		if _, err := s.Data.ReadAt(got, 2*pageBytes); err == nil || !strings.Contains(err.Error(), "discarded") {
			t.Errorf("reading what was given up: %v", err)
		}
	})
}

func TestARecordLargerThanTheBacklogStillArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := must(Open(t.Context(), pipeOf(dripping{bytes.NewReader(append(header(), noise(3*pageBytes)...)), 5000}, 1), recording.Given{}, nil))
		defer closeOrFail(t, s)
		var err error
		for range 1000 {
			if _, err = s.Poll(); err == nil {
				s.Need(0, 3*pageBytes)
				time.Sleep(10 * time.Millisecond)
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Errorf("it stands at %d samples: %v", s.samples, err)
		}
	})
}

func TestAHeaderIsWaitedForAndItsCutIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := must(Open(t.Context(), pipeOf(dripping{bytes.NewReader(header()), 1}, pageBytes), recording.Given{}, nil)).Close(); err != nil {
			t.Error(err)
		}
		time.Sleep(time.Second) // for the last read
		for _, cut := range []int{0, 5, 40, 4095} {
			_, err := Open(t.Context(), pipeOf(bytes.NewReader(header()[:cut]), pageBytes), recording.Given{}, nil)
			if !strings.Contains(fmt.Sprint(err), "ended before its header") {
				t.Errorf("cut at %d: %v", cut, err)
			}
		}
	})
}

func TestHowAFollowedFileEnds(t *testing.T) {
	first, other := append(header(), noise(4000)...), append(header(), noise(8001)...)
	for want, change := range map[string]func(path string, stop chan struct{}) error{
		"EOF after 5s, readable":                             func(string, chan struct{}) error { return nil },
		"EOF after 0s, readable":                             func(_ string, stop chan struct{}) error { close(stop); return nil },
		"f was truncated or written over after 0s, spoiled":  func(path string, _ chan struct{}) error { return os.Truncate(path, 7000) },
		" f was truncated or written over after 0s, spoiled": func(path string, _ chan struct{}) error { return os.WriteFile(path, other, 0o600) },
		"f was replaced by another file after 0s, readable": func(path string, _ chan struct{}) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, other, 0o600))
		},
	} {
		dir := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			path, stop := filepath.Join(dir, "f"), make(chan struct{})
			file := must(os.Create(path))
			defer closeOrFail(t, file)
			must(file.Write(first[:5000]))
			s := must(Open(t.Context(), must(Follow([]string{path}, 5*time.Second)), recording.Given{}, stop))
			defer closeOrFail(t, s)
			time.Sleep(4 * time.Second)
			must(file.Write(first[5000:]))
			_, err := s.Poll()
			if err := errors.Join(err, change(path, stop)); err != nil {
				t.Fatal(err)
			}
			var samples int64
			start := time.Now()
			for samples, err = s.Poll(); err == nil; samples, err = s.Poll() {
				time.Sleep(time.Second)
			}
			data, state := make([]byte, 100), "readable"
			if _, err := s.Data.ReadAt(data, 0); err != nil {
				state = "spoiled"
			} else if !bytes.Equal(data, first[4096:][:100]) {
				state = "wrong"
			}
			if got := fmt.Sprintf("%v after %v, %s", err, time.Since(start), state); !strings.HasSuffix(got, strings.TrimSpace(want)) || samples != 1000 {
				t.Errorf("got %d samples and %q, want %q", samples, got, want)
			}
		})
	}
}
