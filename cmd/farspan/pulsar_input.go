package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// addGivenFlags adds the flags that stand in for a header's values.
func addGivenFlags(cmd *cobra.Command) *recording.Given {
	given, flags := &recording.Given{Header: map[string]string{}}, cmd.Flags()
	flags.Float64Var(&given.Frequency, "frequency", 0, "the band's centre in `MHz`, in place of the header's")
	flags.Float64Var(&given.Bandwidth, "bandwidth", 0, "the width of all the channels in `MHz`, in place of the header's; negative for the lower sideband")
	flags.StringVar(&given.Sideband, "sideband", "", "the `side`, upper or lower, in place of the header's")
	flags.Float64Var(&given.SampleRate, "sample-rate", 0, "a channel's rate of voltages in `MHz`, in place of the header's")
	flags.Float64Var(&given.SampleTime, "sample-time", 0, "the `seconds` between samples of power, in place of the header's")
	flags.Func("start", "the first sample's `time`, as 2024-11-16T21:05:19.5 in UTC or as an MJD, in place of the header's", func(text string) (err error) {
		given.Start, err = parseStart(text)
		return err
	})
	flags.StringVar(&given.Source, "source", "", "the source's `name`, in place of the header's")
	flags.Func("header", "any other value of the header, as `KEY=VALUE`; may be repeated", func(text string) error {
		key, value, _ := strings.Cut(text, "=")
		if key, value = strings.TrimSpace(key), strings.TrimSpace(value); key == "" || value == "" {
			return errors.New("it takes KEY=VALUE, such as NPOL=2")
		}
		given.Header[strings.ToUpper(key)] = value
		return nil
	})
	flags.StringVar(&given.Threads, "vdif-threads", "", "what a VDIF file's threads are: polarisations, channels, or a `list` of channels such as 0+1,2+3")
	flags.BoolVar(&given.Pairs, "vdif-pairs", false, "take a VDIF frame's channels two by two, as polarisations")
	return given
}

func parseStart(text string) (time.Time, error) {
	if start := recording.ParseMJD(text); !start.IsZero() {
		return start, nil
	}
	start, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(text, "Z"))
	if err != nil || start.Year() < 1900 {
		return start, errors.New("it takes a time in UTC such as 2024-11-16T21:05:19.5, or an MJD")
	}
	return start, nil
}

// openInput opens a recording for a search, and prints its warnings.
func openInput(cmd *cobra.Command, paths []string, given recording.Given) (*input.Input, error) {
	in, err := input.Open(paths, given)
	if err == nil {
		printInputWarnings(cmd, in.Warnings)
	}
	return in, err
}

func printInputWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintf(cmd.ErrOrStderr(), "farspan: warning: %s\n", warning)
	}
}
