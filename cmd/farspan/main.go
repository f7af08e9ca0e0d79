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
		fmt.Fprintln(os.Stderr, "farspan:", err)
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
		newBenchCommand(),
		newGatewayCommand(),
		newRunCommand(),
		newPulsarCommand(),
		newDemoCommand(),
	)
	return root
}
