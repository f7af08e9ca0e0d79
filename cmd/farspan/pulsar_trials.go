package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// trialFlags say how a recording is to be de-dispersed.
type trialFlags struct {
	asked      dedisperse.Trials
	resolution time.Duration
	mask       dedisperse.Mask
	autoMask   bool

	survey dedisperse.Survey // once applied
}

func addTrialFlags(cmd *cobra.Command) *trialFlags {
	t, flags := new(trialFlags), cmd.Flags()
	flags.Var(&t.asked, "dm", "the trial dispersion measures, in pc/cm³, or a single one; what is left out is chosen to suit the recording")
	flags.DurationVar(&t.resolution, "resolution", 0, "the `time` that a bin of the series spans (default 64us for voltages, otherwise the file's own)")
	flags.Var(&t.mask, "mask", "leave out these ranges of frequency, and the channels at these single frequencies")
	flags.BoolVar(&t.autoMask, "auto-mask", true, "leave out what looks like interference in a filterbank")
	return t
}

// apply completes a request for a recording of so many samples, which may be
// dedisperse.Endless. It tells the user what was chosen and what is masked.
func (t *trialFlags) apply(cmd *cobra.Command, request *pulsar.Request, samples int64) (err error) {
	input := request.Recording
	request.Mask, request.Mask.Manual = t.mask, !t.autoMask
	request.Trials, request.Resolution, err = dedisperse.Choose(input.Format, samples, input.Origin.DM, t.asked, t.resolution)
	if err != nil {
		return err
	}
	plan, err := request.Plan(samples)
	if err != nil {
		return err
	}
	if t.asked.Count == 0 && input.Format.Kind != recording.Series {
		cmd.PrintErrln(describeChoice(plan, request.Resolution != t.resolution))
	}
	// All the series end together, so the largest DM costs the others their end.
	if plan.Trials.Count > 1 && int64(plan.Tail) > samples/20 {
		tail := float64(plan.Tail) / input.Format.Rate()
		cmd.PrintErrf("The last %.3g s (%.0f%%) are not searched at any DM, as the sweep of DM %g would run off the recording; a lower range (--dm) reaches further.\n",
			tail, 100*float64(plan.Tail)/float64(samples), plan.Trials.Max())
	}
	t.survey, err = plan.Survey(cmd.Context(), input.Data)
	if text := describeSurvey(t.survey); text != "" {
		cmd.PrintErrln(text)
	}
	return err
}

func describeChoice(plan dedisperse.Plan, coarsened bool) string {
	t := plan.Trials
	text := fmt.Sprintf("Chose %s from %g to %g in steps of %g", countOf(int64(t.Count), "trial DM"), t.From, t.Max(), t.Step)
	if t.Count == 1 {
		text = fmt.Sprintf("Chose the one trial DM %g", t.From)
	} else if t.Knee > 0 {
		text = fmt.Sprintf("Chose %d trial DMs from %g to %g in steps of %.6g", t.Count, t.From, t.Max(), t.DM(1)-t.From)
		if last := t.Max() - t.DM(t.Count-2); last > 1.05*(t.DM(1)-t.From) {
			text += fmt.Sprintf(" to %.6g", last)
		}
	}
	text += fmt.Sprintf(", for bins of %.4g ms", plan.Resolution()*1e3)
	if coarsened {
		text += "; finer bins (--resolution) would need a narrower range (--dm) or more time and memory"
	}
	return text + "."
}

func describeSurvey(s dedisperse.Survey) string {
	const mostListed = 8
	var parts []string
	if s.Named > 0 {
		parts = append(parts, countOf(int64(s.Named), "channel")+" as asked")
	}
	if s.Bad > 0 {
		text := fmt.Sprintf("%.2f%% of the data for its statistics", 100*s.Bad)
		if n := len(s.Channels); n > mostListed {
			text += fmt.Sprintf(" (most of %d channels)", n)
		} else if n > 0 {
			text += fmt.Sprintf(" (most of %v MHz)", strings.Trim(fmt.Sprint(s.Channels), "[]"))
		}
		parts = append(parts, text)
	}
	if s.Spikes > 0 {
		parts = append(parts, fmt.Sprintf("%.3f%% of the time for undispersed spikes", 100*s.Spikes))
	}
	if len(parts) == 0 {
		return ""
	}
	text := "Masking " + strings.Join(parts, ", ")
	if s.Examined > 0 && s.Examined < 1 {
		text += fmt.Sprintf(", judging by %.1f%% of the recording", 100*s.Examined)
	}
	return text + "."
}
