package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/tune"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

const calibrationTime = time.Second

// A tuning is one use of "farspan tune".
type tuning struct {
	place             *placement
	from, split, only string
	linkTime          time.Duration
	write             bool
	asJSON            *bool
}

// findings are what a tuning has found, before they are rounded.
type findings struct {
	tune.Lessons // with no Split after a calibration
	links        []tune.Link
	linksLeft    int
	emulated     bool

	// What was emulated from the file's own figures can only add a busy machine's errors to them.
	ownSpeeds, ownLinks bool
}

func newTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune --sites FILE (--local | --site NAME | --from RECORD)",
		Short: "Measure the sites' speeds and links, and update the site file",
		Long: `Tune measures each site's speed and each link's latency and bandwidth, and shows
them beside the site file's. Start it at every site; all get the same result.

With --from it takes the speeds from the record of a run of your own program, and
needs no job. Links are then measured only if --site or --local is given too.`,
		Example: `  farspan tune --sites sites.toml --site stuttgart --write
  farspan tune --sites sites.toml --from run.json --write`,
		Args: cobra.NoArgs,
	}
	t := &tuning{place: addPlacementFlags(cmd), asJSON: addJSONFlag(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&t.write, "write", false, "update the site file")
	flags.StringVar(&t.from, "from", "", "take the speeds from this `record` of a run")
	flags.StringVar(&t.split, "split", string(tune.Even), "with --from, `how` a program that does not mark its work shared it among ranks: even or weights")
	flags.StringVar(&t.only, "only", "", "measure only this `part`: speeds or links")
	flags.DurationVar(&t.linkTime, "link-time", time.Minute, "begin no further links after this long; 0 is no limit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return t.run(cmd) }
	cmd.AddCommand(newTuneLAMMPSCommand())
	return cmd
}

// placed reports whether the flags name a job.
func (t *tuning) placed() bool { return t.place.local || t.place.site != "" }

// launched reports whether "farspan run" has started this process as part of a job.
func (t *tuning) launched() bool { return !t.placed() && os.Getenv(wire.SeatVariable) != "" }

func (t *tuning) calibrates() bool { return t.from == "" && t.only != "links" }

func (t *tuning) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case t.place.path == "":
		return errors.New("say which site file to tune with --sites FILE")
	case !t.placed() && !t.launched() && t.from == "":
		return errors.New("say which site this is with --site NAME, emulate them all with --local, or give a run's record with --from")
	case t.split != string(tune.Even) && t.split != string(tune.Weighted):
		return fmt.Errorf("--split is even or weights, not %q", t.split)
	case given("split") && t.from == "":
		return errors.New("--split tells of a run: add --from RECORD")
	case t.only != "" && t.only != "speeds" && t.only != "links":
		return fmt.Errorf("--only is speeds or links, not %q", t.only)
	case t.only != "" && t.from != "":
		return errors.New("--only does not go with --from, which gives the speeds, and the links too if there is --site or --local")
	case t.linkTime < 0:
		return errors.New("--link-time cannot be negative")
	case t.placed():
		return t.place.check(cmd)
	}
	for _, name := range []string{"job", "token-file", "with", "slow", "actual-speeds", "compress", "ranks", "wait", "record"} {
		if given(name) {
			return fmt.Errorf("--%s needs --site or --local", name)
		}
	}
	return nil
}

func (t *tuning) run(cmd *cobra.Command) error {
	if err := t.check(cmd); err != nil {
		return err
	}
	file, err := sites.Load(t.place.path)
	if err != nil {
		return err
	}
	if t.write {
		if err := cmp.Or(file.CheckRevisable(), checkWritable(file.Path)); err != nil {
			return err
		}
	}
	found := new(findings)
	if t.from != "" {
		if err := t.learn(file, found); err != nil {
			return err
		}
	}
	if t.placed() || t.launched() {
		if speaks, err := t.measure(cmd, file, found); err != nil || !speaks {
			return err
		}
	}

	report := newTuneReport(file, found, t.from)
	if t.write { // what was measured is shown even if this fails
		var revision sites.Revision
		revision, err = file.Revise(report.figures)
		report.Written, report.Skipped = revision.Changed, revision.Skipped
	}
	if *t.asJSON {
		return errors.Join(err, printJSON(cmd, report))
	}
	report.print(cmd.OutOrStdout())
	if err == nil {
		report.printOutcome(cmd.OutOrStdout(), t.write)
	}
	return err
}

// learn takes the speeds from the record.
func (t *tuning) learn(file *sites.File, found *findings) error {
	run, err := record.Load(t.from)
	if err != nil {
		return err
	}
	var speeds []float64
	for i, s := range run.Sites {
		site, err := file.Site(s.Name)
		if err != nil {
			return fmt.Errorf("%s is a record of other sites: %w", t.from, err)
		}
		run.Sites[i].Name, speeds = site.Name, append(speeds, site.Speed)
	}
	if found.Lessons, err = tune.Learn(run, speeds, tune.Split(t.split)); err != nil {
		return fmt.Errorf("%s: %w", t.from, err)
	}
	found.emulated = run.Emulated
	return nil
}

// measure runs the job. Of a site's processes, only the one with its first rank speaks of the result.
func (t *tuning) measure(cmd *cobra.Command, file *sites.File, found *findings) (speaks bool, err error) {
	if err := t.checkCores(file); err != nil {
		return false, err
	}
	if t.place.local && !cmd.Flags().Changed("slow") {
		t.place.slow = true // or all the sites would come out alike
	}
	found.emulated = found.emulated || t.place.local
	found.ownSpeeds, found.ownLinks = t.place.local && t.calibrates() && len(t.place.actualSpeeds) == 0, t.place.local
	var once sync.Once
	body := func(ctx context.Context, world *globalcomm.Comm) error {
		for _, s := range world.Sites() { // "farspan run" may have been given another file
			if _, err := file.Site(s.Name); err != nil {
				return err
			}
		}
		if err := t.checkAgreed(ctx, world); err != nil {
			return err
		}
		progress, first := io.Discard, world.Sites()[world.SiteOf(world.Rank())].Ranks[0]
		if world.Rank() == first && (first == 0 || !t.place.local) {
			progress = cmd.ErrOrStderr()
		}
		speeds, links, err := t.measureOn(ctx, world, progress)
		if err == nil && world.Rank() == first {
			once.Do(func() {
				if speaks, found.links = true, links; t.calibrates() {
					found.Sites = speeds
				}
				if n := len(world.Sites()); t.only != "speeds" {
					found.linksLeft = n*(n-1)/2 - len(links)
				}
			})
		}
		return err
	}
	if t.launched() {
		err = runLaunched(cmd.Context(), body)
	} else {
		err = t.place.runRanks(cmd, body)
	}
	return speaks, err
}

// checkAgreed keeps a site from waiting for ever for a measurement that another leaves out.
func (t *tuning) checkAgreed(ctx context.Context, world *globalcomm.Comm) error {
	mine := [2]bool{t.calibrates(), t.only != "speeds"}
	first := mine
	if err := globalcomm.Bcast(ctx, world, first[:], 0); err != nil || first == mine {
		return err
	}
	parts := map[[2]bool]string{{true, true}: "speeds and links", {true, false}: "only speeds", {false, true}: "only links"}
	return fmt.Errorf("it would measure %s, but site %q %s; give every site the same --only or --from",
		parts[mine], world.Sites()[world.SiteOf(0)].Name, parts[first])
}

// checkCores keeps a cluster from being given the speed of all its ranks on one login node.
func (t *tuning) checkCores(file *sites.File) error {
	if t.place.site == "" || t.place.ranks > 0 || !t.calibrates() {
		return nil
	}
	site, err := file.Site(t.place.site)
	if cores := runtime.GOMAXPROCS(0); err == nil && site.Ranks > cores {
		return fmt.Errorf(`site %q has %d ranks, but this machine has %d cores; to time the site's own nodes use "farspan run ... -- srun farspan tune --sites %s", or else give --ranks or --only links`,
			site.Name, site.Ranks, cores, file.Path)
	}
	return err
}

func (t *tuning) measureOn(ctx context.Context, world *globalcomm.Comm, progress io.Writer) (speeds []tune.Site, links []tune.Link, err error) {
	if t.calibrates() {
		fmt.Fprintf(progress, "timing %d ranks\n", world.Size())
		if speeds, err = tune.Calibrate(ctx, world, calibrationTime); err != nil || t.only == "speeds" {
			return speeds, nil, err
		}
	}
	links, err = tune.MeasureLinks(ctx, world, tune.LinkOptions{Limit: t.linkTime, Emulated: t.place.local, Progress: func(round, rounds int, pairs [][2]int) {
		var names []string
		for _, pair := range pairs {
			names = append(names, world.Sites()[pair[0]].Name+" - "+world.Sites()[pair[1]].Name)
		}
		fmt.Fprintf(progress, "measuring links, round %d of %d: %s\n", round, rounds, strings.Join(names, ", "))
	}})
	return speeds, links, err
}
