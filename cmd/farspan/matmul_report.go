package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/matmul"
)

type matmulReport struct {
	*matmul.Result
	Emulated bool   `json:"emulated"`
	Out      string `json:"out,omitempty"`
}

func (r *matmulReport) deliver(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, r)
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%d × %d times %d × %d, %s: %.3g s, %.1f Gflop/s with the %s kernel (%.3g s in all)\n",
		r.M, r.K, r.K, r.N, r.Type, r.Seconds, r.Gflops, r.Kernel, r.TotalSeconds)
	fmt.Fprintf(w, "Checked: the largest relative error is %.2g, and rounding explains up to %.2g.\n", r.MaxError, r.Tolerance)
	if r.UncheckedRows > 0 {
		fmt.Fprintf(w, "%s could not be checked, for numbers too large for %s.\n", countOf(int64(r.UncheckedRows), "row"), r.Type)
	}
	if r.Models != nil {
		r.printSites(w)
		r.printSpeedups(w)
	}
	if len(r.Runs) > 1 {
		r.printOverlap(w)
	}
	if r.Out != "" {
		fmt.Fprintf(w, "\nWrote %s.\n", r.Out)
	} else if r.WriteProduct != nil {
		fmt.Fprintln(w, "\nThe product was not saved. --out FILE saves it.")
	}
	return w.Flush()
}

func (r *matmulReport) printSites(w io.Writer) {
	fmt.Fprintln(w, "\nsite\tranks\trows\tGflop/s\tcomputing\twaiting\tits broadcasts")
	for _, s := range r.Sites {
		broadcasts, last := "none", s.Runs[len(s.Runs)-1]
		if s.MbitPerSecond > 0 {
			broadcasts = fmt.Sprintf("%.1f ms, %.4g Mbit/s", s.Latency*1e3, s.MbitPerSecond)
		} else if s.Latency > 0 {
			broadcasts = fmt.Sprintf("%.1f ms, too small for a rate", s.Latency*1e3)
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%.1f\t%.3f s\t%.3f s\t%s\n", s.Name, s.Ranks, s.Rows, s.Gflops, last.Computing, last.Waiting, broadcasts)
	}
}

func (r *matmulReport) printSpeedups(w io.Writer) {
	m := r.Models
	fmt.Fprintf(w, "\nSpeed-up over the fastest site alone\nmodels: Comp(rsf) %.2f, Comp(Mf) %.2f, SeqMsg %.2f, OverMsg %.2f\n", m.CompRSF, m.CompMf, m.SeqMsg, m.OverMsg)
	fmt.Fprintln(w, "form\tmeasured\twide-area model")
	for _, run := range r.Runs {
		fmt.Fprintf(w, "%s\t%.2f (%.3f s)\t%.2f (%.3f s)\n", run.Form, run.Speedup, run.Seconds, run.ModelSpeedup, run.ModelSeconds)
	}
	if len(r.Sites) > 1 && !r.Trials {
		fmt.Fprintln(w, "The broadcasts' figures are estimates. --trials measures them.")
	}
}

func (r *matmulReport) printOverlap(w io.Writer) {
	fmt.Fprintln(w, "\nFrom the sequential form to the overlapped\nsite\tcomputing\twaiting\toverlaps")
	for _, s := range r.Sites {
		verdict := "cannot tell: there is too little time to save"
		if s.Overlap != nil {
			verdict = fmt.Sprintf("%s: it saved %.0f%% of what it should", map[bool]string{true: "yes", false: "no"}[s.Overlaps()], 100**s.Overlap)
		}
		from, to := s.Runs[0], s.Runs[1]
		fmt.Fprintf(w, "%s\t%.3f to %.3f s\t%.3f to %.3f s\t%s\n", s.Name, from.Computing, to.Computing, from.Waiting, to.Waiting, verdict)
	}
}
