package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/sites"
)

func newGatewayCommand() *cobra.Command {
	var (
		daemon    launch.Daemon
		path      string
		maxRate   sites.Rate
		compress  bool
		monitored *monitoring
	)
	cmd := &cobra.Command{
		Use:   "gateway --sites FILE --site NAME",
		Short: "Serve a site's jobs and carry their traffic to other sites",
		Long: `Run the site's gateway until SIGINT, SIGTERM or SIGHUP. It serves any number of
jobs, talks only to the keys in the site file, and logs to standard error.

"farspan run" finds it through FARSPAN_HOME, which must be the same for both.`,
		Example: `  farspan gateway --sites sites.toml --site stuttgart --max-rate 500Mbit/s`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if daemon.Sites, err = sites.Load(path); err != nil {
				return err
			}
			daemon.MaxRate, daemon.NoCompression = float64(maxRate), !compress
			signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
			if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
				signals = append(signals, syscall.SIGHUP)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
			defer stop()
			return monitored.serve(ctx, cmd, daemon)
		},
	}
	monitored = addMonitoringFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&path, "sites", "", "the site `file`")
	flags.StringVar(&daemon.Site, "site", "", "this site's `name`")
	flags.StringVar(&daemon.Listen, "listen", "", "the UDP `[HOST]:PORT` to listen on (default: the port of the site's address)")
	flags.Var(&maxRate, "max-rate", "the most to send to each other site, such as 500Mbit/s (default: no cap)")
	flags.BoolVar(&compress, "compress", true, "compress what this site sends")
	flags.BoolVar(&daemon.Detached, "detached", false, "for \"farspan run\" alone, which hands down the gateway's lock")
	cobra.CheckErr(errors.Join(flags.MarkHidden("detached"), cmd.MarkFlagRequired("sites"), cmd.MarkFlagRequired("site")))
	return cmd
}
