package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar/dada"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/sigproc"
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

// filterbankDefaults stand in for the defaults that suit voltages.
var filterbankDefaults = []string{"--frequency=1400", "--bandwidth=-256", "--channels=256", "--brightness=0.002"}

// setSimulatedKind makes f a filterbank if path names one.
func setSimulatedKind(cmd *cobra.Command, f *recording.Format, path string, interval time.Duration, bits int) error {
	flags := cmd.Flags()
	if !strings.EqualFold(filepath.Ext(path), ".fil") {
		if flags.Changed("sample-time") || flags.Changed("bits") {
			return errors.New("--sample-time and --bits are for a filterbank, whose name ends in .fil")
		}
		return nil
	}
	if flags.Changed("real") || flags.Changed("polarisations") {
		return errors.New("--real and --polarisations are for voltages, and a .fil is a filterbank")
	}
	coding, ok := map[int]recording.Coding{8: recording.Unsigned8, 16: recording.Unsigned16, 32: recording.Float32}[bits]
	if !ok {
		return fmt.Errorf("a filterbank's values can have 8, 16 or 32 bits, not %d", bits)
	}
	f.Kind, f.Coding, f.Polarisations, f.Interval = recording.Filterbank, coding, 1, interval.Seconds()
	for _, setting := range filterbankDefaults {
		if name, value, _ := strings.Cut(setting[len("--"):], "="); !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func simulatedHeader(f recording.Format, samples int64) []byte {
	if f.Kind == recording.Filterbank {
		return sigproc.AppendHeader(nil, f, recording.Origin{Source: "simulated", Start: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
	}
	return dada.AppendHeader(nil, f, samples)
}

func newPulsarSimulateCommand() *cobra.Command {
	o := defaultObservation()
	cmd := &cobra.Command{
		Use:   "simulate FILE",
		Short: "Write a recording of a simulated pulsar or burst",
		Long: `Write a recording of a dispersed pulsar, or a single burst, in receiver noise.

A FILE that ends in .fil is a SIGPROC filterbank, and has defaults of its own:
` + strings.Join(filterbankDefaults, " ") + `.
Any other is PSRDADA voltages.

The sweep is built in the time domain from the delay law alone, so the recording
is a fair test of any de-dispersion code. The same flags give the same file.`,
		Example: `  farspan pulsar simulate psr.dada --dm 30 --period 3.2ms
  farspan pulsar search psr.dada --dm 20:40:1

  farspan pulsar simulate frb.fil --dm 560 --burst 3s --width 2ms --brightness 0.02 --tone 1381
  farspan pulsar search frb.fil`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.Float64Var(&o.Pulsar.DM, "dm", o.Pulsar.DM, "the pulsar's dispersion measure, in pc/cm³")
	period := flags.Duration("period", time.Duration(o.Pulsar.Period*float64(time.Second)+0.5), "the pulsar's period")
	flags.Float64Var(&o.Pulsar.Duty, "duty", o.Pulsar.Duty, "a pulse's width at half its height, in periods")
	width := flags.Duration("width", 0, "that width as a `time`, instead of --duty")
	burst := flags.Duration("burst", 0, "make a single pulse, which reaches the top of the band at this `time`")
	cmd.MarkFlagsMutuallyExclusive("duty", "width")
	flags.Float64Var(&o.Pulsar.Brightness, "brightness", o.Pulsar.Brightness, "a pulse's peak power over the noise's; 0 for noise alone")
	flags.DurationVar(&o.Duration, "duration", o.Duration, "the recording's length")
	flags.Float64Var(&o.Format.Centre, "frequency", o.Format.Centre, "the band's centre, in `MHz`")
	flags.Float64Var(&o.Format.Bandwidth, "bandwidth", o.Format.Bandwidth, "the band's width, in `MHz`; negative for the lower sideband")
	flags.IntVar(&o.Format.Channels, "channels", o.Format.Channels, "the number of channels in the band")
	interval := flags.Duration("sample-time", 128*time.Microsecond, "the `time` between a filterbank's samples")
	bits := flags.Int("bits", 8, "the size of a filterbank's values: 8, 16 or 32")
	flags.Float64SliceVar(&o.Interference.Tones, "tone", nil, "add narrowband interference, which flickers at 50 Hz, at these `MHz`")
	flags.DurationSliceVar(&o.Interference.Spikes, "spike", nil, "add undispersed broadband interference at these `times`")
	flags.IntVar(&o.Format.Polarisations, "polarisations", o.Format.Polarisations, "1 or 2")
	flags.BoolVar(&o.Format.Real, "real", false, "record real samples at twice the bandwidth, rather than complex ones")
	flags.Uint64Var(&o.Seed, "seed", o.Seed, "the noise's seed")
	force := flags.Bool("force", false, "replace FILE if it exists")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		if err := setSimulatedKind(cmd, &o.Format, path, *interval, *bits); err != nil {
			return err
		}
		if flags.Changed("burst") && *burst <= 0 {
			return fmt.Errorf("a burst at %v is not after the start", *burst)
		}
		o.Pulsar.Period, o.Pulsar.Burst = period.Seconds(), burst.Seconds()
		if *burst > 0 && flags.Changed("width") { // which the period then need not bound
			o.Pulsar.Period = max(o.Pulsar.Period, 2*width.Seconds(), 4/o.Format.Rate())
		}
		if flags.Changed("width") {
			o.Pulsar.Duty = width.Seconds() / o.Pulsar.Period
		}
		if err := o.Check(); err != nil {
			return err
		}
		if _, err := os.Lstat(path); err == nil && !*force {
			return fmt.Errorf("%s exists; choose another name, or replace it with --force", path)
		}
		err := writeWhole(cmd.Context(), path, func(ctx context.Context, w io.Writer) error {
			if _, err := w.Write(simulatedHeader(o.Format, o.Samples())); err != nil {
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
		when := fmt.Sprint("period ", *period)
		if *burst > 0 {
			when = fmt.Sprint("burst at ", *burst)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %v; DM %g, %s, brightness %g.\n", written, o.Pulsar.DM, when, o.Pulsar.Brightness)
		return err
	}
	return cmd
}
