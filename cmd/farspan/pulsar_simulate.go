package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar/dada"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
)

// defaultObservation is of a millisecond pulsar such as globular clusters hold.
// Its single pulses are lost in the noise, and dispersion smears each over most of a period.
func defaultObservation() simulate.Observation {
	return simulate.Observation{
		Format:   recording.Format{Centre: 327, Bandwidth: 1, Channels: 1, Polarisations: 2},
		Duration: 10 * time.Second,
		Pulsar:   simulate.Pulsar{DM: 18, Period: 5.757e-3, Duty: 0.04, Brightness: 0.06},
		Seed:     1,
	}
}

func newPulsarSimulateCommand() *cobra.Command {
	o := defaultObservation()
	cmd := &cobra.Command{
		Use:   "simulate FILE",
		Short: "Write a PSRDADA recording of a simulated pulsar",
		Long: `Write a PSRDADA recording of a dispersed pulsar in receiver noise.

The sweep is built in the time domain from the delay law alone, so the recording
is a fair test of any de-dispersion code. The same flags give the same file.`,
		Example: `  farspan pulsar simulate psr.dada --dm 30 --period 3.2ms
  farspan pulsar search psr.dada --dm 20:40:1`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.Float64Var(&o.Pulsar.DM, "dm", o.Pulsar.DM, "the pulsar's dispersion measure, in pc/cm³")
	period := flags.Duration("period", time.Duration(o.Pulsar.Period*float64(time.Second)+0.5), "the pulsar's period")
	flags.Float64Var(&o.Pulsar.Duty, "duty", o.Pulsar.Duty, "a pulse's width at half its height, in periods")
	flags.Float64Var(&o.Pulsar.Brightness, "brightness", o.Pulsar.Brightness, "a pulse's peak power over the noise's; 0 for noise alone")
	flags.DurationVar(&o.Duration, "duration", o.Duration, "the recording's length")
	flags.Float64Var(&o.Format.Centre, "frequency", o.Format.Centre, "the band's centre, in `MHz`")
	flags.Float64Var(&o.Format.Bandwidth, "bandwidth", o.Format.Bandwidth, "the band's width, in `MHz`; negative for the lower sideband")
	flags.IntVar(&o.Format.Polarisations, "polarisations", o.Format.Polarisations, "1 or 2")
	flags.BoolVar(&o.Format.Real, "real", false, "record real samples at twice the bandwidth, rather than complex ones")
	flags.Uint64Var(&o.Seed, "seed", o.Seed, "the noise's seed")
	force := flags.Bool("force", false, "replace FILE if it exists")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		o.Pulsar.Period = period.Seconds()
		if err := o.Check(); err != nil {
			return err
		}
		if _, err := os.Lstat(path); err == nil && !*force {
			return fmt.Errorf("%s exists; choose another name, or replace it with --force", path)
		}
		err := writeWhole(cmd.Context(), path, func(ctx context.Context, w io.Writer) error {
			if _, err := w.Write(dada.AppendHeader(nil, o.Format)); err != nil {
				return err
			}
			return o.Write(ctx, w)
		})
		if err != nil {
			return err
		}
		written := newRecordingReport(path, o.Format, o.Samples())
		if *asJSON {
			return printJSON(cmd, struct {
				Recording recordingReport `json:"recording"`
				Injected  simulate.Pulsar `json:"injected"`
			}{written, o.Pulsar})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %v; DM %g, period %v, brightness %g.\n", written, o.Pulsar.DM, *period, o.Pulsar.Brightness)
		return err
	}
	return cmd
}
