package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxFaults is how many faults of one file are reported.
const maxFaults = 10

// CommaAdvice is for a number that has a comma.
const CommaAdvice = "write decimals with a point, and thousands with no separator"

type fault struct {
	offset int
	err    error
}

// Faultf notes a fault at an offset in the text.
func (d *Document) Faultf(offset int, format string, args ...any) {
	d.faults = append(d.faults, fault{offset, fmt.Errorf(format, args...)})
}

// Hopeless reports whether there are too many faults to look for more.
func (d *Document) Hopeless() bool { return len(d.faults) > maxFaults }

// Err returns the faults so far, one a line, in the file's order.
func (d *Document) Err() error {
	slices.SortStableFunc(d.faults, func(a, b fault) int { return cmp.Compare(a.offset, b.offset) })
	var errs []error
	for _, f := range d.faults[:min(len(d.faults), maxFaults)] {
		errs = append(errs, fmt.Errorf("%s, line %d: %w", d.Name, d.Line(f.offset), f.err))
	}
	if d.Hopeless() {
		errs = append(errs, fmt.Errorf("%s: stopped after %d faults", d.Name, maxFaults))
	}
	return errors.Join(errs...)
}

var (
	unquotedPattern = regexp.MustCompile(`^\s*(\w+)\s*=\s*([^\s"'#\[][^"'#]*)`)
	commaPattern    = regexp.MustCompile(`=\s*[-+.\d]*\d,\d`)
)

// addSyntaxFault words the commonest slips better than a TOML parser can.
func (d *Document) addSyntaxFault(offset int, message string) {
	line := d.Text[d.LineStart(offset):d.LineEnd(offset)]
	switch m := unquotedPattern.FindSubmatch(line); {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		d.Faultf(offset, "this is not UTF-8 text; save the file as UTF-8")
	case bytes.ContainsAny(line, "“”‘’„"):
		d.Faultf(offset, `not valid TOML; it needs straight quotes, "like these"`)
	case bytes.ContainsAny(line, "\u00a0\u202f\u200b\ufeff"):
		d.Faultf(offset, "not valid TOML; this line has a no-break or invisible space, so retype it")
	case commaPattern.Match(line):
		d.Faultf(offset, "not valid TOML; %s", CommaAdvice)
	case m != nil && slices.Contains(d.format.Quoted, string(m[1])):
		d.Faultf(offset, "%s: put the value in quotes: %[1]s = %s", m[1], Quote(string(bytes.TrimSpace(m[2]))))
	case bytes.ContainsRune(line, '\\') || bytes.Count(line, []byte(`"`)) > 2 && !bytes.ContainsAny(line, "[{"):
		d.Faultf(offset, `not valid TOML: %s; text that holds \ or " can go between ''' and '''`, message)
	default:
		d.Faultf(offset, "not valid TOML: %s", message)
	}
}

// Suggest says what to type instead of word: the nearest choice, or else the choices.
func Suggest(word string, choices []string) string {
	if choice := nearest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	return "choose from " + List(choices)
}

// nearest returns the choice that word may be a slip for, or "".
func nearest(word string, choices []string) (best string) {
	word = strings.ToLower(Clip(word))
	least := len(word)/3 + 2
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// List joins names for a message, leaving some out if they are many.
func List(names []string) string {
	const most = 16
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Quote makes a user's text safe and short enough for a message.
func Quote(text string) string { return strconv.Quote(Clip(text)) }

// Clip makes a user's text short enough for a message.
func Clip(text string) string {
	const most = 80
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
