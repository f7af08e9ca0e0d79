package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/presto"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/sigproc"
)

// seriesFiles writes the de-dispersed series, if a folder is given for them.
type seriesFiles struct {
	dir string
	tim bool

	base   string // the start of each file's name
	origin recording.Origin
}

func addSeriesFlags(cmd *cobra.Command) *seriesFiles {
	s := &seriesFiles{}
	cmd.Flags().StringVar(&s.dir, "series", "", "write each DM's series into this `folder`")
	cmd.Flags().Func("series-format", "the series' `format`: dat for PRESTO's .dat and .inf, or tim for SIGPROC's (default dat)", func(format string) error {
		if s.tim = format == "tim"; !s.tim && format != "dat" {
			return errors.New("it is dat or tim")
		}
		return nil
	})
	return s
}

// prepare names the files after the recording, and checks now, rather than after the search, that they can be written.
func (s *seriesFiles) prepare(name string, in *input.Input, trials dedisperse.Trials) error {
	if s.dir == "" {
		return nil
	}
	s.base, s.origin = outputBase(name), in.Origin
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return fmt.Errorf("--series: %w", err)
	}
	suffixes := []string{".dat", ".inf"}
	if s.tim {
		suffixes = []string{".tim"}
	}
	for trial := range trials.Count {
		for _, suffix := range suffixes {
			path := s.stem(trials.DM(trial)) + suffix
			if err := errors.Join(checkNotInput(path, in), checkWritable(path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// outputBase returns how the names start of the files that are named after a recording.
func outputBase(name string) string {
	return strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
}

// checkNotInput refuses an output that would replace one of the recording's files.
func checkNotInput(path string, in *input.Input) error {
	if output, err := os.Stat(path); err == nil && in.Uses(output) {
		return fmt.Errorf("%s is the recording itself; choose another name for the output", path)
	}
	return nil
}

func (s *seriesFiles) stem(dm float64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s_DM%v", s.base, dm))
}

// save writes the series, and returns the paths of the .dat or .tim files that it has finished.
func (s *seriesFiles) save(ctx context.Context, plan dedisperse.Plan, series pulsar.Series) (paths []string, err error) {
	if s.dir == "" {
		return nil, nil
	}
	for trial := range series {
		origin := s.origin
		origin.DM = plan.Trials.DM(trial)
		stem := s.stem(origin.DM)
		path, header := stem+".dat", []byte(nil)
		if s.tim {
			path, header = stem+".tim", sigproc.AppendSeriesHeader(nil, plan.Format, origin, plan.Resolution())
		}
		err := writeWhole(ctx, path, func(_ context.Context, w io.Writer) error {
			if _, err := w.Write(header); err != nil {
				return err
			}
			return series.Write(w, trial)
		})
		if err == nil && !s.tim {
			inf := presto.Inf{Name: filepath.Base(stem), Band: plan.Format, Origin: origin, Bins: int64(len(series[trial])), Resolution: plan.Resolution()}
			err = writeWhole(ctx, stem+".inf", func(_ context.Context, w io.Writer) error {
				_, err := w.Write(inf.Append(nil))
				return err
			})
		}
		if err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
