package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/bench"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/sites"
)

func newBenchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure the communication between sites",
		Long: `Bench measures what a job can expect of its links. Start the same benchmark, with
the same options, at every site; the first site prints the result.`,
		Example: "  farspan bench ops --sites sites.toml --site stuttgart --job ops\n  farspan bench stream --sites sites.toml --local",
	}
	cmd.AddCommand(
		newBenchOpsCommand(),
		newBenchStreamCommand(),
		newBenchLatencyCommand(),
		newBenchRateCommand(),
		newBenchCodecCommand(),
	)
	return cmd
}

// benchmark completes a subcommand that runs measure on every rank and prints rank 0's result.
func benchmark[R any](cmd *cobra.Command, measure func(context.Context, *globalcomm.Comm) (*R, error), show func(io.Writer, *R)) *cobra.Command {
	place, asJSON := addPlacementFlags(cmd), addJSONFlag(cmd)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var result *R
		err := place.runRanks(cmd, func(ctx context.Context, world *globalcomm.Comm) error {
			r, err := measure(ctx, world)
			if r != nil {
				result = r
			}
			return err
		})
		switch {
		case err != nil || result == nil:
			return err
		case *asJSON:
			return printJSON(cmd, result)
		}
		show(cmd.OutOrStdout(), result)
		return nil
	}
	return cmd
}

func addDurationFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("duration", 10*time.Second, fmt.Sprintf("how long to run, of which the first %v are not measured", bench.WarmUp))
}

func newBenchOpsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ops", Short: "Time sends and collectives, from a common start until the last rank is done"}
	only := cmd.Flags().String("only", "", "run only the operations whose names contain this `text`; bcast-8MiB runs only if named in full")
	reps := cmd.Flags().Int("reps", 5, "repetitions of each operation, whose median is reported")
	return benchmark(cmd, func(ctx context.Context, world *globalcomm.Comm) (*bench.OpsResult, error) {
		return bench.Ops(ctx, world, *only, *reps)
	}, func(w io.Writer, r *bench.OpsResult) {
		for _, name := range r.Names {
			fmt.Fprintf(w, "%-16s %9.2f ms\n", name, r.Milliseconds[name])
		}
		for _, name := range r.Skipped {
			fmt.Fprintf(w, "%-16s skipped: its buffers are too large for this many ranks\n", name)
		}
	})
}

func newBenchStreamCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stream", Short: "Measure a stream of incompressible data from the first rank to the last"}
	duration := addDurationFlag(cmd)
	return benchmark(cmd, func(ctx context.Context, world *globalcomm.Comm) (*bench.StreamResult, error) {
		return bench.Stream(ctx, world, *duration)
	}, func(w io.Writer, r *bench.StreamResult) {
		fmt.Fprintf(w, "%.2f Mbit/s over %.1f s\n", r.MbitPerSecond, r.Seconds)
	})
}

func newBenchLatencyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "latency", Short: "Time round trips between the first rank and the last"}
	duration, size := addDurationFlag(cmd), sites.Size(8)
	cmd.Flags().Var(&size, "size", "of the message, such as 512B")
	loaded := cmd.Flags().Bool("loaded", false, "meanwhile stream from the second rank to the last but one")
	return benchmark(cmd, func(ctx context.Context, world *globalcomm.Comm) (*bench.LatencyResult, error) {
		return bench.Latency(ctx, world, int(size), *duration, *loaded)
	}, func(w io.Writer, r *bench.LatencyResult) {
		fmt.Fprintf(w, "%d round trips: median %.2f ms, 99th percentile %.2f ms, longest %.2f ms\n", r.RoundTrips, r.Median, r.P99, r.Max)
		if *loaded {
			fmt.Fprintf(w, "beside a stream of %.2f Mbit/s\n", r.MbitPerSecond)
		}
	})
}

func newBenchRateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rate", Short: "Count the 64-byte messages a second from the first site's ranks to the second's"}
	count := cmd.Flags().Int("count", 100_000, "messages from each rank")
	return benchmark(cmd, func(ctx context.Context, world *globalcomm.Comm) (*bench.RateResult, error) {
		return bench.Rate(ctx, world, *count)
	}, func(w io.Writer, r *bench.RateResult) {
		fmt.Fprintf(w, "%.0f messages a second from %d ranks, with %.1f bytes of framing each\n", r.MessagesPerSecond, r.Senders, r.FramingBytes)
	})
}
