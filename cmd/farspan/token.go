package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/wire"
)

func newTokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "token [FILE]",
		Short: "Make a job token",
		Long: `Make a job token, and print it or put it in a new FILE that only you can read.

A job's parts join only if they have the same name and the same token. Copy it to
each site, and give it there with --token-file or in FARSPAN_TOKEN. One token can
serve all your jobs.`,
		Example: "  farspan token ~/melt.token",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return deliverSecret(cmd, wire.NewSecret()+"\n", args)
		},
	}
}

// deliverSecret puts text in the new private file that args name, or prints it if they are empty.
func deliverSecret(cmd *cobra.Command, text string, args []string) error {
	if len(args) > 0 {
		return home.WriteSecret(args[0], text)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}
