package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/dada"
	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/picture"
	"github.com/farspan-hpc/farspan/globalcomm"
)

func newPulsarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pulsar",
		Short: "Search radio telescope recordings for pulsars",
	}
	cmd.AddCommand(newPulsarSearchCommand(), newPulsarSimulateCommand())
	return cmd
}

type pulsarSearch struct {
	path       string
	trials     dedisperse.Trials
	resolution time.Duration
	seriesDir  string
	picture    string
	rebalance  bool
}

func newPulsarSearchCommand() *cobra.Command {
	var s pulsarSearch
	cmd := &cobra.Command{
		Use:   "search FILE --dm FROM:TO:STEP",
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
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.Var(&s.trials, "dm", "the trial dispersion measures, in pc/cm³, or a single one")
	flags.DurationVar(&s.resolution, "resolution", 0, "the `time` that a bin of the series spans (default 64us)")
	flags.StringVar(&s.seriesDir, "series", "", "write each DM's series into this `folder`, as little-endian float32")
	flags.StringVar(&s.picture, "picture", "", "draw the best candidate into this PNG `file`")
	flags.BoolVar(&s.rebalance, "rebalance", true, "follow the sites' measured speeds as they change; with false, keep to shares by the site file's")
	place, asJSON := addPlacementFlags(cmd), addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			s.path = args[0]
		}
		result, err := searchOn(cmd, place, s.open)
		if result == nil {
			return err
		}
		// Whatever fails from here on, the rest of the result is still delivered.
		report := newPulsarReport(s.path, result, place.emulated())
		return errors.Join(err, report.saveSeries(cmd.Context(), s, result.Series), report.savePicture(cmd.Context(), s.picture), report.deliver(cmd, *asJSON))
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
func (s *pulsarSearch) open() (pulsar.Request, io.Closer, error) {
	request := pulsar.Request{Trials: s.trials, Resolution: s.resolution, FixedShares: !s.rebalance}
	if s.path == "" || s.trials.Count == 0 {
		return request, nil, errors.New("a search needs FILE and --dm FROM:TO:STEP, at its first site (see farspan pulsar search --help)")
	}
	file, err := os.OpenFile(s.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe is refused, not waited for
	if err != nil {
		return request, nil, err
	}
	if request.Recording, err = dada.Read(file); err == nil {
		err = s.checkOutputs(file)
	}
	if err != nil {
		return request, nil, errors.Join(err, file.Close())
	}
	return request, file, nil
}

func (s *pulsarSearch) checkOutputs(input *os.File) error {
	recording, err := input.Stat()
	if err != nil {
		return err
	}
	if err := checkPicture(s.picture); err != nil {
		return err
	}
	var paths []string
	if s.seriesDir != "" {
		if err := os.MkdirAll(s.seriesDir, 0o777); err != nil {
			return fmt.Errorf("--series: %w", err)
		}
		for trial := range s.trials.Count {
			paths = append(paths, s.seriesPath(trial))
			if err := checkWritable(paths[trial]); err != nil {
				return err
			}
		}
	}
	for _, path := range append(paths, s.picture) {
		if output, err := os.Stat(path); err == nil && os.SameFile(output, recording) {
			return fmt.Errorf("%s is the recording itself; choose another name for the output", path)
		}
	}
	return nil
}

func (s *pulsarSearch) seriesPath(trial int) string {
	base := strings.TrimSuffix(filepath.Base(s.path), filepath.Ext(s.path))
	return filepath.Join(s.seriesDir, fmt.Sprintf("%s_DM%v.dat", base, s.trials.DM(trial)))
}

func (r *pulsarReport) saveSeries(ctx context.Context, s pulsarSearch, series pulsar.Series) error {
	if s.seriesDir == "" {
		return nil
	}
	for trial := range series {
		path := s.seriesPath(trial)
		if err := writeWhole(ctx, path, func(_ context.Context, w io.Writer) error { return series.Write(w, trial) }); err != nil {
			return err
		}
		r.Series.Files = append(r.Series.Files, path)
	}
	return nil
}

// savePicture draws the best candidate, if there is one and a path to draw it to.
func (r *pulsarReport) savePicture(ctx context.Context, path string) error {
	if path == "" || len(r.Candidates) == 0 {
		r.undrawn = path
		return nil
	}
	err := writeWhole(ctx, path, func(_ context.Context, w io.Writer) error {
		return picture.WritePNG(w, filepath.Base(r.Recording.Name), r.plan, r.Candidates[0])
	})
	if err == nil {
		r.Picture = path
	}
	return err
}
