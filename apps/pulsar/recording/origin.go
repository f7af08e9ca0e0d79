package recording

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	unixMJD    = 40587 // the modified Julian date of 1970-01-01
	lastMJD    = 999999
	daySeconds = 86400
)

// FromMJD returns the time that is some seconds into the day of a modified Julian date.
// It is zero for a date that cannot be meant, such as 0.
func FromMJD(day, seconds float64) time.Time {
	if !(day >= 1 && day <= lastMJD && math.Abs(seconds) < 1e9) {
		return time.Time{}
	}
	day, fraction := math.Modf(day)
	return After(time.Unix((int64(day)-unixMJD)*daySeconds, 0).UTC(), fraction*daySeconds+seconds)
}

// ParseMJD keeps every decimal of text, which one float64 would not. It returns zero if text is no date.
func ParseMJD(text string) time.Time {
	whole, decimals, _ := strings.Cut(text, ".")
	day, dayErr := strconv.Atoi(whole)
	fraction, err := strconv.ParseFloat("0."+decimals, 64)
	if dayErr != nil || err != nil || fraction > 1 {
		day, _ := strconv.ParseFloat(text, 64) // it may have an exponent
		return FromMJD(day, 0)
	}
	return FromMJD(float64(day), fraction*daySeconds)
}

// After returns t plus seconds, to the nearest nanosecond. An unknown time stays zero,
// and one that is out by decades becomes so.
func After(t time.Time, seconds float64) time.Time {
	if t.IsZero() || !(math.Abs(seconds) < 1e9) {
		return time.Time{}
	}
	return t.Add(time.Duration(math.Round(seconds * 1e9)))
}

// MJD returns Start as a modified Julian date with 15 decimals, which is 0 if Start is unknown.
func (o Origin) MJD() string {
	if o.Start.IsZero() {
		return "0.000000000000000"
	}
	midnight := o.Start.Truncate(24 * time.Hour)
	decimals := math.Round(float64(o.Start.Sub(midnight)) * 1e6 / daySeconds)
	return fmt.Sprintf("%d.%015d", midnight.Unix()/daySeconds+unixMJD, int64(decimals))
}

var sexagesimal = regexp.MustCompile(`^([+-]?)(\d{1,3})[: ](\d\d?)(?:[: ](\d\d?(?:\.\d*)?))?$`)

// ParseSexagesimal returns the hours or degrees that text such as "-08:47:43.7" stands for, or else 0.
func ParseSexagesimal(text string) float64 {
	parts := sexagesimal.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	var v float64
	for i, unit := range []float64{1, 60, 3600} {
		part, _ := strconv.ParseFloat(parts[2+i], 64) // seconds may be left out
		v += part / unit
	}
	if parts[1] == "-" {
		return -v
	}
	return v
}

// Sexagesimal writes hours or degrees as "-08:47:43.7463".
func Sexagesimal(v float64) string {
	sign, ticks := "", int64(math.Round(math.Abs(v)*3600e4))
	if v < 0 {
		sign = "-"
	}
	return fmt.Sprintf("%s%02d:%02d:%02d.%04d", sign, ticks/3600e4, ticks/60e4%60, ticks/1e4%60, ticks%1e4)
}
