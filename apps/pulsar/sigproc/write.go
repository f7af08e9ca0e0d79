package sigproc

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// maxName is the longest text that fits the 80 bytes into which SIGPROC reads it.
const maxName = 79

// AppendHeader appends to dst the header of a filterbank, or of a .tim if f is a series.
// The samples follow it as f lays them out. A series gives as fch1 the frequency at which its times hold.
func AppendHeader(dst []byte, f recording.Format, o recording.Origin) []byte {
	dst = append(dst, magic...)
	dst = appendText(appendText(dst, "source_name"), cmp.Or(stored.Shorten(o.Source, maxName), "unknown"))
	dst = appendInteger(dst, "telescope_id", telescopeID(o.Telescope))
	dst = appendInteger(dst, "machine_id", 0)
	dst = appendDouble(dst, "src_raj", packAngle(o.RA/15))
	dst = appendDouble(dst, "src_dej", packAngle(o.Dec))
	dst = appendDouble(dst, "az_start", 0)
	dst = appendDouble(dst, "za_start", 0)
	if f.Kind == recording.Series {
		dst = appendInteger(dst, "data_type", seriesType)
		dst = appendDouble(dst, "refdm", o.DM)
		dst = appendDouble(dst, "fch1", cmp.Or(o.Reference, f.Top()))
	} else {
		dst = appendInteger(dst, "data_type", filterbankType)
		dst = appendDouble(dst, "fch1", f.Channel(0).Centre)
		dst = appendDouble(dst, "foff", f.Channel(0).Bandwidth)
	}
	mjd, _ := strconv.ParseFloat(o.MJD(), 64) // always a number
	barycentric := 0
	if o.Barycentred {
		barycentric = 1
	}
	dst = appendInteger(dst, "barycentric", barycentric)
	dst = appendInteger(dst, "nchans", f.Channels)
	dst = appendInteger(dst, "nbits", 8*f.Coding.Bytes())
	dst = appendDouble(dst, "tstart", mjd)
	dst = appendDouble(dst, "tsamp", f.Interval)
	dst = appendInteger(dst, "nifs", 1)
	return appendText(dst, "HEADER_END")
}

// AppendSeriesHeader appends to dst the header of a .tim of float32 values,
// each of resolution seconds, made from a recording of some band.
func AppendSeriesHeader(dst []byte, band recording.Format, o recording.Origin, resolution float64) []byte {
	band.Kind, band.Coding, band.Channels, band.Interval = recording.Series, recording.Float32, 1, resolution
	return AppendHeader(dst, band, o)
}

// telescopeID returns 0, which stands for fake data, for a telescope that has no number.
func telescopeID(name string) int {
	for id, known := range telescopes {
		if strings.EqualFold(name, known) {
			return id
		}
	}
	return 0
}

func packAngle(v float64) float64 {
	packed, _ := strconv.ParseFloat(strings.ReplaceAll(recording.Sexagesimal(v), ":", ""), 64) // always a number
	return packed
}
