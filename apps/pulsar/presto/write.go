package presto

import (
	"cmp"
	"fmt"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// The longest texts that fit the lines and fields into which PRESTO reads them.
const (
	maxName      = 150
	maxTelescope = 39
	maxSource    = 99
)

// An Inf describes a de-dispersed series.
type Inf struct {
	Name       string           // of the .dat, without its suffix
	Band       recording.Format // of the recording that the series was made from
	Origin     recording.Origin // with the series' DM
	Bins       int64
	Resolution float64 // in seconds
}

// Append appends the text of the .inf to dst. PRESTO depends on the order of its lines and the column of each "=".
func (i Inf) Append(dst []byte) []byte {
	line := func(label, value string) { dst = fmt.Appendf(dst, " %-39s=  %s\n", label, cmp.Or(value, "Unknown")) }
	number := func(label string, v float64) { line(label, fmt.Sprintf("%.15g", v)) }
	width := math.Abs(i.Band.Bandwidth) / float64(i.Band.Channels)
	// PRESTO takes the times to hold at the centre of the highest channel, unless they are barycentred.
	reference := cmp.Or(i.Origin.Reference, i.Band.Top())
	if highest := i.Band.Top() - width/2; highest > 0 && !i.Origin.Barycentred {
		i.Origin.Start, reference = recording.After(i.Origin.Start, recording.Delay(i.Origin.DM, highest, reference)), highest
	}
	line("Data file name without suffix", stored.Shorten(i.Name, maxName))
	telescope := stored.Shorten(i.Origin.Telescope, maxTelescope)
	if telescope == "None (Artificial Data Set)" { // after which PRESTO expects other lines
		telescope = ""
	}
	line("Telescope used", telescope)
	line("Instrument used", "")
	line("Object being observed", stored.Shorten(i.Origin.Source, maxSource))
	line("J2000 Right Ascension (hh:mm:ss.ssss)", recording.Sexagesimal(i.Origin.RA/15))
	line("J2000 Declination     (dd:mm:ss.ssss)", recording.Sexagesimal(i.Origin.Dec))
	line("Data observed by", "")
	line("Epoch of observation (MJD)", i.Origin.MJD())
	barycentred := "0"
	if i.Origin.Barycentred {
		barycentred = "1"
	}
	line("Barycentered?           (1 yes, 0 no)", barycentred)
	number("Number of bins in the time series", float64(i.Bins))
	number("Width of each time series bin (sec)", i.Resolution)
	line("Any breaks in the data? (1 yes, 0 no)", "0")
	line("Type of observation (EM band)", "Radio")
	line("Beam diameter (arcsec)", "0")
	number("Dispersion measure (cm-3 pc)", i.Origin.DM)
	number("Central freq of low channel (MHz)", i.Band.Bottom()+width/2)
	number("Total bandwidth (MHz)", math.Abs(i.Band.Bandwidth))
	number("Number of channels", float64(i.Band.Channels))
	number("Channel bandwidth (MHz)", width)
	line("Data analyzed by", "farspan")
	return fmt.Appendf(dst, " Any additional notes:\n    Times are of arrival at %.12g MHz, with a dispersion constant of %.3f.\n\n",
		reference, recording.DispersionConstant)
}
