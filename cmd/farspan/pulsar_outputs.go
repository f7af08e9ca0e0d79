package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
)

// drawnPulses is how many single pulses --pictures draws.
const drawnPulses = 16

// findingFlags say which findings to ignore, and where to save the rest.
type findingFlags struct {
	birdies              periodicity.Birdies
	csv, picture, folder string

	base string // the start of the name of each picture in folder
}

func addFindingFlags(cmd *cobra.Command) *findingFlags {
	f, flags := &findingFlags{}, cmd.Flags()
	flags.Var(&f.birdies, "birdies", "ignore periodic interference at these frequencies, such as 50 for the mains, and at their harmonics")
	flags.StringVar(&f.csv, "csv", "", "write the candidates and the single pulses into this CSV `file`")
	flags.StringVar(&f.picture, "picture", "", "draw the best candidate, or else the strongest single pulse, into this PNG `file`")
	flags.StringVar(&f.folder, "pictures", "", fmt.Sprintf("draw every candidate, and the first %d single pulses, into this `folder`", drawnPulses))
	return f
}

// prepare completes request, and checks now, rather than after the search, that the outputs can be written.
func (f *findingFlags) prepare(name string, in *input.Input, request *pulsar.Request) error {
	request.Birdies, f.base = f.birdies, outputBase(name)
	pictures := []string{f.picture}
	if f.folder != "" {
		if err := os.MkdirAll(f.folder, 0o777); err != nil {
			return fmt.Errorf("--pictures: %w", err)
		}
		pictures = append(pictures, f.picturesAfter(0, 0)...)
	}
	for _, path := range pictures {
		if err := cmp.Or(checkNotInput(path, in), checkPicture(path)); err != nil {
			return err
		}
	}
	return cmp.Or(checkNotInput(f.csv, in), checkOutput(f.csv, "--csv writes a table", ".csv", "a table of candidates", csvSignature))
}

func (f *findingFlags) inFolder(kind string, i int) string {
	return filepath.Join(f.folder, fmt.Sprintf("%s_%s%02d.png", f.base, kind, i+1))
}

// picturesAfter returns the paths in the folder that are left once so many candidates and pulses are drawn.
func (f *findingFlags) picturesAfter(candidates, pulses int) (paths []string) {
	for i := candidates; i < periodicity.MaxCandidates; i++ {
		paths = append(paths, f.inFolder(kindCandidate, i))
	}
	for i := pulses; i < drawnPulses; i++ {
		paths = append(paths, f.inFolder(kindPulse, i))
	}
	return paths
}

// checkPicture is checkOutput for --picture.
func checkPicture(path string) error {
	return checkOutput(path, "--picture draws a PNG", ".png", "a PNG", "\x89PNG")
}

// checkOutput is checkWritable for a path that may be empty. Asking for the extension, and for the
// signature of a file that is there, keeps a slip such as "--picture *.dada" from replacing a recording.
func checkOutput(path, purpose, extension, kind, signature string) error {
	if path == "" {
		return nil
	}
	if !strings.EqualFold(filepath.Ext(path), extension) {
		return fmt.Errorf("%s, so its name must end in %s, unlike %s", purpose, extension, path)
	}
	if err := checkWritable(path); err != nil {
		return err
	}
	other, err := holdsOther(path, func(old io.Reader) (bool, error) {
		start, err := io.ReadAll(io.LimitReader(old, int64(len(signature))))
		return string(start) == signature, err
	})
	if other {
		return fmt.Errorf("%s exists and is not %s; remove it, or choose another name", path, kind)
	}
	return err
}

// save writes the outputs that were asked for, each whatever becomes of the others, and notes them in r.
func (f *findingFlags) save(ctx context.Context, r *pulsarReport) error {
	err := errors.Join(f.savePictures(ctx, r), r.savePicture(ctx, f.picture))
	if f.csv == "" {
		return err
	}
	if csvErr := writeWhole(ctx, f.csv, func(_ context.Context, w io.Writer) error { return r.writeCSV(w) }); csvErr != nil {
		return errors.Join(err, csvErr)
	}
	r.CSV = f.csv
	return err
}

func (f *findingFlags) savePictures(ctx context.Context, r *pulsarReport) error {
	if f.folder == "" {
		return nil
	}
	draw := func(kind string, i int, write drawing, saved *string) error {
		err := writeWhole(ctx, f.inFolder(kind, i), write)
		if err == nil {
			*saved, r.drawn = f.inFolder(kind, i), append(r.drawn, f.inFolder(kind, i))
		}
		return err
	}
	for i := range r.Candidates {
		if err := draw(kindCandidate, i, r.drawCandidate(i), &r.Candidates[i].Picture); err != nil {
			return err
		}
	}
	for i := range min(len(r.Pulses), drawnPulses) {
		if err := draw(kindPulse, i, r.drawPulse(i), &r.Pulses[i].Picture); err != nil {
			return err
		}
	}
	// An earlier search's further pictures would pass for this one's. prepare has seen that they may be replaced.
	for _, path := range f.picturesAfter(len(r.Candidates), len(r.Pulses)) {
		if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
