package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/tune"
	"github.com/farspan-hpc/farspan/sites"
)

func newTuneLAMMPSCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lammps --sites FILE",
		Short: "Print the cuts with which LAMMPS splits its box by the sites' speeds",
		Long: `Lammps prints two LAMMPS variables, from the site file's ranks and speeds. Use them as

  include weights.lmp
  processors * * ${farspan_slabs} map xyz   # before the box is made
  balance 0 z ${farspan_cuts}               # once it has its atoms

and start as many ranks at each site as the file says.`,
		Example: "  farspan tune lammps --sites sites.toml > weights.lmp",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().String("sites", "", "the site `file`")
	with := cmd.Flags().StringSlice("with", nil, "the `sites` that take part, separated by commas (default: all)")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			return errors.New("say which sites with --sites FILE")
		}
		file, err := sites.Load(*path)
		if err != nil {
			return err
		}
		if file, err = file.Select(*with); err != nil {
			return err
		}
		var weights []tune.Site
		var launches, planes []string
		for _, s := range file.Sites {
			weights = append(weights, tune.Site{Ranks: s.Ranks, Speed: s.Speed})
			launches = append(launches, fmt.Sprintf("-np %d at %s", s.Ranks, s.Name))
		}
		cuts := tune.Slabs(weights)
		if *asJSON {
			return printJSON(cmd, struct {
				Slabs int       `json:"slabs"`
				Cuts  []float64 `json:"cuts"`
			}{len(cuts) + 1, cuts})
		}
		for _, cut := range cuts {
			planes = append(planes, strconv.FormatFloat(cut, 'g', 8, 64))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "# For %s\nvariable farspan_slabs string %d\nvariable farspan_cuts string \"%s\"\n",
			strings.Join(launches, ", "), len(cuts)+1, cmp.Or(strings.Join(planes, " "), "uniform"))
		return nil
	}
	return cmd
}
