package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Limits of what Read takes. The largest job's record is within half of each.
const (
	maxBytes   = 128 << 20
	maxEntries = 1 << 19 // ranks, steps and links
	maxValues  = 1 << 22
)

// versionKey is the key that marks a record, in every version.
const versionKey = "farspan_record"

var byteOrderMark = []byte("\ufeff")

var (
	errNotRecord = errors.New("not a run record, such as --record writes")
	errTooLarge  = fmt.Errorf("too large for a run record, which has at most %d MiB, %d sites, and %d ranks, steps and links", maxBytes>>20, maxSites, maxEntries)
)

// Load reads the record in a file. Its errors name the file.
func Load(path string) (*Record, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	r, err := Read(f)
	if _, named := errors.AsType[*os.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return r, err
}

// Read reads a record and checks it. In the result there is at least one site, each with a name
// of its own, a speed above 0 and at least one rank; no number is negative or absurd;
// and each link joins two of the sites, once in each direction at most. Unknown keys are ignored.
func Read(in io.Reader) (*Record, error) {
	buffered := bufio.NewReader(in)
	head, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch start := bytes.TrimSpace(bytes.TrimPrefix(head, byteOrderMark)); {
	case len(start) == 0:
		return nil, fmt.Errorf("empty, so %w", errNotRecord)
	case bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff")):
		return nil, errors.New("saved as UTF-16, but a run record must be UTF-8")
	case start[0] != '{':
		return nil, errNotRecord
	}
	text, err := io.ReadAll(io.LimitReader(buffered, maxBytes+1))
	if err != nil {
		return nil, err
	}
	switch {
	case !bytes.Contains(text, []byte(versionKey)):
		return nil, errNotRecord
	case len(text) > maxBytes || bytes.Count(text, []byte(",")) > maxValues:
		return nil, errTooLarge
	}
	text = bytes.TrimPrefix(text, byteOrderMark)
	if err := checkOutline(text); err != nil {
		return nil, err
	}
	r := new(Record)
	if err := json.Unmarshal(text, r); err != nil {
		return nil, damaged(text, err)
	}
	for i := range r.Sites {
		if s := &r.Sites[i]; s.RankCount == 0 {
			s.RankCount = len(s.Ranks)
		}
	}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("the record is damaged: %w", err)
	}
	return r, nil
}

// checkOutline looks at the version, and counts the entries before they take any memory: "{}," would swell fiftyfold.
func checkOutline(text []byte) error {
	var outline struct {
		Version int `json:"farspan_record"`
		Links   []struct{}
		Sites   []struct {
			Ranks    []struct{}
			Timeline struct{ Steps []struct{} }
		}
	}
	err := json.Unmarshal(text, &outline)
	entries := len(outline.Links)
	for _, s := range outline.Sites {
		entries += len(s.Ranks) + len(s.Timeline.Steps)
	}
	switch {
	case outline.Version > Version: // which may give the other keys other types
		return fmt.Errorf("the record is of version %d, and this farspan reads up to version %d: use a newer one", outline.Version, Version)
	case err != nil:
		return damaged(text, err)
	case outline.Version < 1:
		return errNotRecord
	case len(outline.Sites) > maxSites || entries > maxEntries:
		return errTooLarge
	}
	return nil
}

// damaged explains an error from decoding text.
func damaged(text []byte, err error) error {
	if errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(struct{})), io.ErrUnexpectedEOF) {
		return errors.New("the record is cut off")
	}
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the record is damaged: line %d: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the record is damaged: line %d: %s cannot be this %.40s", line(wrong.Offset), strings.ToLower(wrong.Field), wrong.Value)
	}
	return fmt.Errorf("the record is damaged: %w", err)
}

// Write writes r as JSON, in the current version.
func (r *Record) Write(w io.Writer) error {
	current := *r
	current.Version = Version
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(current)
}
