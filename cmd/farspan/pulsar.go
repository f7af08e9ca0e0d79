package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/sites"
)

func newPulsarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pulsar",
		Short: "Search radio telescope recordings for pulsars",
	}
	cmd.AddCommand(newPulsarInfoCommand(), newPulsarSearchCommand(), newPulsarSimulateCommand())
	return cmd
}

type pulsarSearch struct {
	paths     []string
	given     *recording.Given
	input     *input.Input
	live      *liveInput
	memory    sites.Size // for the series
	trials    *trialFlags
	series    *seriesFiles
	findings  *findingFlags
	rebalance bool
}

func newPulsarSearchCommand() *cobra.Command {
	s := pulsarSearch{memory: pulsar.DefaultSeriesBytes}
	cmd := &cobra.Command{
		Use:   "search FILE...",
		Short: "Search a recording for pulsars and single pulses",
		Long: `De-disperse a recording at each trial DM, and look for pulsars and single pulses.
FILE holds voltages (PSRDADA, GUPPI raw, VDIF), a SIGPROC filterbank, or a series.

The search is live if FILE is - or a named pipe, or with --follow. It then reports
what it finds as the data arrive, and whether it keeps up with the telescope.
Ctrl-C ends it with the result for what has come.

With no placement flags the search runs on this machine's cores. Across sites,
FILE and the search's flags are needed at the job's first site only. That site
streams each of the others a share that suits its measured speed and its link,
and prints the result.`,
		Example: `  farspan pulsar search psr.dada --dm 6:30:1 --picture psr.png
  recorder | farspan pulsar search - --dm 6:30:1

  farspan pulsar search psr.dada --dm 6:30:1 --sites sites.toml --site manchester --job psr
  farspan pulsar search --sites sites.toml --site stuttgart --job psr`,
		Args: cobra.ArbitraryArgs,
	}
	flags := cmd.Flags()
	s.trials = addTrialFlags(cmd)
	s.given, s.series = addGivenFlags(cmd), addSeriesFlags(cmd)
	s.findings = addFindingFlags(cmd)
	flags.BoolVar(&s.rebalance, "rebalance", true, "follow the sites' measured speeds as they change; with false, keep to shares by the site file's")
	flags.Var(&s.memory, "series-memory", "the largest `size` of all the series together; a live search ends there")
	place, asJSON := addPlacementFlags(cmd), addJSONFlag(cmd)
	s.live = addLiveFlags(cmd, place)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.paths = args
		result, err := searchOn(cmd, place, func(ctx context.Context) (pulsar.Request, io.Closer, error) { return s.open(ctx, cmd) })
		if result == nil {
			return err
		}
		// Whatever fails from here on, the rest of the result is still delivered.
		report := newPulsarReport(recordingName(s.paths[0]), result, place.emulated())
		files, saveErr := s.series.save(cmd.Context(), result.Plan, result.Series)
		report.Series.Files, report.Warnings = files, s.input.WarningsByNow()
		report.Mask = s.trials.survey
		printInputWarnings(cmd, report.Warnings[len(s.input.Warnings):]) // a stream's cut shows only now
		return errors.Join(err, result.Stopped, saveErr, s.findings.save(cmd.Context(), report), report.deliver(cmd, *asJSON))
	}
	return cmd
}

// searchOn runs the search that open describes, with a progress bar. Only the
// process that hosts rank 0 calls open and gets a result, which it keeps even if
// another site then fails.
func searchOn(cmd *cobra.Command, place *placement, open func(context.Context) (pulsar.Request, io.Closer, error)) (*pulsar.Result, error) {
	var result *pulsar.Result
	err := place.runLed(cmd, func(ctx context.Context, world *globalcomm.Comm) error {
		request, input, err := open(ctx)
		if err != nil {
			return err
		}
		progress := &searchProgress{out: cmd.ErrOrStderr()}
		defer progress.end()
		request.Progress = progress.show
		result, err = pulsar.Search(ctx, world, request)
		return errors.Join(err, input.Close())
	}, func(ctx context.Context, world *globalcomm.Comm) error {
		_, err := pulsar.Search(ctx, world, pulsar.Request{})
		return err
	})
	return result, err
}

// open opens the recording, and checks the outputs now rather than after the search.
func (s *pulsarSearch) open(ctx context.Context, cmd *cobra.Command) (pulsar.Request, io.Closer, error) {
	request := pulsar.Request{FixedShares: !s.rebalance, SeriesBytes: int64(s.memory)}
	if len(s.paths) == 0 {
		return request, nil, errors.New("a search needs FILE, at its first site (see farspan pulsar search --help)")
	}
	in, closer, err := s.live.open(ctx, cmd, s.paths, *s.given, &request)
	if err != nil {
		return request, nil, err
	}
	name := recordingName(s.paths[0])
	request.Recording, s.input = in.Recording, in
	if err = cmp.Or(s.findings.prepare(name, in, &request), s.trials.apply(cmd, &request, request.Samples())); err == nil {
		err = s.series.prepare(name, in, request.Trials)
	}
	if err != nil {
		return request, nil, errors.Join(err, closer.Close())
	}
	return request, closer, nil
}
