package recording

import (
	"errors"
	"time"
)

// Two reasons why a file cannot be opened, to be told apart with errors.Is.
var (
	ErrTooShort      = errors.New("the file is too short") // more of it may put that right
	ErrUnknownFormat = errors.New("not a PSRDADA, GUPPI raw, VDIF, SIGPROC or PRESTO file")
)

// Given is what a user says of a recording. Whatever is not zero takes the header's place.
// Errors call each field by its flag.
type Given struct {
	Frequency  float64   // --frequency: the band's centre, in MHz
	Bandwidth  float64   // --bandwidth: of all the channels, in MHz; negative for the lower sideband
	Sideband   string    // --sideband: "upper" or "lower"
	SampleRate float64   // --sample-rate: of a channel's voltages, real or complex, in MHz
	SampleTime float64   // --sample-time: between samples of power, in seconds
	Start      time.Time // --start
	Source     string    // --source

	Header map[string]string // --header: values by the format's own keys, in any case

	Threads string // --vdif-threads: "polarisations", "channels", or a list such as "0+1,2+3"
	Pairs   bool   // --vdif-pairs: a frame's channels are pairs of polarisations

	// Growing says that the file is still being written, so that its end is no cut.
	Growing bool
	// LostAsZeros shows lost voltages as such, rather than as the noise that a search needs in their place.
	LostAsZeros bool
}
