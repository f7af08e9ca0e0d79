package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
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
	warnings  []string
	trials    *trialFlags
	series    *seriesFiles
	findings  *findingFlags
	rebalance bool
}

func newPulsarSearchCommand() *cobra.Command {
	var s pulsarSearch
	cmd := &cobra.Command{
		Use:   "search FILE...",
		Short: "De-disperse a PSRDADA recording and look for periodic signals",
		Long: `De-disperse a PSRDADA recording coherently at each trial DM, and look for
periodic signals.

With no placement flags the search runs on this machine's cores. Across sites,
FILE and the search's flags are needed at the job's first site only. That site
streams each of the others a share that suits its measured speed and its link,
and prints the result.`,
		Example: `  farspan pulsar search psr.dada --dm 6:30:1 --picture psr.png

  farspan pulsar search psr.dada --dm 6:30:1 --sites sites.toml --site manchester --job psr
  farspan pulsar search --sites sites.toml --site stuttgart --job psr`,
		Args: cobra.ArbitraryArgs,
	}
	flags := cmd.Flags()
	s.trials = addTrialFlags(cmd)
	s.given, s.series = addGivenFlags(cmd), addSeriesFlags(cmd)
	s.findings = addFindingFlags(cmd)
	flags.BoolVar(&s.rebalance, "rebalance", true, "follow the sites' measured speeds as they change; with false, keep to shares by the site file's")
	place, asJSON := addPlacementFlags(cmd), addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.paths = args
		result, err := searchOn(cmd, place, func() (pulsar.Request, io.Closer, error) { return s.open(cmd) })
		if result == nil {
			return err
		}
		// Whatever fails from here on, the rest of the result is still delivered.
		report := newPulsarReport(s.paths[0], result, place.emulated())
		files, saveErr := s.series.save(cmd.Context(), result.Plan, result.Series)
		report.Series.Files, report.Warnings = files, s.warnings
		return errors.Join(err, saveErr, s.findings.save(cmd.Context(), report), report.deliver(cmd, *asJSON))
	}
	return cmd
}

// searchOn runs the search that open describes, with a progress bar. Only the
// process that hosts rank 0 calls open and gets a result, which it keeps even if
// another site then fails.
func searchOn(cmd *cobra.Command, place *placement, open func() (pulsar.Request, io.Closer, error)) (*pulsar.Result, error) {
	var result *pulsar.Result
	err := place.runLed(cmd, func(ctx context.Context, world *globalcomm.Comm) error {
		request, input, err := open()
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
func (s *pulsarSearch) open(cmd *cobra.Command) (pulsar.Request, io.Closer, error) {
	request := pulsar.Request{FixedShares: !s.rebalance}
	if len(s.paths) == 0 {
		return request, nil, errors.New("a search needs FILE, at its first site (see farspan pulsar search --help)")
	}
	in, err := openInput(cmd, s.paths, *s.given)
	if err != nil {
		return request, nil, err
	}
	request.Recording, s.warnings = in.Recording, in.Warnings
	if err = cmp.Or(s.findings.prepare(s.paths[0], in, &request), s.trials.apply(cmd, &request, in.Samples)); err == nil {
		err = s.series.prepare(s.paths[0], in, request.Trials)
	}
	if err != nil {
		return request, nil, errors.Join(err, in.Close())
	}
	return request, in, nil
}
