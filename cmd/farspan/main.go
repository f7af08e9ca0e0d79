// Command farspan runs one parallel job across several computing sites.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	if err := newRootCommand().ExecuteContext(context.Background()); err != nil {
		if _, reported := err.(reportedError); !reported { //nolint:errorlint // joined to another error, it is printed
			fmt.Fprintln(os.Stderr, "farspan:", err)
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "farspan",
		Short: "Run one parallel job across several computing sites",
		Long: `farspan runs one parallel job across several computing sites, as if they were
one machine. A gateway at each site carries the job's wide-area traffic.

Keys and sockets live under FARSPAN_HOME, by default in your usual folders.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInitCommand(),
		newCheckCommand(),
		newBalanceCommand(),
		newTuneCommand(),
		newBenchCommand(),
		newReportCommand(),
		newGatewayCommand(),
		newForwardCommand(),
		newTunnelCommand(),
		newRunCommand(),
		newStatusCommand(),
		newSubmitCommand(),
		newSubmitAgentCommand(),
		newTokenCommand(),
		newUserCommand(),
		newMPICommand(),
		newPulsarCommand(),
		newMatmulCommand(),
		newDemoCommand(fullDemo()),
	)
	explainArgs(root)
	return root
}

// explainArgs has each command below parent answer the wrong arguments with what it expects.
func explainArgs(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		explainArgs(cmd)
		if accepts := cmd.Args; accepts != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				switch {
				case accepts(cmd, args) == nil:
					return nil
				case len(args) == 0:
					return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
				}
				return fmt.Errorf("unexpected argument %q; usage: %s", args[len(args)-1], cmd.UseLine())
			}
		} else if cmd.HasSubCommands() { // left alone, cobra answers a typo with help and status 0
			cmd.Args = cobra.NoArgs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}
