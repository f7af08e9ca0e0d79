package main

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/launch"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --sites FILE (--site NAME --job JOB | --local) [flags] -- COMMAND...",
		Short: "Run this site's part of a job, or emulate every site",
		Long: `Run COMMAND as this site's part of a job. Start it at each site, in any order,
with the same job name. A failure at one site ends the job at all of them.

It uses the site's gateway if one is up. If not, on the gateway's host it starts
one, which exits when it has been idle for a minute.

With --local, COMMAND runs once for each site on this machine, over links that
are emulated from the site file's figures. That needs no keys and no addresses.`,
		Example: `  farspan run --sites sites.toml --site stuttgart --job heat -- ./heat
  farspan run --sites sites.toml --local -- ./heat`,
	}
	cmd.Flags().SetInterspersed(false) // flags after the command's name are its own
	p := addPlacementFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("no command to run: put it after --")
		}
		if p.alone() {
			return errors.New("run needs a site file: put --sites FILE before the command")
		}
		if err := p.check(cmd); err != nil {
			return err
		}
		job, err := p.loadJob(filepath.Base(args[0]))
		if err != nil {
			return err
		}
		command := &launch.Command{Args: args, InputSite: cmp.Or(p.site, job.Sites.Sites[0].Name)}
		return p.run(cmd, job, command.Run)
	}
	return cmd
}
