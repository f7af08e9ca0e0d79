package submit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// lagPatience outlasts the minute for which NFS, by default, believes what it last saw.
	lagPatience = 90 * time.Second
	// cancelPatience is shorter because the user is waiting to have the terminal back.
	cancelPatience = 5 * time.Second
	chunkBytes     = 64 << 10
)

// A tail sends a part's output as it appears.
type tail struct {
	folder folder
	sent   offsets
	send   func(event)
	chunk  [chunkBytes]byte
}

// follow returns once the part has ended and as much has been sent as its script says that it wrote.
func (t *tail) follow(ctx context.Context, ended <-chan ending) error {
	var end *ending
	var patience time.Duration
	var lastNews time.Time
	for pace := filePace; ; {
		exit := t.folder.exit() // before the output that it vouches for
		more, err := t.sendMore()
		switch {
		case err != nil:
			return err
		case more:
			lastNews = time.Now()
			pace.reset()
		}
		if end != nil && end.ExitStatus == nil && exit != nil {
			end.ExitStatus = &exit.status
			t.send(event{Status: &end.Status})
		}
		switch {
		case end == nil:
		case !end.Lags, exit != nil && t.sent[0] >= exit.sizes[0] && t.sent[1] >= exit.sizes[1]:
			return nil
		case time.Since(lastNews) > patience:
			t.send(event{Note: fmt.Sprintf("the end of the output may be missing; see %s", t.folder)})
			return nil
		}
		select {
		case e := <-ended:
			end, patience, lastNews = &e, lagPatience, time.Now()
			if e.State == Cancelled {
				patience = cancelPatience
			}
		case <-time.After(pace.next()):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// sendMore opens the files anew, which is when NFS looks for what another host has written.
func (t *tail) sendMore() (more bool, err error) {
	before := t.sent
	for s := range stream(len(t.sent)) {
		file, err := os.Open(t.folder.output(s))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return false, err
		}
		if err := errors.Join(t.sendRest(s, file), file.Close()); err != nil {
			return false, err
		}
	}
	return t.sent != before, nil
}

// sendRest stops at the file's present size, so that a flood in one stream does not starve the other.
func (t *tail) sendRest(s stream, file *os.File) error {
	info, err := file.Stat()
	for err == nil && t.sent[s] < info.Size() {
		var n int
		if n, err = file.ReadAt(t.chunk[:], t.sent[s]); n > 0 {
			t.send(event{Stream: s, Data: t.chunk[:n]})
			t.sent[s] += int64(n)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
