package submit

import (
	"bytes"
	"fmt"
	"io"
	"sync"
)

// maxLine is the most of a line that is held back until its end. A longer one is broken.
const maxLine = 1 << 20

// A terminal takes whole lines from every site.
type terminal struct {
	mu     sync.Mutex
	broken func(error) // is told of a write that fails
}

func (t *terminal) write(w io.Writer, lines []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, err := w.Write(lines); err != nil {
		t.broken(err)
	}
}

func (t *terminal) printf(w io.Writer, format string, args ...any) {
	t.write(w, fmt.Appendf(nil, format+"\n", args...))
}

// A lineWriter puts a site's name before each line of one stream.
type lineWriter struct {
	terminal *terminal
	to       io.Writer
	prefix   string

	last  string // the latest line that was not blank
	cause string // the latest error that farspan printed

	partial, ready []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) >= maxLine {
			w.endLine()
		}
	}
	w.show()
	return len(data), nil
}

// flush shows a last line that has no end.
func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.endLine()
		w.show()
	}
}

func (w *lineWriter) endLine() {
	line := bytes.TrimSuffix(w.partial, []byte("\n"))
	w.ready = append(append(append(w.ready, w.prefix...), line...), '\n')
	if text := bytes.TrimSpace(line); len(text) > 0 {
		w.last = string(text)
	}
	if cause, found := bytes.CutPrefix(line, []byte("farspan: ")); found {
		w.cause = string(cause)
	}
	w.partial = w.partial[:0]
}

func (w *lineWriter) show() {
	if len(w.ready) > 0 {
		w.terminal.write(w.to, w.ready)
		w.ready = w.ready[:0]
	}
}
