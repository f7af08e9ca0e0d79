package incoming

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/input"
)

// tailBytes is how much of a followed file's end is compared from look to look. Headers are
// no use for that: two recordings may have the same, and some recorders rewrite theirs.
const tailBytes = 256

type followed struct {
	open []*growing
	idle time.Duration
	size int64 // of all the files
	grew time.Time
}

// Follow returns the files at paths as a source, which ends when they have not grown for the idle time.
func Follow(paths []string, idle time.Duration) (Source, error) {
	f := &followed{idle: idle, grew: time.Now()}
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe is refused, not waited for
		if err == nil {
			f.open = append(f.open, &growing{File: file})
			err = f.check()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

func (f *followed) files() (files []input.File) {
	for _, file := range f.open {
		files = append(files, file)
	}
	return files
}

func (f *followed) check() error {
	var size int64
	for _, file := range f.open {
		own, err := file.Stat()
		if err != nil {
			return err
		}
		if !own.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", file.Name())
		}
		// One that is only renamed or removed may still be being written.
		if named, err := os.Stat(file.Name()); err == nil && !os.SameFile(own, named) {
			return fmt.Errorf("%s was replaced by another file", file.Name())
		}
		size += own.Size()
	}
	if size > f.size {
		f.size, f.grew = size, time.Now()
	} else if time.Since(f.grew) >= f.idle {
		return io.EOF
	}
	return nil
}

func (*followed) counted(int64)    {}
func (*followed) need(int64, bool) {}

func (f *followed) Close() (err error) {
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	return err
}

// A growing file may only be added to. Once it has been cut or written over, nothing
// more is read of it, so that two recordings never pass for one.
type growing struct {
	*os.File

	mu      sync.Mutex
	tail    []byte
	at      int64 // where tail was
	spoiled error
}

func (g *growing) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := g.File.ReadAt(dst, offset)
	if spoiled := g.verify(0); spoiled != nil {
		return 0, spoiled
	}
	return n, err
}

func (g *growing) Stat() (fs.FileInfo, error) {
	info, err := g.File.Stat()
	if err != nil {
		return nil, err
	}
	return info, g.verify(info.Size())
}

// verify reports whether what was the file's end is still there, and takes size as its end if that is later.
func (g *growing) verify(size int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.spoiled != nil {
		return g.spoiled
	}
	tail, at := g.tail, g.at
	if size > at+int64(len(tail)) { // before the old one is compared, so that no rewriting falls between them
		at = max(0, size-tailBytes)
		tail = g.peek(at, int(size-at))
	}
	if !bytes.Equal(g.peek(g.at, len(g.tail)), g.tail) {
		g.spoiled = fmt.Errorf("%s was truncated or written over", g.Name())
	}
	g.tail, g.at = tail, at
	return g.spoiled
}

func (g *growing) peek(offset int64, size int) []byte {
	data := make([]byte, size)
	n, _ := g.File.ReadAt(data, offset) // what cannot be read is missing
	return data[:n]
}
