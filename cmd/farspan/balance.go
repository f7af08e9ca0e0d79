package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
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
}

// balanceResult's slices follow the order of the sites.
type balanceResult struct {
	Source     string              `json:"source"`
	Records    int64               `json:"records"`
	Model      loadbalance.Model   `json:"model"`
	Sites      []string            `json:"sites"`
	Shares     []int64             `json:"shares"`
	SiteFinish []float64           `json:"site_finish_s"`
	Limits     []loadbalance.Limit `json:"limits"`
	Finish     float64             `json:"finish_s"`
}

func newBalanceCommand() *cobra.Command {
	var o balanceOptions
	cmd := &cobra.Command{
		Use:   "balance --sites FILE --records N --record-size SIZE --record-time TIME",
		Short: "Share a job's records among the sites so that it ends soonest",
		Long: `Share a job's records among the sites so that it ends soonest, and predict when.

The records lie on a disk at the source site. Every rank is a worker, which
fetches one record at a time. Ranks, speeds and links come from the site file.
No site is given work faster than its link or the disk can feed it, and a site
that would not help is left out. Nothing is run.`,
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
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.path == "" || o.records == 0 || o.recordTime == 0 || !flags.Changed("record-size") {
			return errors.New("balance needs --sites, --records, --record-size and --record-time (see farspan balance --help)")
		}
		if flags.Changed("disk") && o.disk == 0 {
			return errors.New("--disk must be more than 0; for no limit, leave it out")
		}
		problem, result, err := o.balance()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, result)
		}
		return result.print(cmd.OutOrStdout(), problem)
	}
	return cmd
}

func (o balanceOptions) balance() (problem loadbalance.Problem, result balanceResult, err error) {
	all, err := sites.Load(o.path)
	if err != nil {
		return problem, result, err
	}
	chosen, err := all.Select(o.with)
	if err != nil {
		return problem, result, fmt.Errorf("--with: %w", err)
	}
	// The source may be left out of --with: it then only serves.
	source, err := all.Site(cmp.Or(o.source, chosen.Sites[0].Name))
	if err != nil {
		return problem, result, fmt.Errorf("--source: %w", err)
	}
	problem = o.problem(source, chosen.Sites, all.Links)
	plan, err := loadbalance.Balance(problem)
	result = balanceResult{
		Source: source.Name, Records: problem.Records, Model: plan.Model, Sites: chosen.Names(),
		Shares: plan.Shares, Limits: plan.Limits, Finish: roundPrediction(plan.Total),
	}
	for _, finish := range plan.Finish {
		result.SiteFinish = append(result.SiteFinish, roundPrediction(finish))
	}
	return problem, result, err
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
	}
	for _, s := range workers {
		p.Sites = append(p.Sites, loadbalance.Site{
			Workers:        s.Ranks,
			RecordTime:     time.Duration(o.recordTime).Seconds() * source.Speed / s.Speed,
			BytesPerSecond: float64(fromSource[s.Name].Bandwidth),
			Latency:        fromSource[s.Name].Latency.Seconds(),
		})
	}
	return p
}

// roundPrediction keeps hundredths of a second, or four digits if that is finer.
func roundPrediction(seconds float64) float64 {
	if seconds == 0 {
		return 0
	}
	scale := math.Pow10(max(2, 3-int(math.Floor(math.Log10(seconds)))))
	return math.Round(seconds*scale) / scale
}

func (r balanceResult) print(out io.Writer, p loadbalance.Problem) error {
	seconds := func(s float64) string { return strconv.FormatFloat(s, 'f', -1, 64) + " s" }
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "site\tranks\tlink\trecords\tshare\tfinish\tlimited by")
	for i, name := range r.Sites {
		link := sites.Rate(p.Sites[i].BytesPerSecond).String()
		if name == r.Source {
			link = "source"
		} else if p.Sites[i].BytesPerSecond == 0 {
			link = "no limit given"
		}
		finish, limit := seconds(r.SiteFinish[i]), string(r.Limits[i])
		if r.Limits[i] == loadbalance.Unused {
			finish, limit = "-", "left out: it would not end the job sooner"
		}
		fmt.Fprintf(w, "%s\t%d\t%s\t%d\t%.1f%%\t%s\t%s\n", name, p.Sites[i].Workers, link,
			r.Shares[i], 100*float64(r.Shares[i])/float64(r.Records), finish, limit)
	}
	fmt.Fprintf(w, "\nPredicted time for %s of %v: %s", countOf(r.Records, "record"), sites.Size(p.RecordBytes), seconds(r.Finish))
	if r.Finish >= time.Minute.Seconds() && r.Finish < time.Duration(math.MaxInt64).Seconds() {
		fmt.Fprintf(w, " (%v)", time.Duration(math.Round(r.Finish))*time.Second)
	}
	fmt.Fprintln(w, ".")
	return w.Flush()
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
