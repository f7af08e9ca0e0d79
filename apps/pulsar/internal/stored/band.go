package stored

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A Band is what a header says of frequencies and times. Whatever it does not say is zero.
type Band struct {
	Centre, Bandwidth float64 // as in a recording.Format
	SampleRate        float64 // of voltages, as in a recording.Given
	RateKey           string  // what the header calls the source of SampleRate
	SampleTime        float64 // of power, in seconds
}

// Agree reports whether two figures are the same but for the rounding that headers suffer.
func Agree(a, b float64) bool { return math.Abs(a/b-1) <= 1e-3 }

// SetBand completes c.Format, whose layout is set, from the header's band and what
// is given. It adds to c.Lacks what neither has, and fails if they cannot both hold.
func (c *Contents) SetBand(header Band, given recording.Given) error {
	if err := checkGiven(given, c.Format.Kind); err != nil {
		return err
	}
	f := &c.Format
	f.Centre = c.prefer("--frequency", given.Frequency, header.Centre)
	f.Interval = c.prefer("--sample-time", given.SampleTime, header.SampleTime)
	signed := cmp.Or(given.Bandwidth, header.Bandwidth)
	width := c.prefer("--bandwidth", math.Abs(given.Bandwidth), math.Abs(header.Bandwidth))

	if rate := c.prefer("--sample-rate", given.SampleRate, header.SampleRate); rate != 0 {
		// A rate is often rounded, so beside a bandwidth it only has to confirm it.
		implied := rate * float64(f.Channels) / float64(f.SampleValues())
		if width = cmp.Or(width, implied); !Agree(width, implied) {
			source := header.RateKey
			if given.SampleRate != 0 {
				source = "--sample-rate"
			}
			return fmt.Errorf("%s contradicts the bandwidth of %g MHz: it implies %.7g MHz over these channels; correct one with --bandwidth or --sample-rate", source, width, implied)
		}
	}
	lower := given.Sideband == "lower" || given.Sideband == "" && signed < 0
	if f.Bandwidth = width; lower {
		f.Bandwidth = -width
	}
	if header.Bandwidth != 0 && lower != (header.Bandwidth < 0) {
		c.Warnf("the flags reverse the header's sideband")
	}

	lack := func(lacking bool, what string) {
		if lacking {
			c.Lacks = append(c.Lacks, what)
		}
	}
	banded := f.Kind != recording.Series
	lack(banded && f.Centre == 0, "the band's centre (--frequency MHZ)")
	lack(f.Kind == recording.Voltages && width == 0, "the bandwidth (--bandwidth MHZ, or --sample-rate MHZ)")
	lack(f.Kind == recording.Filterbank && width == 0, "the bandwidth (--bandwidth MHZ)")
	c.Unsided = signed == 0 && given.Sideband == ""
	lack(banded && c.Unsided, "the sideband (--sideband upper or lower)")
	lack(f.Kind != recording.Voltages && f.Interval == 0, "the time between samples (--sample-time SECONDS)")
	if !(math.Abs(f.Centre) < 1e12 && width < 1e12 && math.Abs(f.Interval) < 1e12) {
		return fmt.Errorf("a centre of %g MHz, bandwidth of %g MHz and sample time of %g s cannot all be meant", f.Centre, width, f.Interval)
	}
	return nil
}

// prefer returns the given value if there is one, with a warning if the header differs.
func (c *Contents) prefer(flag string, given, header float64) float64 {
	if given != 0 && header != 0 && math.Abs(given/header-1) > 1e-9 {
		c.Warnf("%s %g takes the place of the header's %g", flag, given, header)
	}
	return cmp.Or(given, header)
}

func checkGiven(g recording.Given, kind recording.Kind) error {
	switch {
	case !(g.Frequency >= 0 && g.SampleRate >= 0 && g.SampleTime >= 0):
		return errors.New("--frequency, --sample-rate and --sample-time must be above 0")
	case g.Sideband != "" && g.Sideband != "upper" && g.Sideband != "lower":
		return fmt.Errorf("--sideband is upper or lower, not %.40q", g.Sideband)
	case g.Sideband == "upper" && g.Bandwidth < 0:
		return errors.New("a negative --bandwidth means the lower sideband, which contradicts --sideband upper")
	case kind == recording.Voltages && g.SampleTime != 0:
		return errors.New("--sample-time is for power; give voltages a --sample-rate")
	case kind != recording.Voltages && g.SampleRate != 0:
		return errors.New("--sample-rate is for voltages; give power a --sample-time")
	}
	return nil
}

// maxExtraLoss is the seconds by which what is lost may exceed what is there.
const maxExtraLoss = 10

// CheckLoss refuses a jump in time that is more likely a wrong header, or another
// scan, than a loss to be filled in. It takes seconds.
func CheckLoss(lost, held float64) error {
	if !(lost <= held+maxExtraLoss) {
		return fmt.Errorf("time jumps, so that %.4g s would be missing and only %.4g s there", lost, held)
	}
	return nil
}
