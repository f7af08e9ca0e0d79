package sites

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFaults is how many faults of one file are reported.
const maxFaults = 10

// A document is a site file's text and its tables. Everything in it knows its
// place in the text, so that a fault can name its line and an edit can leave
// the rest alone; decoding TOML into structs would lose that.
type document struct {
	name         string
	text         []byte
	sites, links []*table
	faults       []fault
}

// A table is one [[site]] or [[link]].
type table struct {
	offset  int
	inline  bool // written as { ... } in an array
	entries []entry
}

// An entry is one key = value.
type entry struct {
	key         string
	offset, end int // of the whole entry
	value       value
}

// A value is a TOML value, down to the items of one array.
type value struct {
	kind   unstable.Kind
	text   string // a string's contents; otherwise as typed
	offset int
	items  []value
}

type fault struct {
	offset int
	err    error
}

// scan finds the tables of a site file. It fails if the text is not TOML, and
// otherwise notes faults for [document.err] to report.
func scan(name string, raw []byte) (*document, error) {
	if len(raw) > maxFileBytes {
		return nil, tooLarge(name)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d := &document{name: name, text: text}
	var parser unstable.Parser
	var current *table
	for parser.Reset(text); parser.NextExpression() && !d.hopeless(); {
		switch node := parser.Expression(); {
		case node.Kind != unstable.KeyValue:
			current = d.openTable(node)
		case current != nil:
			current.entries = append(current.entries, newEntry(node))
		default:
			d.addInlineTables(node)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		d.addSyntaxFault(int(parser.Range(syntax.Highlight).Offset), syntax.Message)
		return nil, d.err()
	}
	return d, parser.Error()
}

// tablesNamed returns the list that tables of that name belong to, or nil.
func (d *document) tablesNamed(name string) *[]*table {
	switch name {
	case "site":
		return &d.sites
	case "link":
		return &d.links
	}
	return nil
}

func (d *document) openTable(header *unstable.Node) *table {
	name, offset := keyOf(header)
	t := &table{offset: offset}
	switch list := d.tablesNamed(name); {
	case list == nil:
		d.faultf(offset, "unknown table %s; %s", quote(name), suggest(name, []string{"site", "link"}))
	case header.Kind != unstable.ArrayTable:
		d.faultf(offset, "write [[%s]], with two brackets", name)
	default:
		*list = append(*list, t)
	}
	return t
}

// addInlineTables reads site = [{...}, {...}], as some programs write TOML.
func (d *document) addInlineTables(node *unstable.Node) {
	name, offset := keyOf(node)
	list := d.tablesNamed(name)
	if list == nil || node.Value().Kind != unstable.Array {
		d.faultf(offset, "key %s is outside any table; put [[site]] or [[link]] above it", quote(name))
		return
	}
	for items := node.Value().Children(); items.Next(); {
		item := items.Node()
		if item.Kind != unstable.InlineTable {
			d.faultf(offset, "write each %s as a [[%[1]s]] table", name)
			return
		}
		t := &table{offset: int(item.Raw.Offset), inline: true}
		for pairs := item.Children(); pairs.Next(); {
			t.entries = append(t.entries, newEntry(pairs.Node()))
		}
		*list = append(*list, t)
	}
}

func newEntry(node *unstable.Node) entry {
	key, offset := keyOf(node)
	e := entry{key: key, offset: offset, end: int(node.Raw.Offset + node.Raw.Length), value: newValue(node.Value())}
	if e.value.kind == unstable.Array {
		for items := node.Value().Children(); items.Next(); {
			e.value.items = append(e.value.items, newValue(items.Node()))
		}
	}
	return e
}

func newValue(node *unstable.Node) value {
	return value{kind: node.Kind, text: strings.TrimSpace(string(node.Data)), offset: int(node.Raw.Offset)}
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

// find returns the table's entry for a key, or nil.
func (t *table) find(key string) *entry {
	if i := slices.IndexFunc(t.entries, func(e entry) bool { return e.key == key }); i >= 0 {
		return &t.entries[i]
	}
	return nil
}

var unquotedPattern = regexp.MustCompile(`^\s*(name|address|inside|listen|via|exit|key|memory|latency|bandwidth|loss)\s*=\s*([^\s"'#\[][^"'#]*)`)

// addSyntaxFault words the commonest slips better than a TOML parser can.
func (d *document) addSyntaxFault(offset int, message string) {
	line := d.text[d.lineStart(offset):d.lineEnd(offset)]
	switch m := unquotedPattern.FindSubmatch(line); {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		d.faultf(offset, "this is not UTF-8 text; save the file as UTF-8")
	case bytes.ContainsAny(line, "“”‘’„"):
		d.faultf(offset, `not valid TOML; it needs straight quotes, "like these"`)
	case bytes.ContainsAny(line, "\u00a0\u202f\u200b\ufeff"):
		d.faultf(offset, "not valid TOML; this line has a no-break or invisible space, so retype it")
	case commaPattern.Match(line):
		d.faultf(offset, "not valid TOML; %s", commaAdvice)
	case m != nil:
		d.faultf(offset, "%s: put the value in quotes: %[1]s = %s", m[1], quote(string(bytes.TrimSpace(m[2]))))
	default:
		d.faultf(offset, "not valid TOML: %s", message)
	}
}

func (d *document) faultf(offset int, format string, args ...any) {
	d.faults = append(d.faults, fault{offset, fmt.Errorf(format, args...)})
}

// hopeless reports whether there are too many faults to look for more.
func (d *document) hopeless() bool { return len(d.faults) > maxFaults }

// err returns the faults so far, one a line, in the file's order.
func (d *document) err() error {
	slices.SortStableFunc(d.faults, func(a, b fault) int { return cmp.Compare(a.offset, b.offset) })
	var errs []error
	for _, f := range d.faults[:min(len(d.faults), maxFaults)] {
		errs = append(errs, fmt.Errorf("%s, line %d: %w", d.name, d.line(f.offset), f.err))
	}
	if d.hopeless() {
		errs = append(errs, fmt.Errorf("%s: stopped after %d faults", d.name, maxFaults))
	}
	return errors.Join(errs...)
}

func (d *document) line(offset int) int { return 1 + bytes.Count(d.text[:offset], []byte("\n")) }

func (d *document) lineStart(offset int) int { return 1 + bytes.LastIndexByte(d.text[:offset], '\n') }

// lineEnd returns the offset of the line break after offset, or of the text's end.
func (d *document) lineEnd(offset int) int {
	if i := bytes.IndexAny(d.text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(d.text)
}
