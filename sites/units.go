package sites

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

// A Rate is a number of bytes a second. *Rate is a command-line flag.
type Rate float64

// A Size is a number of bytes. *Size is a command-line flag.
type Size int64

const (
	minRate = 1.0 / 8 // 1 bit/s
	maxRate = 1e15
	maxSize = 1e18
)

// Set reads a rate such as "6.4Mbit/s", "6.4 Mbps" or "800 kB/s". It refuses
// a spelling that could mean either bits or bytes. Only zero needs no unit.
func (r *Rate) Set(text string) error {
	const examples = `"6.4 Mbit/s" or "800 kB/s"`
	q, err := parseQuantity(text, examples)
	if err != nil {
		return err
	}
	unit, perSecond := cutPerSecond(q.unit)
	bytes, known := bytesIn(unit)
	switch {
	case q.unit == "" && q.value == 0:
	case q.unit == "" || known && isAmbiguousRate(unit, q.unit):
		prefix := usualPrefix(unit)
		return fmt.Errorf(`%s could be bits or bytes; write "%s %sbit/s" or "%[2]s %[3]sB/s"`, tomlfile.Quote(text), q.number, prefix)
	case !known || !perSecond && !strings.Contains(strings.ToLower(unit), "bit"):
		return fmt.Errorf("%s is not a rate such as %s", tomlfile.Quote(text), examples)
	case q.value != 0 && (q.value*bytes < minRate || q.value*bytes > maxRate):
		return fmt.Errorf("%s is not between 1 bit/s and 1 PB/s", tomlfile.Quote(text))
	}
	*r = Rate(q.value * bytes)
	return nil
}

// String gives the rate in bits a second, to four digits.
func (r Rate) String() string { return formatAmount(8*float64(r), "bit/s") }

// Type names the flag's kind in help.
func (*Rate) Type() string { return "rate" }

// Set reads a size such as "1MB", "64 GiB" or "8 Mbit". Only zero needs no unit.
func (s *Size) Set(text string) error {
	const examples = `"1 MB" or "64 GiB"`
	q, err := parseQuantity(text, examples)
	if err != nil {
		return err
	}
	bytes, known := bytesIn(q.unit)
	switch {
	case q.unit == "" && q.value == 0:
	case q.unit == "":
		return fmt.Errorf(`%s has no unit; write "%s B", "%[2]s MB" or "%[2]s GB"`, tomlfile.Quote(text), q.number)
	case !known:
		return fmt.Errorf("%s is not a size such as %s", tomlfile.Quote(text), examples)
	case strings.HasSuffix(q.unit, "b"):
		return fmt.Errorf(`%s could be bits or bytes; write "%s %sB" or "%[2]s %[3]sbit"`, tomlfile.Quote(text), q.number, usualPrefix(q.unit))
	case q.value != 0 && (q.value*bytes < 1 || q.value*bytes > maxSize):
		return fmt.Errorf("%s is not between 1 B and 1000 PB", tomlfile.Quote(text))
	}
	*s = Size(math.Round(q.value * bytes))
	return nil
}

// String gives the size in powers of 1000, to four digits.
func (s Size) String() string { return formatAmount(float64(s), "B") }

// Type names the flag's kind in help.
func (*Size) Type() string { return "size" }

// ParseDuration reads a time such as "20ms", "20 ms", "15 min" or "1h30m".
// Only zero needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	const examples = `"20 ms" or "1.5 s"`
	if d, err := time.ParseDuration(strings.TrimSpace(text)); err == nil && d >= 0 {
		return d, nil
	}
	q, err := parseQuantity(text, examples)
	if err != nil {
		return 0, err
	}
	unit := timeUnit(q.unit)
	switch ns := math.Round(q.value * float64(unit)); {
	case q.unit == "" && q.value != 0:
		return 0, fmt.Errorf(`%s has no unit; write "%s ms" or "%[2]s s"`, tomlfile.Quote(text), q.number)
	case q.unit != "" && unit == 0:
		return 0, fmt.Errorf("%s is not a time such as %s", tomlfile.Quote(text), examples)
	case ns >= math.MaxInt64:
		return 0, fmt.Errorf("%s is too long", tomlfile.Quote(text))
	default:
		return time.Duration(ns), nil
	}
}

func timeUnit(unit string) time.Duration {
	switch strings.ToLower(unit) {
	case "ns":
		return time.Nanosecond
	case "us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds": // the micro sign, and mu
		return time.Microsecond
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hour", "hours":
		return time.Hour
	}
	return 0
}

// A quantity is a number that is finite and not negative, and its unit.
type quantity struct {
	value        float64
	number, unit string // as typed, less any spaces
}

var (
	quantityPattern = regexp.MustCompile(`^[\s\pZ]*([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)([\pL/%\s\pZ]*)$`)
	commaPattern    = regexp.MustCompile(`\d,\d`)
	dataUnitPattern = regexp.MustCompile(`(?i)^(?:([kmgtp])(i?))?(bits?|bytes?|b)$`)
)

func parseQuantity(text, examples string) (quantity, error) {
	m := quantityPattern.FindStringSubmatch(text)
	if m == nil {
		if commaPattern.MatchString(text) {
			return quantity{}, fmt.Errorf("%s has a comma; %s", tomlfile.Quote(text), tomlfile.CommaAdvice)
		}
		return quantity{}, fmt.Errorf("%s is not a value such as %s", tomlfile.Quote(text), examples)
	}
	value, err := strconv.ParseFloat(strings.ReplaceAll(m[1], "_", ""), 64)
	if err != nil {
		return quantity{}, fmt.Errorf("%s is too large", tomlfile.Quote(text))
	}
	if math.Signbit(value) {
		return quantity{}, fmt.Errorf("%s cannot be negative", tomlfile.Quote(text))
	}
	return quantity{value, tomlfile.Clip(m[1]), strings.Join(strings.Fields(m[2]), "")}, nil
}

func cutPerSecond(unit string) (string, bool) {
	for _, suffix := range []string{"/s", "/sec", "/second", "ps"} {
		if cut := len(unit) - len(suffix); cut >= 0 && strings.EqualFold(unit[cut:], suffix) {
			return unit[:cut], true
		}
	}
	return unit, false
}

// bytesIn returns the bytes in a unit such as "Mbit", "kB" or "GiB".
func bytesIn(unit string) (bytes float64, known bool) {
	m := dataUnitPattern.FindStringSubmatch(unit)
	if m == nil {
		return 0, false
	}
	bytes = 1
	if m[1] != "" {
		base := 1000.0
		if m[2] != "" {
			base = 1024
		}
		bytes = math.Pow(base, float64(1+strings.Index("kmgtp", strings.ToLower(m[1]))))
	}
	if m[3] == "b" || strings.HasPrefix(strings.ToLower(m[3]), "bit") {
		bytes /= 8
	}
	return bytes, true
}

// isAmbiguousRate reports whether the b or B of a rate's unit cannot be
// trusted, because all of it was typed in one case. To tc, "mbps" is megabytes.
func isAmbiguousRate(unit, whole string) bool {
	if whole == "bps" || whole == "kbps" {
		return false
	}
	return strings.HasSuffix(unit, "b") && unit == strings.ToLower(unit) || strings.HasSuffix(whole, "BPS")
}

// usualPrefix returns a data unit's prefix as it is properly written, or "M" for no unit.
func usualPrefix(unit string) string {
	m := dataUnitPattern.FindStringSubmatch(unit)
	if m == nil {
		return "M"
	}
	prefix := strings.ToUpper(m[1]) + strings.ToLower(m[2])
	if prefix == "K" {
		return "k"
	}
	return prefix
}

func formatAmount(x float64, unit string) string {
	if x == 0 {
		return "0"
	}
	prefixes := []string{"", "k", "M", "G", "T", "P"}
	for math.Abs(x) >= 999.95 && len(prefixes) > 1 {
		x, prefixes = x/1000, prefixes[1:]
	}
	return strconv.FormatFloat(x, 'g', 4, 64) + " " + prefixes[0] + unit
}
