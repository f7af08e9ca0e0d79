package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/mpilayer"
)

// commandSeparator stands between the sites' commands. A launcher's own is a single colon.
const commandSeparator = ":::"

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --sites FILE (--site NAME --job JOB | --local) [flags] -- COMMAND...",
		Short: "Run this site's part of a job, or emulate every site",
		Long: `Run COMMAND as this site's part of a job. Start it at each site, in any order,
with the same job name. A failure at one site ends the job at all of them.

COMMAND is a Go program that uses globalcomm, by itself or after srun or mpirun, or
whatever starts your MPI program today. The ranks of all sites then form one world.

It uses the site's gateway if one is up. If not, on the gateway's host it starts
one, which exits when it has been idle for a minute.

With --local, COMMAND runs once for each site on this machine, over links that
are emulated from the site file's figures. That needs no keys and no addresses.
To give each site a command of its own, put ::: between them.`,
		Example: `  farspan run --sites sites.toml --site stuttgart --job melt -- mpirun -np 64 lmp -in in.melt
  farspan run --sites sites.toml --local -- ./heat
  farspan run --sites sites.toml --local -- mpirun -np 2 ./ocean ::: mpirun -np 4 ./air`,
	}
	cmd.Flags().SetInterspersed(false) // flags after the command's name are its own
	p := addPlacementFlags(cmd)
	compilers := cmd.Flags().StringSlice("mpicc", nil, "the MPI's compiler `wrapper`, where the command hides its MPI; with --local, may be one for each site")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		commands := splitCommands(args)
		if slices.ContainsFunc(commands, func(args []string) bool { return len(args) == 0 }) {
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
		names := []string{p.site}
		if p.local {
			names = job.Sites.Names()
		}
		if err := errors.Join(oneOrEach("commands", len(commands), names), oneOrEach("wrappers in --mpicc", len(*compilers), names)); err != nil {
			return err
		}
		command := &launch.Command{Sites: map[string]launch.Invocation{}, InputSite: names[0]}
		for i, name := range names {
			invocation, err := withMPILayer(cmd, nth(commands, i), nth(*compilers, i))
			if err != nil {
				return err
			}
			if invocation.Env != nil && p.local {
				dir, err := os.MkdirTemp("", "farspan-")
				if err != nil {
					return err
				}
				defer func() { _ = os.RemoveAll(dir) }()
				invocation.Env = append(invocation.Env, mpilayer.SharedMachineEnv(dir)...)
			}
			command.Sites[name] = invocation
		}
		return p.run(cmd, job, command.Run)
	}
	return cmd
}

func splitCommands(args []string) [][]string {
	if i := slices.Index(args, commandSeparator); i >= 0 {
		return append([][]string{args[:i]}, splitCommands(args[i+1:])...)
	}
	return [][]string{args}
}

func oneOrEach(what string, given int, sites []string) error {
	if given > 1 && given != len(sites) {
		return fmt.Errorf("there are %d %s, but %d sites start here: give one for all or, with --local, one for each", given, what, len(sites))
	}
	return nil
}

// nth returns a site's own value, the one for all sites, or none.
func nth[T any](values []T, site int) (value T) {
	if len(values) > 0 {
		value = values[site%len(values)]
	}
	return value
}

// withMPILayer puts the layer under a command. If that uses no MPI, it gets only what a launcher in it needs.
func withMPILayer(cmd *cobra.Command, args []string, compiler string) (launch.Invocation, error) {
	var m mpilayer.MPI
	var err error
	found := compiler != ""
	if found {
		m, err = mpilayer.OfCompiler(cmd.Context(), compiler)
	} else {
		m, found, err = mpilayer.OfCommand(cmd.Context(), args)
	}
	if err != nil {
		return launch.Invocation{}, err
	}
	if !found {
		args, env, err := mpilayer.Forward(args)
		return launch.Invocation{Args: args, Env: env}, err
	}
	layer, err := mpilayer.Build(cmd.Context(), m, cmd.ErrOrStderr())
	args, env := layer.Load(args)
	return launch.Invocation{Args: args, Env: env, MPI: true}, err
}
