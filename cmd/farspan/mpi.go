package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/mpilayer"
)

func newMPICommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mpi",
		Short: "Prepare the layer that runs MPI programs across sites",
		Long: `"farspan run" builds and loads the layer by itself. These commands are for
where it cannot: a batch node without compilers, or a container.`,
	}
	build := newLayerCommand("build", "Build the layer ahead of time", func(cmd *cobra.Command, layer mpilayer.Layer) {
		fmt.Fprintf(cmd.OutOrStdout(), "the layer for %s is %s\n", layer.Library, layer.Path)
	})
	env := newLayerCommand("env", "Print, for a shell, what a container needs to load the layer", func(cmd *cobra.Command, layer mpilayer.Layer) {
		w := cmd.OutOrStdout()
		fmt.Fprintf(w, "# Mount %q at the same path, and share the host's network.\n", filepath.Dir(filepath.Dir(layer.Path)))
		fmt.Fprintf(w, "# Pass on %s, which farspan run sets.\n", strings.Join(mpilayer.JobVariables(), ", "))
		for _, setting := range layer.Env() {
			name, value, _ := strings.Cut(setting, "=")
			fmt.Fprintf(w, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
		}
	})
	cmd.AddCommand(build, env)
	return cmd
}

// newLayerCommand returns a command that builds a layer, if it is not in the cache, and then reports on it.
func newLayerCommand(name, short string, report func(*cobra.Command, mpilayer.Layer)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [--mpicc WRAPPER]", Short: short, Args: cobra.NoArgs}
	compiler := cmd.Flags().String("mpicc", "mpicc", "the MPI's compiler `wrapper`; Cray's is cc")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		m, err := mpilayer.OfCompiler(cmd.Context(), *compiler)
		if err != nil {
			return err
		}
		layer, err := mpilayer.Build(cmd.Context(), m, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, struct {
				mpilayer.Layer
				Env []string `json:"env"`
			}{layer, layer.Env()})
		}
		report(cmd, layer)
		return nil
	}
	return cmd
}
