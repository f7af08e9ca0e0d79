package sites

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

var errOtherKey = errors.New("the site has another key")

// A setting is one key of a table, to be written.
type setting struct {
	key, text string
	quoted    bool
}

// settingsOf returns those of a site's keys that [Enrol] writes and that are not zero.
func settingsOf(s Site) []setting {
	return slices.DeleteFunc([]setting{
		{"name", s.Name, true},
		{"address", s.Address, true},
		{"inside", s.Inside, true},
		{"listen", s.Listen, true},
		{"via", s.Via, true},
		{"exit", s.Exit, true},
		{"key", FormatKey(s.Key), true},
		{"ranks", strconv.Itoa(s.Ranks), false},
		{"speed", strconv.FormatFloat(s.Speed, 'g', -1, 64), false},
	}, func(s setting) bool { return s.text == "" || !s.quoted && s.text == "0" })
}

// value returns the setting's value in TOML. No valid one needs escapes.
func (s setting) value() string {
	if s.quoted {
		return `"` + s.text + `"`
	}
	return s.text
}

// A splice replaces text[start:end].
type splice struct {
	start, end int
	text       string
}

// withSite returns a site file's text with want's settings in its entry,
// which is added at the end if there is none.
func withSite(name string, raw []byte, want Site) (text []byte, changed bool, err error) {
	if want, err = checked(want); err != nil {
		return nil, false, err
	}
	d, err := scan(name, raw)
	if err != nil {
		return nil, false, err
	}
	var splices []splice
	if t := d.siteTable(want.Name); t == nil {
		splices = []splice{d.addTables("site", settingsOf(want))}
	} else if splices, err = d.updateSite(t, want); err != nil {
		return nil, false, err
	}
	if err := d.checkEditable(d.sites); err != nil && len(splices) > 0 {
		return nil, false, err
	}
	return d.spliced(splices), len(splices) > 0, nil
}

func (d *document) checkEditable(tables []*tomlfile.Table) error {
	if len(tables) > 0 && tables[0].Inline {
		return fmt.Errorf("%s has its %ss in one array, which farspan can read but not edit; write each as a [[%[2]s]] table", d.Name, tables[0].Name)
	}
	return nil
}

// spliced returns the edited text. Splices at one place keep their order.
func (d *document) spliced(splices []splice) (text []byte) {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	done := 0
	for _, s := range splices {
		text = append(append(text, d.Text[done:s.start]...), s.text...)
		done = s.end
	}
	return append(text, d.Text[done:]...)
}

// checked returns want as it would be read back from a file.
func checked(want Site) (Site, error) {
	name, err := ParseName(want.Name)
	if err != nil {
		return Site{}, err
	}
	s, fields := Site{Name: name}, siteFields()
	for _, set := range settingsOf(want) {
		if err := fields.Find(set.key).Read(&s, tomlfile.String(set.text)); err != nil {
			return Site{}, fmt.Errorf("%s: %w", set.key, err)
		}
	}
	return s, nil
}

// addTables adds tables of one name at the end of the text.
func (d *document) addTables(name string, tables ...[]setting) splice {
	var lines []string
	for _, settings := range tables {
		lines = append(lines, "[["+name+"]]")
		for _, s := range settings {
			lines = append(lines, s.key+" = "+s.value())
		}
		lines = append(lines, "")
	}
	newline := d.newline()
	var gap string // up to one blank line
	for len(d.Text) > 0 && !strings.HasSuffix(string(d.Text[max(0, len(d.Text)-4):])+gap, newline+newline) {
		gap += newline
	}
	return splice{len(d.Text), len(d.Text), gap + strings.Join(lines, newline)}
}

func (d *document) updateSite(t *tomlfile.Table, want Site) ([]splice, error) {
	var have Site
	if siteFields().Decode(d.Document, t, &have); d.Err() != nil {
		return nil, d.Err()
	}
	if have.Key != nil && !have.Key.Equal(want.Key) {
		return nil, errOtherKey
	}
	var splices []splice
	present := settingsOf(have)
	for _, s := range settingsOf(want) {
		if !slices.Contains(present, s) {
			splices = append(splices, d.set(t, s))
		}
	}
	return splices, nil
}

// set replaces a key's value, or adds the key below the table's last.
func (d *document) set(t *tomlfile.Table, s setting) splice {
	if e := t.Find(s.key); e != nil {
		return splice{e.Value.Offset, e.End, s.value()}
	}
	last := t.Entries[len(t.Entries)-1]
	indent, at := d.Text[d.LineStart(last.Offset):last.Offset], d.LineEnd(last.End)
	return splice{at, at, d.newline() + string(indent) + s.key + " = " + s.value()}
}

// entryText returns one site's table as it is typed in text, without comments.
func entryText(name string, text []byte, site string) (string, error) {
	d, err := scan(name, text)
	if err != nil {
		return "", err
	}
	lines := []string{"[[site]]"}
	for _, e := range d.siteTable(site).Entries {
		lines = append(lines, string(d.Text[e.Offset:e.End]))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// siteTable returns the table of the site with that name, or nil.
func (d *document) siteTable(name string) *tomlfile.Table {
	for _, t := range d.sites {
		if e := t.Find("name"); e != nil {
			if text, err := e.Value.Scalar(); err == nil && normalName(text) == name {
				return t
			}
		}
	}
	return nil
}

func (d *document) newline() string {
	if bytes.Contains(d.Text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
