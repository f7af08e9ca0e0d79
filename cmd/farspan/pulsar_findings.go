package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/picture"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

const (
	kindCandidate = "candidate"
	kindPulse     = "pulse"

	// Users keep these tables, so columns are only ever added, at the end.
	csvSignature = "kind,number,dm,period_s,time_s,snr,"
	csvHeader    = csvSignature + "sigma,width_s,interference,recording,picture"

	printedPulses = 10
)

type candidateReport struct {
	periodicity.Candidate
	Picture string `json:"picture,omitempty"`
}

type pulseReport struct {
	transient.Pulse
	Picture string `json:"picture,omitempty"`
}

func (r *pulsarReport) printCandidates(w io.Writer) {
	if len(r.Candidates) > 0 || r.Injected != nil {
		fmt.Fprintln(w, "\tDM (pc/cm³)\tperiod (ms)\tS/N\tsigma\twidth (ms)")
	}
	if r.Injected != nil {
		fmt.Fprintf(w, "injected\t%g\t%.6f\t-\t-\t%.3g\n", r.Injected.DM, r.Injected.Period*1e3, r.Injected.Duty*r.Injected.Period*1e3)
	}
	for _, c := range r.Candidates {
		fmt.Fprintf(w, "%s\t%g\t%.6f\t%.1f\t%.1f\t%.3g\n", rowLabel("found", c.Interference), c.DM, c.Period*1e3, c.SNR, c.Sigma, c.Width*1e3)
	}
	switch {
	case r.Series.Bins < periodicity.MinBins:
		fmt.Fprintf(w, "Periods were not searched for: that takes a series of %d bins or more.\n", periodicity.MinBins)
	case len(r.Candidates) == 0:
		fmt.Fprintln(w, "No periodic signal stands out of the noise.")
	case len(r.Candidates) == periodicity.MaxCandidates:
		fmt.Fprintln(w, "That is as many as a search reports; --birdies makes room for weaker ones.")
	}
}

func (r *pulsarReport) printPulses(w io.Writer) {
	switch {
	case r.Series.Bins < transient.MinBins:
		fmt.Fprintf(w, "Single pulses were not searched for: that takes a series of %d bins or more.\n", transient.MinBins)
	case len(r.Pulses) == 0:
		fmt.Fprintln(w, "No single pulse stands out of the noise.")
	default:
		fmt.Fprintln(w, "\n\tDM (pc/cm³)\ttime (s)\tS/N\tsigma\twidth (ms)")
	}
	for _, p := range r.Pulses[:min(len(r.Pulses), printedPulses)] {
		fmt.Fprintf(w, "%s\t%g\t%.6f\t%.1f\t%.1f\t%.3g\n", rowLabel(kindPulse, p.Interference), p.DM, p.Time, p.SNR, p.Sigma, p.Width*1e3)
	}
	if len(r.Pulses) > printedPulses {
		fmt.Fprintf(w, "--csv and --json list %d more.\n", len(r.Pulses)-printedPulses)
	}
}

func rowLabel(label string, interference bool) string {
	if interference {
		return "interference"
	}
	return label
}

func (r *pulsarReport) writeCSV(w io.Writer) error {
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', 12, 64) }
	rounded := func(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) }
	rows, name := [][]string{strings.Split(csvHeader, ",")}, asText(r.Recording.Name)
	for i, c := range r.Candidates {
		rows = append(rows, []string{
			kindCandidate, strconv.Itoa(i + 1), number(c.DM), number(c.Period), "",
			rounded(c.SNR), rounded(c.Sigma), number(c.Width), strconv.FormatBool(c.Interference), name, asText(c.Picture),
		})
	}
	for i, p := range r.Pulses {
		rows = append(rows, []string{
			kindPulse, strconv.Itoa(i + 1), number(p.DM), "", number(p.Time),
			rounded(p.SNR), rounded(p.Sigma), number(p.Width), strconv.FormatBool(p.Interference), name, asText(p.Picture),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// asText returns a path that names the same file, and that no spreadsheet takes for a formula or a number.
func asText(path string) string {
	if _, err := strconv.ParseFloat(path, 64); err == nil || strings.IndexAny(path, "=+-@ \t\r\n") == 0 {
		return "./" + path
	}
	return path
}

type drawing = func(context.Context, io.Writer) error

func (r *pulsarReport) caption() string {
	return fmt.Sprintf("%s: %.3g s of %.6g to %.6g MHz, in bins of %.4g µs",
		filepath.Base(r.Recording.Name), r.Recording.Duration, r.Recording.Bottom(), r.Recording.Top(), r.Series.Resolution*1e6)
}

func (r *pulsarReport) drawCandidate(i int) drawing {
	return func(_ context.Context, w io.Writer) error {
		return picture.Candidate(w, r.caption(), detect.GridOf(r.plan), r.Candidates[i].Candidate)
	}
}

func (r *pulsarReport) drawPulse(i int) drawing {
	return func(_ context.Context, w io.Writer) error {
		p := r.Pulses[i].Pulse
		return picture.Pulse(w, r.caption(), p, p.View(detect.GridOf(r.plan), r.series))
	}
}

// savePicture draws the best finding, if there is one and a path to draw it to.
// Candidates go before single pulses, but interference after both.
func (r *pulsarReport) savePicture(ctx context.Context, path string) error {
	if path == "" || len(r.Candidates)+len(r.Pulses) == 0 {
		r.undrawn = path
		return nil
	}
	draw, subject := r.drawCandidate(0), "the best candidate"
	if len(r.Candidates) == 0 || r.Candidates[0].Interference && len(r.Pulses) > 0 && !r.Pulses[0].Interference {
		draw, subject = r.drawPulse(0), "the strongest pulse"
	}
	err := writeWhole(ctx, path, draw)
	if err == nil {
		r.Picture, r.pictured = path, subject
	}
	return err
}

func (r *pulsarReport) printOutputs(w io.Writer) {
	var lines []string
	if len(r.Series.Files) > 0 {
		lines = append(lines, fmt.Sprintf("Wrote %d series into %s.", len(r.Series.Files), filepath.Dir(r.Series.Files[0])))
	}
	if r.CSV != "" {
		lines = append(lines, fmt.Sprintf("Wrote the table into %s.", r.CSV))
	}
	if len(r.drawn) > 0 {
		lines = append(lines, fmt.Sprintf("Drew %s into %s.", countOf(int64(len(r.drawn)), "picture"), filepath.Dir(r.drawn[0])))
	}
	if r.Picture != "" {
		lines = append(lines, fmt.Sprintf("Drew %s in %s.", r.pictured, r.Picture))
	} else if r.undrawn != "" {
		lines = append(lines, fmt.Sprintf("With nothing to draw, %s was not written.", r.undrawn))
	}
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(lines, "\n"))
	}
}
