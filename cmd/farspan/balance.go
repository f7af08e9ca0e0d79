package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/loadbalance"
	"github.com/farspan-hpc/farspan/sites"
)

type balanceOptions struct {
	path, source string
	with         []string
	records      recordCount
	recordSize   sites.Size
	recordTime   recordTime
	disk         sites.Rate
	prefetch     bool
	workerMemory sites.Size
	hold         sites.Size
}

func newBalanceCommand() *cobra.Command {
	var o balanceOptions
	cmd := &cobra.Command{
		Use:   "balance --sites FILE --records N --record-size SIZE --record-time TIME",
		Short: "Share a job's records among the sites so that it ends soonest",
		Long: `Share a job's records among the sites so that it ends soonest, and predict when.

The records lie on a disk at the source site. Every rank is a worker, which
fetches one record at a time. Ranks, speeds, memory and links come from the site
file. No site is given more than fits in its memory, or work faster than its
link or the disk can feed it, and a site that would not help is left out.

The answer says what limits each site, how long the job would take without it,
and what is gained over an equal split. Nothing is run.`,
		Example: `  farspan balance --sites sites/sc99.toml --source manchester \
      --records 20000 --record-size 1MB --record-time 900s --disk 10MB/s`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.path, "sites", "", "the site `file`")
	flags.StringVar(&o.source, "source", "", "the `site` that holds the records (default: the first)")
	flags.StringSliceVar(&o.with, "with", nil, "use only these `sites`, separated by commas")
	flags.Var(&o.records, "records", "how many records there are")
	flags.Var(&o.recordSize, "record-size", "the size of one record, such as 1MB")
	flags.Var(&o.recordTime, "record-time", "how long a rank at the source takes over one record, such as 900s")
	flags.Var(&o.disk, "disk", "how fast the source's disk reads, such as 500MB/s (default: no limit)")
	flags.BoolVar(&o.prefetch, "prefetch", false, "workers fetch their next record while they compute")
	flags.Var(&o.workerMemory, "worker-memory", "the memory that each rank needs to work (default: one record, or two with --prefetch)")
	flags.Var(&o.hold, "hold", "the memory that each record takes at its site until the job ends (default: none; records are streamed)")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.path == "" || o.records == 0 || o.recordTime == 0 || !flags.Changed("record-size") {
			return errors.New("balance needs --sites, --records, --record-size and --record-time (see farspan balance --help)")
		}
		if flags.Changed("disk") && o.disk == 0 {
			return errors.New("--disk must be more than 0; for no limit, leave it out")
		}
		if !flags.Changed("worker-memory") {
			o.workerMemory = o.recordSize
			if o.prefetch {
				o.workerMemory += min(o.recordSize, math.MaxInt64-o.recordSize)
			}
		}
		report, err := o.balance()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, report.result())
		}
		return report.print(cmd.OutOrStdout())
	}
	return cmd
}

func (o balanceOptions) balance() (balanceReport, error) {
	all, err := sites.Load(o.path)
	if err != nil {
		return balanceReport{}, err
	}
	chosen, err := all.Select(o.with)
	if err != nil {
		return balanceReport{}, fmt.Errorf("--with: %w", err)
	}
	// The source may be left out of --with: it then only serves.
	source, err := all.Site(cmp.Or(o.source, chosen.Sites[0].Name))
	if err != nil {
		return balanceReport{}, fmt.Errorf("--source: %w", err)
	}
	problem := o.problem(source, chosen.Sites, all.Links)
	answer, err := loadbalance.Explain(problem)
	if errors.Is(err, loadbalance.ErrNoRoom) {
		err = fmt.Errorf("%w, with %v for each worker (--worker-memory) and %v for each record (--hold)", err, o.workerMemory, o.hold)
	}
	return balanceReport{answer, problem, source.Name, chosen.Names()}, err
}

func (o balanceOptions) problem(source sites.Site, workers []sites.Site, links []sites.Link) loadbalance.Problem {
	fromSource := make(map[string]sites.Link)
	for _, l := range links {
		if end := slices.Index(l.Between[:], source.Name); end >= 0 {
			fromSource[l.Between[1-end]] = l
		}
	}
	p := loadbalance.Problem{
		Records: int64(o.records), RecordBytes: float64(o.recordSize),
		DiskBytesPerSecond: float64(o.disk), Prefetch: o.prefetch,
		WorkerBytes: int64(o.workerMemory), HeldBytes: int64(o.hold),
	}
	for _, s := range workers {
		p.Sites = append(p.Sites, loadbalance.Site{
			Workers:        s.Ranks,
			RecordTime:     time.Duration(o.recordTime).Seconds() * source.Speed / s.Speed,
			BytesPerSecond: float64(fromSource[s.Name].Bandwidth),
			Latency:        fromSource[s.Name].Latency.Seconds(),
			Memory:         int64(s.Memory),
		})
	}
	return p
}

// A recordCount is a flag that also reads 1e12, and does not take 0100 for octal.
type recordCount int64

func (c *recordCount) Set(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n != math.Trunc(n) || n < 1 || n > loadbalance.MaxRecords {
		return fmt.Errorf("expected a whole number from 1 to %g", loadbalance.MaxRecords)
	}
	*c = recordCount(n)
	return nil
}

func (c *recordCount) String() string { return strconv.FormatInt(int64(*c), 10) }
func (*recordCount) Type() string     { return "number" }

// A recordTime is a flag that reads times as the site file does.
type recordTime time.Duration

func (t *recordTime) Set(text string) error {
	d, err := sites.ParseDuration(text)
	if err == nil && d == 0 {
		return errors.New("expected at least 1 ns")
	}
	*t = recordTime(d)
	return err
}

func (t *recordTime) String() string {
	if *t == 0 {
		return "" // so that help shows no default
	}
	return time.Duration(*t).String()
}

func (*recordTime) Type() string { return "duration" }
