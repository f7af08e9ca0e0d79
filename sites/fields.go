package sites

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	maxRanks   = 1 << 20
	minSpeed   = 1e-9
	maxSpeed   = 1e18
	maxWatts   = 1e10
	maxLatency = time.Minute
)

// A field is one key of a table, and how to read its value.
type field[T Site | Link] struct {
	key  string
	read func(into *T, v value) error
}

// fieldOf returns the field for a key, or nil.
func fieldOf[T Site | Link](fields []field[T], key string) *field[T] {
	if i := slices.IndexFunc(fields, func(f field[T]) bool { return f.key == key }); i >= 0 {
		return &fields[i]
	}
	return nil
}

func keysOf[T Site | Link](fields []field[T]) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

// scalar makes a field of a value that is one string or number. The two are
// read alike, so ranks = "4" works, and latency = 20 is told what it lacks.
func scalar[T Site | Link](key string, read func(into *T, text string) error) field[T] {
	return field[T]{key, func(into *T, v value) error {
		text, err := v.scalar()
		if err != nil {
			return err
		}
		return read(into, text)
	}}
}

// optional makes a field that may be left blank, as templates do, to mean that it is not given.
func optional(key string, read func(into *Site, text string) error) field[Site] {
	return scalar(key, func(into *Site, text string) error {
		if text == "" {
			return nil
		}
		return read(into, text)
	})
}

func (v value) scalar() (string, error) {
	switch v.kind {
	case unstable.String, unstable.Float:
		return v.text, nil
	case unstable.Integer:
		if n, err := strconv.ParseInt(v.text, 0, 64); err == nil {
			return strconv.FormatInt(n, 10), nil
		}
		return v.text, nil
	default:
		return "", errors.New("expected one number, or text in quotes")
	}
}

func siteFields() []field[Site] {
	return []field[Site]{
		scalar("name", func(s *Site, text string) (err error) { s.Name, err = ParseName(text); return err }),
		optional("address", func(s *Site, text string) (err error) { s.Address, err = parseAddress(text); return err }),
		optional("inside", func(s *Site, text string) (err error) { s.Inside, err = parseAddress(text); return err }),
		optional("listen", func(s *Site, text string) (err error) { s.Listen, err = parseListen(text); return err }),
		optional("via", func(s *Site, text string) (err error) { s.Via, err = parseVia(text); return err }),
		optional("exit", func(s *Site, text string) (err error) { s.Exit, err = parseAddress(text); return err }),
		{"tunnel", readTunnel},
		optional("key", func(s *Site, text string) (err error) { s.Key, err = parseKey(text); return err }),
		scalar("ranks", readRanks),
		scalar("speed", func(s *Site, text string) (err error) {
			s.Speed, err = parseNumber(text, "", minSpeed, maxSpeed)
			return err
		}),
		scalar("memory", func(s *Site, text string) error { return s.Memory.Set(text) }),
		scalar("watts", func(s *Site, text string) (err error) { s.Watts, err = parseNumber(text, "W", 0, maxWatts); return err }),
	}
}

func linkFields() []field[Link] {
	return []field[Link]{
		{"between", readBetween},
		scalar("latency", readLatency),
		scalar("bandwidth", readBandwidth),
		scalar("loss", readLoss),
	}
}

// parseNumber reads a number from lo to hi, which may be followed by unit.
func parseNumber(text, unit string, lo, hi float64) (float64, error) {
	q, err := parseQuantity(text, "4")
	switch {
	case err != nil:
		return 0, err
	case q.unit != "" && q.unit != unit:
		return 0, fmt.Errorf("%s should be a plain number, with no unit", quote(text))
	case q.value < lo || q.value > hi:
		return 0, fmt.Errorf("%s is not between %.10g and %.10g", q.number, lo, hi)
	}
	return q.value, nil
}

func readRanks(s *Site, text string) error {
	n, err := parseNumber(text, "", 1, maxRanks)
	if err == nil && n != math.Trunc(n) {
		return fmt.Errorf("%v is not a whole number", n)
	}
	s.Ranks = int(n)
	return err
}

func readTunnel(s *Site, v value) (err error) {
	if s.Tunnel, err = strconv.ParseBool(v.text); err != nil {
		return errors.New(`expected true or false; the command itself goes to "farspan gateway --tunnel"`)
	}
	return nil
}

func readBetween(l *Link, v value) error {
	if len(v.items) != 2 {
		return errors.New(`expected two sites, as in ["manchester", "stuttgart"]`)
	}
	var pair [2]string
	for i, item := range v.items {
		text, err := item.scalar()
		if err != nil {
			return err
		}
		if pair[i], err = ParseName(text); err != nil {
			return err
		}
	}
	if pair[0] == pair[1] {
		return fmt.Errorf("%q cannot be linked to itself", pair[0])
	}
	l.Between = pair
	return nil
}

func readLatency(l *Link, text string) (err error) {
	if l.Latency, err = ParseDuration(text); err == nil && l.Latency > maxLatency {
		return fmt.Errorf(`%s is more than a minute; milliseconds are written "20 ms"`, quote(text))
	}
	return err
}

func readBandwidth(l *Link, text string) error {
	err := l.Bandwidth.Set(text)
	if err == nil && l.Bandwidth == 0 {
		return errors.New("a link of no bandwidth carries nothing; for no limit, leave the key out")
	}
	return err
}

func readLoss(l *Link, text string) error {
	const examples = `0.001 or "0.1%"`
	q, err := parseQuantity(text, examples)
	if err != nil {
		return err
	}
	if q.unit == "%" {
		q.value, q.unit = q.value/100, ""
	}
	if q.unit != "" || q.value >= 1 {
		return fmt.Errorf("%s is not a fraction below 1, such as %s", quote(text), examples)
	}
	l.Loss = q.value
	return nil
}
