package incoming

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/farspan-hpc/farspan/apps/pulsar/input"
)

const (
	pageBytes   = 1 << 20
	hungerBytes = 16 * pageBytes // read past the backlog each time that the search says it is starved
)

// A spool is a pipe as a growing file. It keeps the pipe's pages in a temporary file that has no
// name, and uses their places again once they have been searched. The first, with the header, stays.
type spool struct {
	name    string
	store   *os.File
	backlog int64

	// For the goroutine that polls.
	checked, checkedBefore int64 // the size at the last check, and at the one before
	samples                int64
	marks                  []mark

	mu     sync.RWMutex
	room   sync.Cond // limit has risen, or end is set
	size   int64
	limit  int64           // the size at which the pipe is left to wait
	places map[int64]int64 // of the pages in store
	free   []int64
	kept   int64 // the first page after the header's that is still there
	end    error
}

// A mark says that no sample from this one on lies before this byte. It holds for any format:
// the last block that gave samples was not complete at the check before, and later blocks lie later.
type mark struct{ sample, offset int64 }

// Pipe starts to read what open returns, of which it keeps about backlog bytes on disk before it
// lets the writer wait. As opening and reading a pipe cannot be interrupted, Close waits for neither.
func Pipe(name string, open func() (io.ReadCloser, error), backlog int64) (Source, error) {
	store, err := os.CreateTemp("", "farspan-backlog-")
	if err != nil {
		return nil, fmt.Errorf("keeping the backlog of %s: %w", name, err)
	}
	if err := os.Remove(store.Name()); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	s := &spool{name: name, store: store, backlog: backlog, limit: backlog, places: map[int64]int64{}, kept: 1}
	s.room.L = &s.mu
	go func() {
		pipe, err := open()
		if err == nil {
			err = s.fill(pipe)
			_ = pipe.Close() // it was only read
		}
		s.finish(err)
	}()
	return s, nil
}

func (s *spool) fill(pipe io.Reader) error {
	buffer := make([]byte, pageBytes)
	for {
		place, err := s.awaitRoom()
		if err != nil {
			return err
		}
		n, err := pipe.Read(buffer[place%pageBytes:])
		if _, err := s.store.WriteAt(buffer[place%pageBytes:][:n], place); err != nil {
			return fmt.Errorf("keeping the backlog of %s: %w", s.name, err)
		}
		s.mu.Lock()
		s.size += int64(n)
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// awaitRoom returns where in store the next byte goes.
func (s *spool) awaitRoom() (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.size >= s.limit && s.end == nil {
		s.room.Wait()
	}
	page := s.size / pageBytes
	if _, placed := s.places[page]; !placed {
		place := int64(len(s.places)) * pageBytes
		if n := len(s.free); n > 0 {
			place, s.free = s.free[n-1], s.free[:n-1]
		}
		s.places[page] = place
	}
	return s.places[page] + s.size%pageBytes, s.end
}

func (s *spool) finish(end error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end = end
	s.room.Signal()
}

func (s *spool) files() []input.File { return []input.File{s} }

func (s *spool) check() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.checkedBefore, s.checked = s.checked, s.size
	return s.end
}

func (s *spool) counted(samples int64) {
	if samples > s.samples && s.samples > 0 { // the first count follows checks that had none
		s.marks = append(s.marks, mark{samples, s.checkedBefore})
	}
	s.samples = samples
}

func (s *spool) need(from int64, starved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.marks) > 0 && s.marks[0].sample <= from; s.marks = s.marks[1:] {
		for ; s.kept < s.marks[0].offset/pageBytes-1; s.kept++ { // a page to spare, for frames a little out of order
			s.free = append(s.free, s.places[s.kept])
			delete(s.places, s.kept)
		}
	}
	if s.limit = (s.kept-1)*pageBytes + s.backlog; starved {
		s.limit = max(s.limit, s.size+hungerBytes)
	}
	s.room.Signal()
}

func (s *spool) Name() string { return s.name }

func (s *spool) ReadAt(dst []byte, offset int64) (n int, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for n < len(dst) {
		at := offset + int64(n)
		if at >= s.size {
			return n, io.EOF
		}
		place, kept := s.places[at/pageBytes]
		if !kept {
			return n, fmt.Errorf("byte %d of %s has been discarded", at, s.name)
		}
		part := dst[n:][:min(int64(len(dst)-n), pageBytes-at%pageBytes, s.size-at)]
		if _, err := s.store.ReadAt(part, place+at%pageBytes); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

type sized struct {
	fs.FileInfo
	size int64
}

func (s sized) Size() int64 { return s.size }

func (s *spool) Stat() (fs.FileInfo, error) {
	info, err := s.store.Stat()
	s.mu.RLock()
	defer s.mu.RUnlock()
	return sized{info, s.size}, err
}

func (s *spool) Close() error {
	s.finish(fs.ErrClosed)
	return s.store.Close()
}
