package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar"
	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/simulate"
	"github.com/farspan-hpc/farspan/sites"
)

// demoSites are the three of the SC99 experiment, with its latencies. The links
// are ten times as wide as its were, and the speeds differ more.
const demoSites = `
[[site]]
name = "manchester"
ranks = 1
speed = 1200

[[site]]
name = "stuttgart"
ranks = 1
speed = 900

[[site]]
name = "pittsburgh"
ranks = 1
speed = 600

[[link]]
between = ["manchester", "stuttgart"]
latency = "20ms"
bandwidth = "64Mbit/s"

[[link]]
between = ["manchester", "pittsburgh"]
latency = "58ms"
bandwidth = "40Mbit/s"

[[link]]
between = ["stuttgart", "pittsburgh"]
latency = "78ms"
bandwidth = "16Mbit/s"
`

// A demo is what "farspan demo" simulates and how it searches that.
type demo struct {
	observation simulate.Observation
	trials      dedisperse.Trials
	calibration time.Duration
}

func fullDemo() demo {
	// A wide band keeps the series small beside the data, and many trials make the data worth sending.
	o := defaultObservation()
	o.Format.Centre, o.Format.Bandwidth, o.Duration = 430, 4, 2500*time.Millisecond
	return demo{
		observation: o,
		trials:      dedisperse.Trials{From: 6, Step: 0.25, Count: 97},
		calibration: time.Second, // more than so short a search would get, since these sites share noisy cores
	}
}

func newDemoCommand(d demo) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Find a simulated pulsar on three emulated sites",
		Long: `Find a simulated pulsar on three emulated sites of unequal speed, as Manchester,
Stuttgart and Pittsburgh searched Jodrell Bank's data at SC99.

The gateways, their QUIC connections and the search are real. The distances and
the sites' speeds are emulated on this machine. Nothing needs to be set up.`,
		Args: cobra.NoArgs,
	}
	picture := cmd.Flags().String("picture", "farspan-demo.png", "draw the pulsar into this PNG `file`; empty for none")
	asJSON := addJSONFlag(cmd)
	var recordPath string
	addRecordFlag(cmd, &recordPath)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		file, err := sites.Parse("the demo's sites", []byte(demoSites))
		if err != nil {
			return err
		}
		if err := checkPicture(*picture); err != nil {
			return err
		}
		o := d.observation
		fmt.Fprintf(cmd.ErrOrStderr(), "Simulating %v of a pulsar in noise, recorded at manchester.\n", o.Duration)
		data := bytes.NewBuffer(make([]byte, 0, o.Samples()*int64(o.Format.SampleBytes())))
		if err := o.Write(cmd.Context(), data); err != nil {
			return err
		}
		place := localPlacement(file, true)
		place.record = recordPath
		result, err := searchOn(cmd, place, func(context.Context) (pulsar.Request, io.Closer, error) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Measuring the sites' speeds, to share the work out.")
			return pulsar.Request{
				Recording:   recording.Recording{Format: o.Format, Samples: o.Samples(), Data: bytes.NewReader(data.Bytes())},
				Trials:      d.trials,
				Calibration: d.calibration,
			}, io.NopCloser(nil), nil
		})
		if err != nil {
			return err
		}
		report := newPulsarReport("simulation", result, true)
		report.Injected = &o.Pulsar
		return errors.Join(report.savePicture(cmd.Context(), *picture), report.deliver(cmd, *asJSON))
	}
	return cmd
}
