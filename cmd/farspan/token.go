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
			token := wire.NewSecret() + "\n"
			if len(args) == 1 {
				return home.WriteSecret(args[0], token)
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), token)
			return err
		},
	}
}
