// Package tomlfile reads the TOML files that people type, such as the site file:
// some keys, and then lists of flat tables.
//
// Everything in a [Document] knows its place in the text, so that a fault can
// name its line and an edit can leave the rest alone; decoding TOML into structs
// would lose that.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 16_000_000

// A Format is the outline of one kind of file.
type Format struct {
	Keys   []string // that come before the first table
	Tables []string // each written [[name]], any number of times
	Quoted []string // the keys, anywhere, whose values people forget to quote
}

// A Document is a file's text and its tables.
type Document struct {
	Name   string
	Text   []byte // in UTF-8
	Top    *Table // the keys before the first table
	Tables map[string][]*Table

	format Format
	faults []fault
}

// A Table is one [[name]] and its keys.
type Table struct {
	Name    string // empty for [Document.Top]
	Offset  int
	Inline  bool // written as { ... } in an array
	Entries []Entry
}

// An Entry is one key = value.
type Entry struct {
	Key         string
	Offset, End int // of the whole entry
	Value       Value
}

// ReadFile returns the contents and permissions of a file of at most [MaxBytes].
func ReadFile(path string) ([]byte, fs.FileMode, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, statErr := f.Stat()
	text, readErr := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err := errors.Join(statErr, readErr, f.Close()); err != nil {
		return nil, 0, err
	}
	if len(text) > MaxBytes {
		return nil, 0, tooLarge(path)
	}
	return text, info.Mode().Perm(), nil
}

func tooLarge(name string) error {
	return fmt.Errorf("%s is larger than %d MB", name, MaxBytes/1_000_000)
}

// Scan finds the tables of a file. It fails if the text is not TOML, and
// otherwise notes faults for [Document.Err] to report.
func (f Format) Scan(name string, raw []byte) (*Document, error) {
	if len(raw) > MaxBytes {
		return nil, tooLarge(name)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d := &Document{Name: name, Text: text, Top: new(Table), Tables: make(map[string][]*Table), format: f}
	var parser unstable.Parser
	var current *Table
	for parser.Reset(text); parser.NextExpression() && !d.Hopeless(); {
		switch node := parser.Expression(); {
		case node.Kind != unstable.KeyValue:
			current = d.openTable(node)
		case current != nil:
			current.Entries = append(current.Entries, newEntry(node))
		default:
			d.addToTop(node)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		d.addSyntaxFault(int(parser.Range(syntax.Highlight).Offset), syntax.Message)
		return nil, d.Err()
	}
	return d, parser.Error()
}

func (d *Document) openTable(header *unstable.Node) *Table {
	name, offset := keyOf(header)
	t := &Table{Name: name, Offset: offset}
	switch {
	case !slices.Contains(d.format.Tables, name):
		d.Faultf(offset, "unknown table %s; %s", Quote(name), Suggest(name, d.format.Tables))
	case header.Kind != unstable.ArrayTable:
		d.Faultf(offset, "write [[%s]], with two brackets", name)
	default:
		d.Tables[name] = append(d.Tables[name], t)
	}
	return t
}

func (d *Document) addToTop(node *unstable.Node) {
	key, offset := keyOf(node)
	switch {
	case slices.Contains(d.format.Tables, key) && node.Value().Kind == unstable.Array:
		d.addInlineTables(key, offset, node.Value())
	case slices.Contains(d.format.Keys, key) || nearest(key, d.format.Keys) != "":
		d.Top.Entries = append(d.Top.Entries, newEntry(node))
	default:
		d.Faultf(offset, "key %s is outside any table; put [[%s]] above it", Quote(key), strings.Join(d.format.Tables, "]] or [["))
	}
}

// addInlineTables reads site = [{...}, {...}], as some programs write TOML.
func (d *Document) addInlineTables(name string, offset int, array *unstable.Node) {
	for items := array.Children(); items.Next(); {
		item := items.Node()
		if item.Kind != unstable.InlineTable {
			d.Faultf(offset, "write each %s as a [[%[1]s]] table", name)
			return
		}
		t := &Table{Name: name, Offset: int(item.Raw.Offset), Inline: true}
		for pairs := item.Children(); pairs.Next(); {
			t.Entries = append(t.Entries, newEntry(pairs.Node()))
		}
		d.Tables[name] = append(d.Tables[name], t)
	}
}

func newEntry(node *unstable.Node) Entry {
	key, offset := keyOf(node)
	e := Entry{Key: key, Offset: offset, End: int(node.Raw.Offset + node.Raw.Length), Value: newValue(node.Value())}
	if e.Value.kind == unstable.Array {
		for items := node.Value().Children(); items.Next(); {
			e.Value.Items = append(e.Value.Items, newValue(items.Node()))
		}
	}
	return e
}

func keyOf(node *unstable.Node) (key string, offset int) {
	var parts []string
	for it := node.Key(); it.Next(); {
		if parts == nil {
			offset = int(it.Node().Raw.Offset)
		}
		parts = append(parts, string(it.Node().Data))
	}
	return strings.Join(parts, "."), offset
}

// Find returns the table's entry for a key, or nil.
func (t *Table) Find(key string) *Entry {
	if i := slices.IndexFunc(t.Entries, func(e Entry) bool { return e.Key == key }); i >= 0 {
		return &t.Entries[i]
	}
	return nil
}

// Line returns the number of the line that holds offset.
func (d *Document) Line(offset int) int { return 1 + bytes.Count(d.Text[:offset], []byte("\n")) }

// LineStart returns the offset at which the line that holds offset begins.
func (d *Document) LineStart(offset int) int { return 1 + bytes.LastIndexByte(d.Text[:offset], '\n') }

// LineEnd returns the offset of the line break after offset, or of the text's end.
func (d *Document) LineEnd(offset int) int {
	if i := bytes.IndexAny(d.Text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(d.Text)
}
