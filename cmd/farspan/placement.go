package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	defaultWait    = time.Hour
	maxRankThreads = 64
)

// A placement says where a job's ranks run: on this machine alone, as one site's
// part of a job, or at every site, emulated.
type placement struct {
	path, site, job       string
	tokenFile, record     string
	with, actualSpeeds    []string
	local, slow, compress bool
	ranks                 int
	wait                  time.Duration

	file     *sites.File // if set, stands in for path
	computes bool        // the ranks keep their processors busy

	windsDown atomic.Bool // the application takes the first interrupt, to finish early
}

func addPlacementFlags(cmd *cobra.Command) *placement {
	p := new(placement)
	flags := cmd.Flags()
	flags.StringVar(&p.path, "sites", "", "the site `file`")
	flags.StringVar(&p.site, "site", "", "run the part of the site with this `name`")
	flags.StringVar(&p.job, "job", "", "the job's `name`, the same at every site (default: the command's)")
	flags.StringVar(&p.tokenFile, "token-file", "", "the `file` with the job's token, the same at every site (default: $"+launch.TokenVariable+", or no token)")
	flags.StringSliceVar(&p.with, "with", nil, "the `sites` that take part, separated by commas (default: all)")
	flags.BoolVar(&p.local, "local", false, "run every site on this machine, over emulated links")
	flags.BoolVar(&p.slow, "slow", false, "with --local, slow each site's ranks to its speed")
	flags.StringSliceVar(&p.actualSpeeds, "actual-speeds", nil, "--slow, but to these `speeds` whatever the site file says: SITE=SPEED, or SITE=SPEED@TIME from then on")
	flags.BoolVar(&p.compress, "compress", true, "with --local, compress traffic between sites")
	flags.IntVar(&p.ranks, "ranks", 0, "ranks to start at each site (default: as in the site file; without one, one for each core)")
	flags.DurationVar(&p.wait, "wait", defaultWait, "how long to wait for the other sites; 0 is for ever")
	addRecordFlag(cmd, &p.record)
	return p
}

// localPlacement emulates every site of f.
func localPlacement(f *sites.File, slow bool) *placement {
	return &placement{file: f, local: true, slow: slow, compress: true, wait: defaultWait}
}

func (p *placement) emulated() bool { return p.local }

// alone reports whether the ranks need no sites.
func (p *placement) alone() bool { return p.path == "" && p.file == nil }

// check refuses flags that do not go together.
func (p *placement) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"site", "job", "token-file", "with", "local", "wait"} {
		if p.alone() && given(name) {
			return fmt.Errorf("--%s needs a site file: add --sites FILE", name)
		}
	}
	switch {
	case given("ranks") && (p.ranks < 1 || p.ranks > wire.MaxRanks):
		return fmt.Errorf("--ranks must be from 1 to %d", wire.MaxRanks)
	case given("record") && p.record == "":
		return errors.New("--record needs a file's name")
	case p.wait < 0:
		return errors.New("--wait cannot be negative")
	case p.local && p.site != "":
		return errors.New("--local runs every site and --site runs one: give only one of them (--with picks the sites for --local)")
	case !p.alone() && !p.local && p.site == "":
		return errors.New("say which site this is with --site NAME, or emulate them all with --local")
	case !p.local && p.slow:
		return errors.New("--slow needs --local")
	case !p.local && given("actual-speeds"):
		return errors.New("--actual-speeds needs --local")
	case !p.local && !p.compress:
		return errors.New("--compress=false needs --local; at a real site, give it to \"farspan gateway\"")
	}
	return nil
}

// runRanks runs a built-in application's body on each rank that belongs in this process.
func (p *placement) runRanks(cmd *cobra.Command, body func(ctx context.Context, world *globalcomm.Comm) error) error {
	if err := p.check(cmd); err != nil {
		return err
	}
	name := strings.Join(strings.Fields(cmd.CommandPath())[1:], "-")
	if p.alone() {
		_, seated := os.LookupEnv(wire.SeatVariable)
		processes, _ := wire.LaunchSize()
		// Under farspan run or a launcher, but not both, --ranks asks for a run of its own.
		if several := processes > 1; seated && several || p.ranks == 0 && (seated || several) {
			if p.record != "" {
				return errors.New(`--record belongs to whatever launches the job: give it to "farspan run" or "farspan submit"`)
			}
			return runLaunched(cmd.Context(), body)
		}
		ranks := cmp.Or(p.ranks, runtime.GOMAXPROCS(0))
		if p.record == "" {
			return globalcomm.Config{Ranks: ranks}.Run(cmd.Context(), body)
		}
		return recordTo(cmd, p.record, func(save func(*record.Record) error) error {
			return launch.RunAlone(cmd.Context(), launch.Job{Name: name, Ranks: ranks, Record: save}, launch.Ranks(body))
		})
	}
	job, err := p.loadJob(name)
	if err != nil {
		return err
	}
	if p.local && p.computes {
		// The gateways share this process. Go would keep them waiting tens of milliseconds behind
		// ranks that compute, which a link takes for congestion; the kernel runs a woken thread at once.
		cores := runtime.GOMAXPROCS(0)
		runtime.GOMAXPROCS(cores + min(job.TotalRanks(), maxRankThreads))
		defer runtime.GOMAXPROCS(cores)
	}
	return p.run(cmd, job, launch.Interruptible(launch.Ranks(body), &p.windsDown))
}

// runLaunched runs body in a process that "farspan run", srun or mpirun has started.
func runLaunched(ctx context.Context, body func(ctx context.Context, world *globalcomm.Comm) error) error {
	err := globalcomm.Run(ctx, body)
	if errors.Is(err, globalcomm.ErrAborted) {
		return reportedError{err}
	}
	return err
}

// A reportedError is a job's failure, which "farspan run" prints once for all the site's processes.
type reportedError struct{ error }

func (e reportedError) Unwrap() error { return e.error }

// loadJob reads the site file and returns the job, called name unless --job says otherwise.
func (p *placement) loadJob(name string) (job launch.Job, err error) {
	file := p.file
	if file == nil {
		if file, err = sites.Load(p.path); err != nil {
			return job, err
		}
	}
	var names []string
	for _, name := range p.with {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	if !p.local {
		site, err := file.Site(p.site)
		if err != nil {
			return job, err
		}
		if p.site = site.Name; len(names) > 0 {
			names = append(names, site.Name) // "--site a --with b" means both
		}
	}
	token, err := launch.TakeToken(p.tokenFile)
	if err != nil {
		return job, err
	}
	file, err = file.Select(names)
	return launch.Job{Name: cmp.Or(p.job, name), Token: token, Sites: file, Ranks: p.ranks, Wait: p.wait}, err
}

// run runs program for this site, or for every site.
func (p *placement) run(cmd *cobra.Command, job launch.Job, program launch.Program) error {
	return recordTo(cmd, p.record, func(save func(*record.Record) error) error {
		if job.Record = save; p.local {
			return p.emulate(cmd, job, program)
		}
		return p.runPart(cmd, job, program)
	})
}

func (p *placement) runPart(cmd *cobra.Command, job launch.Job, program launch.Program) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	job.Waiting = reportWaiting(cmd.ErrOrStderr(), job.Name)
	part, err := launch.Open(cmd.Context(), job, p.site, detachedGateway(self, p.path, p.site))
	if err != nil {
		return err
	}
	defer launch.LeaveBatchJob(cmd.Context(), p.site)
	_, err = part.Run(cmd.Context(), program)
	return err
}

// detachedGateway returns the command by which the program self starts a site's gateway.
func detachedGateway(self, path, site string) []string {
	return []string{self, "gateway", "--detached", "--sites=" + path, "--site=" + site}
}

// reportWaiting returns a function that prints what is new in a job's wait.
func reportWaiting(w io.Writer, job string) func(wire.Waiting) {
	var last wire.Waiting
	return func(now wire.Waiting) {
		if len(now.Sites) == 0 {
			fmt.Fprintf(w, "job %q: every site has arrived\n", job)
		} else if !slices.Equal(now.Sites, last.Sites) {
			fmt.Fprintf(w, "job %q: waiting for %s\n", job, strings.Join(now.Sites, ", "))
		}
		for _, trouble := range now.Trouble {
			if !slices.Contains(last.Trouble, trouble) {
				fmt.Fprintf(w, "  %s\n", trouble)
			}
		}
		last = now
	}
}

func (p *placement) emulate(cmd *cobra.Command, job launch.Job, program launch.Program) error {
	var actual []launch.ActualSpeed
	for _, text := range p.actualSpeeds {
		speed, err := launch.ParseActualSpeed(text, job.Sites)
		if err != nil {
			return fmt.Errorf("--actual-speeds: %w", err)
		}
		actual = append(actual, speed)
	}
	emulation, err := launch.Emulate(launch.EmulationConfig{
		Sites: job.Sites, Slow: p.slow || len(actual) > 0, ActualSpeeds: actual,
		Tune: func(c *gateway.Config) { c.NoCompression = !p.compress },
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "emulated on this machine: %s, and the links between them\n", strings.Join(job.Sites.Names(), ", "))
	outcomes := emulation.Run(cmd.Context(), job, program)
	if err := errors.Join(launch.FirstError(outcomes), emulation.Close()); err != nil {
		return err
	}
	var sent, carried sites.Size
	for _, outcome := range outcomes {
		for _, t := range outcome.Traffic {
			sent += sites.Size(t.Bytes)
			carried += sites.Size(t.WireBytes)
		}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "emulated links carried %v of messages in %v\n", sent, carried)
	return nil
}
