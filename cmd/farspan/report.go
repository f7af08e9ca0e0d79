package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
	"github.com/farspan-hpc/farspan/internal/submit"
)

type reportResult struct {
	Page string `json:"page"`
	verdict.Verdict
}

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RECORD",
		Short: "Say where a run's time went, and draw it as one HTML page",
		Long: `Say where a run's time went, and draw it as one HTML page.

RECORD is what a run wrote with --record. The page gives a verdict on the
bottleneck, says whether each site was worth adding, and shows each site's
timeline, share, traffic, ranks and energy. It needs no network and no scripts.`,
		Example: `  farspan run --sites sites.toml --local --record melt.json -- mpirun -np 2 lmp -in in.melt
  farspan report melt.json      # writes melt.html`,
		Args: cobra.ExactArgs(1),
	}
	out := cmd.Flags().String("out", "", "write the page to this `file` (default: beside the record, with .html)")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := record.Load(args[0])
		if err != nil {
			return err
		}
		result := reportResult{Page: *out, Verdict: verdict.Of(r)}
		if result.Page == "" {
			result.Page = pageBeside(args[0])
		}
		if err := checkReplaceable(result.Page); err != nil {
			return err
		}
		tune := tuneCommandFor(args[0])
		if err := writeWhole(cmd.Context(), result.Page, func(_ context.Context, w io.Writer) error {
			return report.Write(w, r, result.Verdict, tune)
		}); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, result)
		}
		result.print(cmd.OutOrStdout(), tune)
		return nil
	}
	return cmd
}

// tuneCommandFor returns a line to paste into a shell.
func tuneCommandFor(recordPath string) string {
	if printable(recordPath) != recordPath {
		recordPath = "RECORD"
	}
	return "farspan tune --sites FILE --write --from " + submit.Quote(recordPath)
}

func pageBeside(recordPath string) string {
	if ext := filepath.Ext(recordPath); strings.EqualFold(ext, ".json") {
		recordPath = strings.TrimSuffix(recordPath, ext)
	}
	return recordPath + ".html"
}

// checkReplaceable lets a page replace only an earlier one, or an empty file. That spares the record, under any name.
func checkReplaceable(path string) error {
	other, err := holdsOther(path, report.IsPage)
	if other {
		return fmt.Errorf("%s is not an earlier report, so it is left as it is; name another file with --out", path)
	}
	return cmp.Or(err, checkWritable(path))
}

func (r reportResult) print(out io.Writer, tuneCommand string) {
	fmt.Fprintln(out, r.Headline)
	for _, line := range r.Evidence {
		fmt.Fprintln(out, "  -", line)
	}
	fmt.Fprintln(out, "\nNext:", r.Advice)
	if r.Tune {
		fmt.Fprintln(out, "   ", tuneCommand)
	}
	fmt.Fprintf(out, "Is another site worth adding? %s. %s\n", r.Another.Worth.Label(), r.Another.Reason)
	fmt.Fprintf(out, "\nWrote %s\n", printable(r.Page))
}
