//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/farspan-hpc/farspan/bench/internal/report"
)

// caseTimeout is far beyond what the slowest case needs, and ends one that hangs.
const caseTimeout = 45 * time.Minute

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal("compare: ", err)
	}
}

func dispatch(ctx context.Context, args []string) error {
	modes := map[string]func(context.Context, []string) error{"merge": merge, "shell": shell, quicMode: bareQUIC}
	if len(args) > 0 && modes[args[0]] != nil {
		return modes[args[0]](ctx, args[1:])
	}
	return compare(ctx, args)
}

// A benchCase is a set of measurements that is chosen by name.
type benchCase struct {
	name    string
	tools   []tool // that it needs even with -peer=false
	peers   []tool
	measure func(context.Context, *lab) ([]report.Row, error)
}

func allCases() []benchCase {
	return slices.Concat(opsCases(), mpiCases(), streamCases(), carrierCases(), neighbourCases(), tailCases(), loopbackCases())
}

func selectCases(pattern string) ([]benchCase, error) {
	only, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	cases := slices.DeleteFunc(allCases(), func(c benchCase) bool { return !only.MatchString(c.name) })
	if len(cases) == 0 {
		return nil, fmt.Errorf("no case matches %q: -list names them", pattern)
	}
	return cases, nil
}

func newFlags(usage string) *flag.FlagSet {
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "usage: %s\n\n", usage)
		flags.PrintDefaults()
	}
	return flags
}

func addOutFlag(flags *flag.FlagSet) *string {
	return flags.String("out", filepath.Join("bench", "results"), "the `folder` for results.json, results.md and chart.png")
}

func compare(ctx context.Context, args []string) error {
	var l lab
	flags := newFlags("compare [flags]\n       compare merge [flags] RESULTS.json...\n       compare shell [flags] COMMAND...")
	only := flags.String("only", "", "run only the cases whose names match this `regexp`")
	list := flags.Bool("list", false, "name the cases, and run none")
	out := addOutFlag(flags)
	flags.BoolVar(&l.peer, "peer", true, "measure the peers too")
	flags.BoolVar(&l.short, "short", false, "run each measurement briefly, for a rough figure")
	flags.StringVar(&l.operation, "op", "", "in the ops cases, time only the operations whose names contain this `text`")
	flags.StringVar(&l.farspan, "farspan", "", "measure the binary at this `path` (default: build ./cmd/farspan)")
	_ = flags.Parse(args) // exits on error
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected %q: choose cases with -only, and see -help", flags.Arg(0))
	}
	cases, err := selectCases(*only)
	if err != nil {
		return err
	}
	var tools []tool
	for _, c := range cases {
		if *list {
			fmt.Println(c.name)
		}
		if tools = append(tools, c.tools...); l.peer {
			tools = append(tools, c.peers...)
		}
	}
	if *list {
		return nil
	}
	defer l.close()
	if err := l.open(ctx, tools); err != nil {
		return err
	}
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	return runCases(ctx, &l, cases, *out)
}

// runCases saves the results after each case, and goes on after one that fails.
func runCases(ctx context.Context, l *lab, cases []benchCase, out string) error {
	results := report.Report{Machine: machine()}
	var failures []error
	for i, c := range cases {
		log.Printf("[%d/%d] %s", i+1, len(cases), c.name)
		caseCtx, cancel := context.WithTimeout(ctx, caseTimeout)
		rows, err := c.measure(caseCtx, l)
		cancel()
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
			break
		}
		if err == nil {
			results.Put(rows...)
			err = results.Save(out)
		}
		if err != nil {
			log.Print("  failed; the cause is given at the end")
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	if len(results.Rows) > 0 {
		fmt.Print(results.Markdown())
		log.Print("saved in ", out)
	}
	return errors.Join(failures...)
}

func machine() string {
	var system unix.Utsname
	_ = unix.Uname(&system) // cannot fail
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // not every architecture names its model
	if m := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); m != nil {
		processor = string(m[1])
	}
	return fmt.Sprintf("%d cores of %s, Linux %s", runtime.NumCPU(), processor, unix.ByteSliceToString(system.Release[:]))
}

func merge(_ context.Context, args []string) error {
	flags := newFlags("compare merge [flags] RESULTS.json...")
	out := addOutFlag(flags)
	_ = flags.Parse(args) // exits on error
	if flags.NArg() == 0 {
		return errors.New("merge needs the results.json of at least one run")
	}
	results, err := report.Merge(flags.Args()...)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	fmt.Print(results.Markdown())
	return results.Save(*out)
}
