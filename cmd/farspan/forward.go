package main

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/sites"
)

func newForwardCommand() *cobra.Command {
	var (
		forwarder    reach.Forwarder
		path, listen string
		newLog       func() (*slog.Logger, error)
	)
	cmd := &cobra.Command{
		Use:   "forward --sites FILE --address HOST:PORT",
		Short: "Join sites that cannot dial each other",
		Long: `Run a forwarder until SIGINT or SIGTERM. It is the meeting point of the sites whose
"via" is its address, and the way out for those whose "exit" is.

It serves only the keys in the site file, and dials only the addresses there. It
cannot read what it passes on. It needs no key, uses one TCP port and little CPU,
and may be restarted under running jobs. SIGHUP has it read the site file again.`,
		Example: "  farspan forward --sites sites.toml --address meet.example.org:7447",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if forwarder.Sites, err = sites.Load(path); err != nil {
				return err
			}
			if err := forwarder.Check(); err != nil {
				return err
			}
			if forwarder.Log, err = newLog(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			forwarder.Dial, forwarder.Reloads = reach.HostMeans().Proxied, reloadOnHangUp(ctx, path, forwarder.Log)
			l, err := net.Listen("tcp", cmp.Or(listen, launch.ListenAddress(forwarder.Address)))
			if err != nil {
				return err
			}
			return forwarder.Serve(ctx, l)
		},
	}
	newLog = addLogFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&path, "sites", "", "the site `file`")
	flags.StringVar(&forwarder.Address, "address", "", "this forwarder's `HOST:PORT`, as the site file has it; the \"via\", if it is also an \"exit\"")
	flags.StringVar(&listen, "listen", "", "the `[HOST]:PORT` to listen on (default: the port of its address)")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("sites"), cmd.MarkFlagRequired("address")))
	return cmd
}
