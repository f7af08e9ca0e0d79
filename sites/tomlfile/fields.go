package tomlfile

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A Value is a TOML value, down to the items of one array.
type Value struct {
	Text   string // a string's contents; otherwise as typed
	Offset int
	Items  []Value

	kind unstable.Kind
}

func newValue(node *unstable.Node) Value {
	return Value{kind: node.Kind, Text: strings.TrimSpace(string(node.Data)), Offset: int(node.Raw.Offset)}
}

// String returns text as the value that it would be in quotes.
func String(text string) Value { return Value{kind: unstable.String, Text: text} }

// Scalar returns a value that is one string or number.
func (v Value) Scalar() (string, error) {
	switch v.kind {
	case unstable.String, unstable.Float:
		return v.Text, nil
	case unstable.Integer:
		if n, err := strconv.ParseInt(v.Text, 0, 64); err == nil {
			return strconv.FormatInt(n, 10), nil
		}
		return v.Text, nil
	default:
		return "", errors.New("expected one number, or text in quotes")
	}
}

// Scalars returns the items of an array, or a lone string or number as one item.
func (v Value) Scalars() ([]string, error) {
	items := v.Items
	if v.kind != unstable.Array {
		items = []Value{v}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = item.Scalar(); err != nil {
			return nil, errors.New("expected text in quotes, or a list of such")
		}
	}
	return texts, nil
}

// A Field is one key of a table, and how to read its value.
type Field[T any] struct {
	Key  string
	Read func(into *T, v Value) error
}

// Fields are all the keys of a table.
type Fields[T any] []Field[T]

// Scalar makes a field of a value that is one string or number. The two are
// read alike, so ranks = "4" works, and latency = 20 is told what it lacks.
func Scalar[T any](key string, read func(into *T, text string) error) Field[T] {
	return Field[T]{key, func(into *T, v Value) error {
		text, err := v.Scalar()
		if err != nil {
			return err
		}
		return read(into, text)
	}}
}

// Optional makes a scalar field that may be left blank, as templates do, to mean that it is not given.
func Optional[T any](key string, read func(into *T, text string) error) Field[T] {
	return Scalar(key, func(into *T, text string) error {
		if text == "" {
			return nil
		}
		return read(into, text)
	})
}

// Find returns the field for a key, or nil.
func (fs Fields[T]) Find(key string) *Field[T] {
	if i := slices.IndexFunc(fs, func(f Field[T]) bool { return f.Key == key }); i >= 0 {
		return &fs[i]
	}
	return nil
}

// Keys returns the fields' keys in order.
func (fs Fields[T]) Keys() []string {
	keys := make([]string, len(fs))
	for i, f := range fs {
		keys[i] = f.Key
	}
	return keys
}

// Decode fills into from t, which must have the required keys, and notes its faults in d.
func (fs Fields[T]) Decode(d *Document, t *Table, into *T, required ...string) {
	place, repeatAdvice := "file", ""
	if t != d.Top {
		place = "[[" + t.Name + "]]"
		repeatAdvice = "; each " + t.Name + " begins with " + place
	}
	before := len(d.faults)
	for i := 0; i < len(t.Entries) && !d.Hopeless(); i++ {
		e := &t.Entries[i]
		switch known, first := fs.Find(e.Key), t.Find(e.Key); {
		case known == nil && slices.Contains(d.format.Keys, e.Key):
			d.Faultf(e.Offset, "%s: this is for the whole file, so put it above the first %s", e.Key, place)
		case known == nil && t == d.Top:
			d.Faultf(e.Offset, "unknown key %s; %s", Quote(e.Key), Suggest(e.Key, fs.Keys()))
		case known == nil:
			d.Faultf(e.Offset, "unknown key %s in %s; %s", Quote(e.Key), place, Suggest(e.Key, fs.Keys()))
		case first != e:
			d.Faultf(e.Offset, "%s: already given on line %d%s", e.Key, d.Line(first.Offset), repeatAdvice)
		default:
			if err := known.Read(into, e.Value); err != nil {
				d.Faultf(e.Offset, "%s: %w", e.Key, err)
			}
		}
	}
	for _, key := range required {
		if t.Find(key) == nil && len(d.faults) == before { // any other fault may be this key, mistyped
			d.Faultf(t.Offset, "this %s needs the key %q", place, key)
		}
	}
}

// Repeats returns the line on which id was first given, or notes that e gives it and returns 0.
func Repeats[ID comparable](d *Document, seen map[ID]int, id ID, e *Entry) int {
	if offset, ok := seen[id]; ok {
		return d.Line(offset)
	}
	seen[id] = e.Offset
	return 0
}
