package main

import (
	"encoding/json"

	"github.com/spf13/cobra"
)

// addJSONFlag gives a command that has a result its --json flag.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as one JSON object")
}

// printJSON prints v as the command's result.
func printJSON[T any](cmd *cobra.Command, v T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
