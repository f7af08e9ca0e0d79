package sites

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

const (
	maxRanks   = 1 << 20
	minSpeed   = 1e-9
	maxSpeed   = 1e18
	maxWatts   = 1e10
	maxLatency = time.Minute
)

func siteFields() tomlfile.Fields[Site] {
	return tomlfile.Fields[Site]{
		tomlfile.Scalar("name", func(s *Site, text string) (err error) { s.Name, err = ParseName(text); return err }),
		tomlfile.Optional("address", func(s *Site, text string) (err error) { s.Address, err = parseAddress(text); return err }),
		tomlfile.Optional("inside", func(s *Site, text string) (err error) { s.Inside, err = parseListen(text); return err }),
		tomlfile.Optional("listen", func(s *Site, text string) (err error) { s.Listen, err = parseListen(text); return err }),
		tomlfile.Optional("via", func(s *Site, text string) (err error) { s.Via, err = parseVia(text); return err }),
		tomlfile.Optional("exit", func(s *Site, text string) (err error) { s.Exit, err = parseAddress(text); return err }),
		{Key: "tunnel", Read: readTunnel},
		tomlfile.Optional("key", func(s *Site, text string) (err error) { s.Key, err = parseKey(text); return err }),
		tomlfile.Scalar("ranks", readRanks),
		tomlfile.Scalar("speed", func(s *Site, text string) (err error) {
			s.Speed, err = parseNumber(text, "", minSpeed, maxSpeed)
			return err
		}),
		tomlfile.Scalar("memory", func(s *Site, text string) error { return s.Memory.Set(text) }),
		tomlfile.Scalar("watts", func(s *Site, text string) (err error) { s.Watts, err = parseNumber(text, "W", 0, maxWatts); return err }),
	}
}

func linkFields() tomlfile.Fields[Link] {
	return tomlfile.Fields[Link]{
		{Key: "between", Read: readBetween},
		tomlfile.Scalar("latency", readLatency),
		tomlfile.Scalar("bandwidth", readBandwidth),
		tomlfile.Scalar("loss", readLoss),
	}
}

// parseNumber reads a number from lo to hi, which may be followed by unit.
func parseNumber(text, unit string, lo, hi float64) (float64, error) {
	q, err := parseQuantity(text, "4")
	switch {
	case err != nil:
		return 0, err
	case q.unit != "" && q.unit != unit:
		return 0, fmt.Errorf("%s should be a plain number, with no unit", tomlfile.Quote(text))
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

func readTunnel(s *Site, v tomlfile.Value) (err error) {
	if s.Tunnel, err = strconv.ParseBool(v.Text); err != nil {
		return errors.New(`expected true or false; the command itself goes to "farspan gateway --tunnel"`)
	}
	return nil
}

func readBetween(l *Link, v tomlfile.Value) error {
	if len(v.Items) != 2 {
		return errors.New(`expected two sites, as in ["manchester", "stuttgart"]`)
	}
	var pair [2]string
	for i, item := range v.Items {
		text, err := item.Scalar()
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
		return fmt.Errorf(`%s is more than a minute; milliseconds are written "20 ms"`, tomlfile.Quote(text))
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
		return fmt.Errorf("%s is not a fraction below 1, such as %s", tomlfile.Quote(text), examples)
	}
	l.Loss = q.value
	return nil
}
