package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/farspan-hpc/farspan/loadbalance"
	"github.com/farspan-hpc/farspan/sites"
)

// A balanceReport is the answer of farspan balance, with what it takes to put it in words.
type balanceReport struct {
	loadbalance.Explanation
	problem loadbalance.Problem
	source  string
	names   []string
}

// bestAlone returns the site that would end the job soonest by itself.
func (r balanceReport) bestAlone() int { return slices.Index(r.Alone, slices.Min(r.Alone)) }

// memoryNeeded is a float because it has no bound at a site whose memory is not given.
func (r balanceReport) memoryNeeded(site int) float64 {
	return float64(r.Workers[site])*float64(r.problem.WorkerBytes) + float64(r.Shares[site])*float64(r.problem.HeldBytes)
}

func (r balanceReport) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "site\tranks\tlink\tcan feed\trecords\tshare\tfinish\tlimited by\twithout it")
	for i := range r.names {
		r.printRow(w, i)
	}
	fmt.Fprintln(w)
	noted := false
	for i, name := range r.names {
		if note := r.note(i); note != "" {
			fmt.Fprintf(w, "%s %s.\n", name, note)
			noted = true
		}
	}
	if noted {
		fmt.Fprintln(w)
	}
	r.printSummary(w)
	return w.Flush()
}

func (r balanceReport) printRow(w io.Writer, i int) {
	site := r.problem.Sites[i]
	ranks := strconv.Itoa(site.Workers)
	if r.Workers[i] > 0 && r.Workers[i] < site.Workers {
		ranks = fmt.Sprintf("%d of %d", r.Workers[i], site.Workers)
	}
	link := sites.Rate(site.BytesPerSecond).String()
	if r.names[i] == r.source {
		link = "source"
	} else if site.BytesPerSecond == 0 {
		link = "no limit given"
	}
	clients := "any"
	if r.Clients[i] != loadbalance.NoLimit {
		clients = strconv.FormatInt(r.Clients[i], 10)
	}
	finish, limit := predictedSeconds(r.Finish[i]), string(r.Limits[i])
	without := fmt.Sprintf("%s (+%.1f%%)", predictedSeconds(r.Without[i]), 100*(r.Without[i]/r.Total-1))
	if r.Shares[i] == 0 {
		finish, limit, without = "-", "left out", "-"
	} else if math.IsInf(r.Without[i], 1) {
		without = "cannot run"
	}
	fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%.1f%%\t%s\t%s\t%s\n", r.names[i], ranks, link, clients,
		r.Shares[i], 100*float64(r.Shares[i])/float64(r.problem.Records), finish, limit, without)
}

// note says why a site does less than its processors could, if the table does not.
func (r balanceReport) note(i int) string {
	site := r.problem.Sites[i]
	switch r.Reasons[i] {
	case loadbalance.NoWorkers:
		return "is left out: it has no ranks"
	case loadbalance.NoMemory:
		return fmt.Sprintf("is left out: its %v of memory cannot hold one worker and its record", sites.Size(site.Memory))
	case loadbalance.SlowProcessors:
		return "is left out: its processors are so slow that even one record would end at " + predictedSeconds(r.First[i])
	case loadbalance.SlowLink:
		return "is left out: its link is so slow that even one record would end at " + predictedSeconds(r.First[i])
	case loadbalance.NotNeeded:
		return "is left out: the job ends as soon without it"
	}
	switch {
	case r.Limits[i] == loadbalance.Memory:
		held := ""
		if r.problem.HeldBytes > 0 {
			held = " and " + countOf(r.Shares[i], "record")
		}
		return fmt.Sprintf("is short of memory: %v of its %v go to %s%s",
			sites.Size(r.memoryNeeded(i)), sites.Size(site.Memory), countOf(int64(r.Workers[i]), "worker"), held)
	case r.Limits[i] == loadbalance.Link && int64(r.Workers[i]) > r.Clients[i]:
		return fmt.Sprintf("has dead time: its link can feed %d of its %s", r.Clients[i], countOf(int64(r.Workers[i]), "worker"))
	default:
		return ""
	}
}

func (r balanceReport) printSummary(w io.Writer) {
	fmt.Fprintf(w, "Predicted time for %s of %v: %s",
		countOf(r.problem.Records, "record"), sites.Size(r.problem.RecordBytes), predictedSeconds(r.Total))
	if r.Total >= time.Minute.Seconds() && r.Total < time.Duration(math.MaxInt64).Seconds() {
		fmt.Fprintf(w, " (%v)", time.Duration(math.Round(r.Total))*time.Second)
	}
	fmt.Fprintln(w, ".")
	if len(r.names) == 1 {
		return
	}

	compare := func(rival string, seconds float64) {
		if math.IsInf(seconds, 1) {
			fmt.Fprintf(w, "  %s\tdoes not fit in memory\n", rival)
		} else {
			fmt.Fprintf(w, "  %s\t%.2f times as long (%s)\n", rival, seconds/r.Total, predictedSeconds(seconds))
		}
	}
	compare("An equal split among the ranks:", r.EqualByWorker)
	compare("An equal split among the sites:", r.EqualBySite)
	best := r.bestAlone()
	compare("The best site alone:", r.Alone[best])
	if math.IsInf(r.Alone[best], 1) {
		fmt.Fprintf(w, "If only processors counted, it would take %s.\n", predictedSeconds(r.Ideal))
		return
	}
	fmt.Fprintf(w, "The speed-up over %s alone is %.2f. The best possible, if only processors counted, is %.2f.\n",
		r.names[best], r.Alone[best]/r.Total, r.Alone[best]/r.Ideal)
}

func predictedSeconds(s float64) string {
	return strconv.FormatFloat(roundPrediction(s), 'f', -1, 64) + " s"
}

// roundPrediction keeps hundredths, or four digits if that is finer.
func roundPrediction(x float64) float64 {
	if x == 0 || x >= 1e15 {
		return x
	}
	scale := math.Pow10(max(2, 3-int(math.Floor(math.Log10(x)))))
	return math.Round(x*scale) / scale
}
