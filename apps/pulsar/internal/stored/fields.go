package stored

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Fields holds a header's values by key, in any case, and the first fault met in using them.
type Fields struct {
	Err error

	values map[string][]string
	given  map[string]string
}

// NewFields returns no fields but those given, which Add does not change.
func NewFields(given map[string]string) *Fields {
	f := &Fields{values: map[string][]string{}, given: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		f.given[strings.ToUpper(key)] = given[key]
	}
	return f
}

// Add records a value, unless it is empty or "unset".
func (f *Fields) Add(key, value string) {
	if value = strings.TrimSpace(value); value != "" && !strings.EqualFold(value, "unset") {
		key = strings.ToUpper(key)
		f.values[key] = append(f.values[key], value)
	}
}

// Failf records a fault, unless there has been one.
func (f *Fields) Failf(format string, args ...any) {
	f.Err = cmp.Or(f.Err, fmt.Errorf(format, args...))
}

// Label returns the first value of a key on which no result depends, fit to be printed.
func (f *Fields) Label(key string) string {
	if values := f.all(key); len(values) > 0 {
		return OneLine(values[0])
	}
	return ""
}

func (f *Fields) all(key string) []string {
	key = strings.ToUpper(key)
	if value, ok := f.given[key]; ok {
		return []string{value}
	}
	return f.values[key]
}

// Text returns the value of key, or "" if it is absent.
func (f *Fields) Text(key string) string {
	values := f.all(key)
	if len(values) == 0 {
		return ""
	}
	for _, other := range values[1:] {
		if !strings.EqualFold(values[0], other) {
			f.Failf("the header gives %s as both %.40q and %.40q; choose with --header %[1]s=VALUE", key, values[0], other)
		}
	}
	return values[0]
}

// Number returns the value of key, or 0 if it is absent.
func (f *Fields) Number(key string) float64 {
	text := f.Text(key)
	v, err := strconv.ParseFloat(text, 64)
	if text != "" && (err != nil || math.IsNaN(v) || math.IsInf(v, 0)) {
		f.Failf("%s %.40q is not a number; correct it with --header %[1]s=VALUE", key, text)
		return 0
	}
	return v
}

// Count returns the value of key, a whole number from least to most. If it is absent or wrong, that is least.
func (f *Fields) Count(key string, least, most int64) int64 {
	v := f.Number(key)
	if f.Text(key) == "" {
		return least
	}
	if v != math.Trunc(v) || v < float64(least) || v > float64(most) {
		f.Failf("%s %.40q is not a whole number from %d to %d", key, f.Text(key), least, most)
		return least
	}
	return int64(v)
}

// Need records a fault for the first of keys that is absent.
func (f *Fields) Need(keys ...string) {
	for _, key := range keys {
		if f.Text(key) == "" {
			f.Failf("the header has no %s; give it with --header %[1]s=VALUE", key)
		}
	}
}

// Choice returns the value of a key that decides the layout, as known spells it.
// If it is absent or unknown, that is the first of known.
func (f *Fields) Choice(key string, known ...string) string {
	text := f.Text(key)
	if v, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(v, 'g', -1, 64)
	}
	i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, text) })
	if i < 0 && text != "" {
		f.Failf("unsupported layout: %s %.40q (supported: %s)", key, text, strings.Join(known, ", "))
	}
	return known[max(i, 0)]
}

// ChoiceOfNumber is Choice for whole numbers.
func (f *Fields) ChoiceOfNumber(key string, known ...int) int {
	var texts []string
	for _, k := range known {
		texts = append(texts, strconv.Itoa(k))
	}
	return known[slices.Index(texts, f.Choice(key, texts...))]
}

// OneLine replaces whatever in text could end a line or drive a terminal.
func OneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
}

// Shorten returns text as one line of at most n bytes.
func Shorten(text string, n int) string {
	text = OneLine(text)
	return strings.ToValidUTF8(text[:min(n, len(text))], "")
}

// Lines returns the lines of a text header that are not empty, however they end.
func Lines(text string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' })
}

// SameObservation fails if the headers of two files differ in one of keys.
func SameObservation(first, other File, a, b *Fields, keys ...string) error {
	for _, key := range keys {
		x, y := a.Label(key), b.Label(key)
		u, errU := strconv.ParseFloat(x, 64)
		v, errV := strconv.ParseFloat(y, 64)
		if x != y && (errU != nil || errV != nil || u != v) {
			return fmt.Errorf("%s is not of the same observation as %s: it has %s %.40q, not %.40q", other.Name(), first.Name(), key, y, x)
		}
	}
	return nil
}
