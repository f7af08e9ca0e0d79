package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

type statusReport struct {
	launch.Status
	Links []linkReport `json:"links"`
}

type linkReport struct {
	wire.LinkStatus
	SendRate    float64 `json:"send_bytes_per_s"`    // after compression
	ReceiveRate float64 `json:"receive_bytes_per_s"` // after decompression
	Compression float64 `json:"compression"`         // of all that was sent; 0 if nothing was
}

func newStatusReport(before, now launch.Status) statusReport {
	report := statusReport{Status: now, Links: []linkReport{}}
	seconds := now.At.Sub(before.At).Seconds()
	for _, link := range now.Links {
		r := linkReport{LinkStatus: link}
		if i := slices.IndexFunc(before.Links, func(l wire.LinkStatus) bool { return l.Site == link.Site }); i >= 0 && seconds > 0 {
			r.SendRate = float64(link.SentWire-before.Links[i].SentWire) / seconds
			r.ReceiveRate = float64(link.Received-before.Links[i].Received) / seconds
		}
		if link.SentWire > 0 {
			r.Compression = float64(link.Sent) / float64(link.SentWire)
		}
		report.Links = append(report.Links, r)
	}
	return report
}

func (r statusReport) print(w io.Writer) error {
	fmt.Fprintf(w, "site %s: gateway up for %v", r.Site, r.At.Sub(r.Started).Round(time.Second))
	if r.Process != "" {
		fmt.Fprintf(w, ", %s", r.Process)
	}
	fmt.Fprintf(w, "\njobs: %d running, %d waiting, %d finished, %d failed\n", r.Running, r.Waiting, r.Finished, r.Failed)
	if r.Metrics != "" {
		fmt.Fprintf(w, "metrics: %s\n", r.Metrics)
	}

	var links, jobs [][]string
	var linkNotes, jobNotes []string
	for _, l := range r.Links {
		links = append(links, l.row())
		if l.Trouble != "" {
			linkNotes = append(linkNotes, l.Site+": "+l.Trouble)
		}
	}
	for _, j := range r.Jobs {
		state := "running"
		if !j.Running {
			state = "waiting for " + strings.Join(j.Awaited.Sites, ", ")
		}
		jobs = append(jobs, []string{
			j.Name, j.User, r.At.Sub(j.Opened).Round(time.Second).String(), strings.Join(j.Sites, ","), strconv.Itoa(j.Ranks),
			sites.Size(j.Sent).String(), sites.Size(j.Received).String(), state,
		})
		for _, trouble := range j.Awaited.Trouble {
			if !slices.Contains(linkNotes, trouble) {
				jobNotes = append(jobNotes, j.Name+": "+trouble)
			}
		}
	}
	if err := printTable(w, "LINK\tSTATE\tCARRIER\tLANES\tROUND TRIP\tSENDING\tRECEIVING\tCAPACITY\tCOMPRESSION", links, linkNotes); err != nil {
		return err
	}
	return printTable(w, "JOB\tUSER\tAGE\tSITES\tRANKS HERE\tSENT\tRECEIVED\tSTATE", jobs, jobNotes)
}

func (l linkReport) row() []string {
	known := func(is bool, text string) string {
		if is {
			return text
		}
		return "-"
	}
	up := l.State == wire.LinkUp
	return []string{
		l.Site, string(l.State), known(up, l.Carrier), known(up, strconv.Itoa(l.Lanes)), known(up, fmt.Sprintf("%.2f ms", 1000*l.RTT.Seconds())),
		known(up, sites.Rate(l.SendRate).String()), known(up, sites.Rate(l.ReceiveRate).String()),
		known(l.Capacity > 0, sites.Rate(l.Capacity).String()), known(l.Compression > 0, fmt.Sprintf("%.2f×", l.Compression)),
	}
}

// printTable prints nothing without rows.
func printTable(w io.Writer, header string, rows [][]string, notes []string) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", header)
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	for _, note := range notes {
		fmt.Fprintf(table, "  %s\n", printable(note))
	}
	return table.Flush()
}

// printable keeps what another user has named a job from driving the reader's terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
