package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

func newPulsarInfoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info FILE...",
		Short: "Say what a recording holds",
		Long: `Say what a PSRDADA, GUPPI raw, VDIF, SIGPROC or PRESTO file holds, what a search
of it would still need, and what its first samples are. Several files are one
recording, as they are for a search.

With --json, first_samples[time][channel][polarisation] is a number, or
[real, imaginary] for complex voltages. Channels are in the file's order.`,
		Example: `  farspan pulsar info psr.fil
  farspan pulsar info scan.vdif --vdif-threads polarisations --frequency 1400 --bandwidth -16 --json`,
		Args: cobra.MinimumNArgs(1),
	}
	var window sampleWindow
	cmd.Flags().IntVar(&window.times, "samples", 16, "show the samples of this `many` times")
	cmd.Flags().IntVar(&window.channels, "channels", 16, "show the samples of this `many` channels")
	cmd.Flags().Int64Var(&window.firstTime, "from-sample", 0, "show samples from this `number` on")
	cmd.Flags().IntVar(&window.firstChannel, "from-channel", 0, "show channels from this `number` on")
	given, asJSON := addGivenFlags(cmd), addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given.LostAsZeros = true
		in, err := input.Inspect(args, *given)
		if err != nil {
			return err
		}
		info := newRecordingInfo(args, in)
		info.FirstSamples, err = window.read(in)
		if err := errors.Join(err, in.Close()); err != nil {
			return err
		}
		printInputWarnings(cmd, in.Warnings)
		if *asJSON {
			return printJSON(cmd, info)
		}
		w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		info.print(w)
		window.print(w, info.FirstSamples)
		return w.Flush()
	}
	return cmd
}

// A recordingInfo leaves out what is not known.
type recordingInfo struct {
	Files         []string  `json:"files"`
	Container     string    `json:"format"`
	Kind          string    `json:"kind"`
	Source        string    `json:"source,omitempty"`
	Telescope     string    `json:"telescope,omitempty"`
	RA            string    `json:"ra,omitempty"`
	Dec           string    `json:"dec,omitempty"`
	Start         time.Time `json:"start_utc,omitzero"`
	MJD           string    `json:"start_mjd,omitempty"`
	Centre        float64   `json:"centre_mhz,omitempty"`
	Bandwidth     float64   `json:"bandwidth_mhz,omitempty"`
	Sideband      string    `json:"sideband,omitempty"`
	Channels      int       `json:"channels"`
	Polarisations int       `json:"polarisations"`
	Threads       [][]int   `json:"threads,omitempty"`
	Real          bool      `json:"real"`
	Bits          int       `json:"bits"`
	DM            *float64  `json:"dm,omitempty"`
	Samples       int64     `json:"samples"`
	SampleTime    float64   `json:"sample_time_s,omitempty"`
	Duration      float64   `json:"duration_s,omitempty"`
	Searchable    bool      `json:"searchable"`
	Obstacle      string    `json:"not_searchable_because,omitempty"`
	Warnings      []string  `json:"warnings"`

	FirstSamples []timeSamples `json:"first_samples"`
}

func newRecordingInfo(paths []string, in *input.Input) *recordingInfo {
	f, o := in.Format, in.Origin
	info := &recordingInfo{
		Files: paths, Container: in.Container, Source: o.Source, Telescope: o.Telescope, Start: o.Start,
		Centre: f.Centre, Bandwidth: f.Bandwidth, Channels: f.Channels, Polarisations: f.Polarisations, Threads: in.Threads,
		Real: f.Real || f.Kind != recording.Voltages, Bits: in.Bits, Samples: in.Times(), SampleTime: f.Interval,
		Searchable: true, Warnings: append([]string{}, in.Warnings...),
	}
	switch f.Kind {
	case recording.Voltages:
		if info.Kind = "voltages"; f.Rate() >= 1e-9 {
			info.SampleTime = 1 / f.Rate() / float64(f.SampleValues())
		}
	case recording.Filterbank:
		info.Kind = "filterbank"
	case recording.Series:
		info.Kind, info.DM = "series", &o.DM
	}
	info.Duration = float64(info.Samples) * info.SampleTime
	if f.Kind != recording.Series && !in.Unsided {
		if info.Sideband = "upper"; math.Signbit(f.Bandwidth) {
			info.Sideband = "lower"
		}
	}
	if o.RA != 0 || o.Dec != 0 {
		info.RA, info.Dec = recording.Sexagesimal(o.RA/15), recording.Sexagesimal(o.Dec)
	}
	if !o.Start.IsZero() {
		info.MJD = o.MJD()
	}
	if err := in.Searchable(); err != nil {
		info.Searchable, info.Obstacle = false, err.Error()
	}
	return info
}

func (i *recordingInfo) print(w io.Writer) {
	row := func(known bool, label, format string, args ...any) {
		if known {
			fmt.Fprintf(w, "%s\t%s\n", label, fmt.Sprintf(format, args...))
		}
	}
	values := "power"
	if i.Kind == "voltages" {
		if values = "complex"; i.Real {
			values = "real"
		}
	}
	row(true, "format", "%s %s", i.Container, i.Kind)
	row(i.Source != "", "source", "%s", i.Source)
	row(i.RA != "", "position", "%s %s", i.RA, i.Dec)
	row(i.Telescope != "", "telescope", "%s", i.Telescope)
	row(i.MJD != "", "start", "%s UTC, MJD %s", i.Start.Format("2006-01-02 15:04:05.999999999"), i.MJD)
	row(i.Centre != 0, "centre", "%.12g MHz", i.Centre)
	row(i.Bandwidth != 0, "bandwidth", "%.12g MHz", math.Abs(i.Bandwidth))
	row(i.Sideband != "", "sideband", "%s", i.Sideband)
	row(true, "layout", "%s, %s, %d-bit %s", countOf(int64(i.Channels), "channel"), countOf(int64(i.Polarisations), "polarisation"), i.Bits, values)
	row(i.Threads != nil, "threads", "%s", strings.NewReplacer("] [", ",", " ", "+", "[", "", "]", "").Replace(fmt.Sprint(i.Threads)))
	if i.DM != nil {
		row(true, "DM", "%g pc/cm³", *i.DM)
	}
	row(i.SampleTime == 0, "length", "%s", countOf(i.Samples, "sample"))
	row(i.SampleTime != 0, "length", "%s of %.9g µs: %.6g s", countOf(i.Samples, "sample"), i.SampleTime*1e6, i.Duration)
	row(i.Searchable, "searchable", "yes")
	row(!i.Searchable, "searchable", "no: %s", i.Obstacle)
}
