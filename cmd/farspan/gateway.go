package main

import (
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/sites"
)

func newGatewayCommand() *cobra.Command {
	var (
		daemon        launch.Daemon
		path          string
		maxRate       sites.Rate
		compress, udp bool
		tunnels       tunnelFlags
		monitored     *monitoring
	)
	cmd := &cobra.Command{
		Use:   "gateway --sites FILE --site NAME",
		Short: "Serve a site's jobs and carry their traffic to other sites",
		Long: `Run the site's gateway until SIGINT or SIGTERM. It serves any number of jobs,
talks only to the keys in the site file, and logs to standard error. SIGHUP has
it read that file again.

"farspan run" finds it through FARSPAN_HOME, which must be the same for both.`,
		Example: `  farspan gateway --sites sites.toml --site stuttgart --max-rate 500Mbit/s
  farspan gateway --sites sites.toml --site stuttgart --tunnel 'psc=ssh psc farspan tunnel --site psc'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if daemon.Sites, err = sites.Load(path); err != nil {
				return err
			}
			if daemon.Means, err = tunnels.means(daemon.Sites, daemon.Site); err != nil {
				return err
			}
			if daemon.Patience <= 0 {
				return errors.New("--patience must be more than 0")
			}
			daemon.MaxRate, daemon.NoCompression, daemon.NoUDP = float64(maxRate), !compress, !udp
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return monitored.serve(ctx, daemon)
		},
	}
	monitored = addMonitoringFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&path, "sites", "", "the site `file`")
	flags.StringVar(&daemon.Site, "site", "", "this site's `name`")
	flags.StringVar(&daemon.Listen, "listen", "", "the `[HOST]:PORT` to listen on for other sites (default: the site's listen, or the port of its address)")
	flags.BoolVar(&udp, "udp", true, "use QUIC where UDP gets through; if false, only TCP")
	flags.DurationVar(&daemon.Patience, "patience", relay.DefaultPatience, "how long jobs outlive a link that is down")
	tunnels.addTo(cmd)
	flags.Var(&maxRate, "max-rate", "the most to send to each other site, such as 500Mbit/s (default: no cap)")
	flags.BoolVar(&compress, "compress", true, "compress what this site sends")
	flags.BoolVar(&daemon.Detached, "detached", false, "for \"farspan run\" alone, which hands down the gateway's lock")
	cobra.CheckErr(errors.Join(flags.MarkHidden("detached"), cmd.MarkFlagRequired("sites"), cmd.MarkFlagRequired("site")))
	return cmd
}
