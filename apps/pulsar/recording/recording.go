package recording

import (
	"io"
	"time"
)

// A Recording is a run of samples with no gaps, laid out as its Format says.
type Recording struct {
	Format  Format
	Samples int64
	Data    io.ReaderAt // the first sample is at offset 0
	Origin  Origin

	// Warnings say what was wrong with the file but could be worked around, such as a cut.
	Warnings []string

	// Grow, if not nil, returns how many samples the file holds by now. Data can then read them.
	Grow func() (samples int64, err error)
}

// An Origin is what a file says of its observation. Whatever it does not say is zero.
type Origin struct {
	Source, Telescope string
	Start             time.Time // of the first sample, in UTC
	RA, Dec           float64   // J2000, in degrees
	DM                float64   // at which a series was de-dispersed
	Reference         float64   // the MHz at which a series' times hold, if its file says; otherwise they hold at the top of the band
	Barycentred       bool      // times are at the solar system's barycentre, rather than the telescope
}
