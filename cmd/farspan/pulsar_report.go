package main

import (
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
)

type pulsarReport struct {
	Recording    recordingReport     `json:"recording"`
	Warnings     []string            `json:"warnings,omitempty"`
	Injected     *simulate.Pulsar    `json:"injected,omitempty"`
	Candidates   []candidateReport   `json:"candidates"`
	Pulses       []pulseReport       `json:"pulses"`
	Series       seriesReport        `json:"series"`
	Mask         dedisperse.Survey   `json:"mask,omitzero"`
	Emulated     bool                `json:"emulated"`
	Sites        []pulsar.SiteReport `json:"sites"`
	Dedispersion float64             `json:"dedispersion_s"`
	Live         *pulsar.Pace        `json:"live,omitempty"`
	Picture      string              `json:"picture,omitempty"`
	CSV          string              `json:"csv,omitempty"`

	plan     dedisperse.Plan
	series   pulsar.Series
	pictured string   // what Picture shows
	drawn    []string // the pictures in a folder
	undrawn  string   // the picture asked for, if there was nothing to draw
}

type recordingReport struct {
	Name string `json:"name"`
	recording.Format
	Duration float64 `json:"duration_s"`
}

type seriesReport struct {
	DMs        []float64 `json:"dms"`
	Constant   float64   `json:"dispersion_constant"`
	Reference  float64   `json:"reference_mhz"`
	Bins       int64     `json:"bins"`
	Resolution float64   `json:"resolution_s"`
	SHA256     string    `json:"sha256"`
	Files      []string  `json:"files,omitempty"`
}

func newRecordingReport(name string, format recording.Format, samples int64) recordingReport {
	return recordingReport{name, format, float64(samples) / format.Rate()}
}

func (r recordingReport) String() string {
	return fmt.Sprintf("%s: %.4g s of %g to %g MHz, %s", r.Name, r.Duration, r.Bottom(), r.Top(), countOf(int64(r.Polarisations), "polarisation"))
}

func newPulsarReport(name string, result *pulsar.Result, emulated bool) *pulsarReport {
	plan := result.Plan
	r := &pulsarReport{
		Recording: newRecordingReport(name, plan.Format, plan.Samples),
		Series: seriesReport{
			Constant: recording.DispersionConstant, Reference: plan.Format.Top(),
			Bins: plan.Bins, Resolution: plan.Resolution(), SHA256: result.Series.SHA256(),
		},
		Candidates: []candidateReport{}, Pulses: []pulseReport{}, series: result.Series,
		Emulated: emulated, Sites: result.Sites, plan: plan,
		Dedispersion: result.Dedispersion.Seconds(), Live: result.Pace,
	}
	for _, c := range result.Candidates {
		r.Candidates = append(r.Candidates, candidateReport{Candidate: c})
	}
	for _, p := range result.Pulses {
		r.Pulses = append(r.Pulses, pulseReport{Pulse: p})
	}
	for trial := range plan.Trials.Count {
		r.Series.DMs = append(r.Series.DMs, plan.Trials.DM(trial))
	}
	return r
}

func (r *pulsarReport) deliver(cmd *cobra.Command, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, r)
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%v\nDM %v: %d series of %s, each of %.4g µs\n\n", r.Recording, r.plan.Trials,
		len(r.Series.DMs), countOf(r.Series.Bins, "bin"), r.Series.Resolution*1e6)
	if len(r.Sites) > 1 {
		r.printSites(w)
	}
	printPace(w, r.Live)
	r.printCandidates(w)
	r.printPulses(w)
	r.printOutputs(w)
	return w.Flush()
}

func (r *pulsarReport) printSites(w io.Writer) {
	heading := "site"
	if r.Emulated {
		heading = "emulated site"
	}
	fmt.Fprintln(w, heading+"\tworkers\tshare (planned)\tpredicted\tfinished\treceived → compressed\tsent → compressed")
	volume := func(v pulsar.Volume) string {
		return fmt.Sprintf("%5.2f → %5.2f MB", float64(v.Bytes)/1e6, float64(v.WireBytes)/1e6)
	}
	for _, s := range r.Sites {
		times := fmt.Sprintf("%.2f s\t%.2f s", s.Predicted, s.Finish)
		if s.Records == 0 {
			times = "-\t-"
		} else if s.Predicted == 0 {
			times = fmt.Sprintf("-\t%.2f s", s.Finish)
		}
		fmt.Fprintf(w, "%s\t%d\t%.1f%% (%.1f%%)\t%s\t%s\t%s\n", s.Name, s.Workers, 100*s.Share, 100*s.PlannedShare, times, volume(s.Received), volume(s.Sent))
	}
	fmt.Fprintln(w)
}

// A searchProgress draws a bar. Anything but a terminal gets a line for each
// tenth instead, and none within a second of the last.
type searchProgress struct {
	out    io.Writer
	bar    *progressbar.ProgressBar
	tenths int64
	shown  time.Time
}

func (p *searchProgress) show(done, total int64) {
	if done == 0 {
		p.shown = time.Now()
		if file, ok := p.out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription("De-dispersing"),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
	}
	if p.bar != nil {
		_ = p.bar.Set64(done) // a search does not fail for want of its bar
	} else if tenths := 10 * done / total; tenths > p.tenths && time.Since(p.shown) >= time.Second {
		p.tenths, p.shown = tenths, time.Now()
		fmt.Fprintf(p.out, "De-dispersing [%-10.*s] %3d%%\n", int(tenths), "##########", 100*done/total)
	}
}

// end leaves the line clear for an error, if the bar was cut short.
func (p *searchProgress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
