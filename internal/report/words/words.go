// Package words writes a report's names and figures for people to read.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/farspan-hpc/farspan/sites"
)

// longestName is in letters. No site's name is longer.
const longestName = 64

// Name makes a user's text fit for a sentence. What could steer a terminal or
// reverse the text around it is spelt out, and a very long name is cut.
func Name(text string) string {
	if letters := []rune(text); len(letters) > longestName {
		text = string(letters[:longestName]) + "…"
	}
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Number gives x to three digits, or as a whole number with its thousands marked.
func Number(x float64) string {
	if x >= 999.5 && x < 1e15 {
		return message.NewPrinter(language.English).Sprintf("%.0f", x)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// Count gives n with a noun that takes an s in the plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(float64(n)) + " " + noun
}

// Seconds gives a span of time in the unit that suits it.
func Seconds(s float64) string {
	switch {
	case s < 1e-9:
		return "0 s"
	case s < 999.5e-6:
		return Number(s*1e6) + " µs"
	case s < 0.9995:
		return Number(s*1e3) + " ms"
	case s < 10*time.Minute.Seconds():
		return Number(s) + " s"
	case s < 3*time.Hour.Seconds():
		return Number(s/time.Minute.Seconds()) + " min"
	}
	return Number(s/time.Hour.Seconds()) + " h"
}

// Percent gives a fraction in whole hundredths, or in tenths of them if it is small.
func Percent(fraction float64) string {
	switch p := 100 * fraction; {
	case p < 1e-6:
		return "0%"
	case p < 0.05:
		return "<0.1%"
	case p < 9.95:
		return fmt.Sprintf("%.1f%%", p)
	default:
		return Number(math.Round(p)) + "%"
	}
}

// Bytes gives a size as the site file does.
func Bytes(n float64) string { return sites.Size(min(n, 1e18)).String() }

// Rate gives bytes a second as the site file does.
func Rate(bytesPerSecond float64) string { return sites.Rate(bytesPerSecond).String() }

// Joules gives an energy, in the units of a bill once it is large.
func Joules(j float64) string {
	const perKilowattHour = 3.6e6
	switch {
	case j < 999.5:
		return Number(j) + " J"
	case j < 999.5e3:
		return Number(j/1e3) + " kJ"
	}
	return Number(j/perKilowattHour) + " kWh"
}
