package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/sites"
)

type initResult struct {
	Site        string `json:"site"`
	Key         string `json:"key"`
	Fingerprint string `json:"fingerprint"`
	KeyFile     string `json:"key_file"`
	NewKey      bool   `json:"new_key"`
	File        string `json:"file"`
	Changed     bool   `json:"changed"`
	Entry       string `json:"entry"`
}

func newInitCommand() *cobra.Command {
	var path string
	var want sites.Site
	cmd := &cobra.Command{
		Use:   "init --sites FILE --site NAME",
		Short: "Make this site's key and add the site to a site file",
		Long: `Make this site's key, unless it has one, and add the site to a site file.

The file is created if need be. If it already lists the site, the entry gets the
key and the values given here; comments and everything else stay as they are.
A key is never replaced, so running init again is harmless.

The site's entry is printed, for pasting into the other sites' copies.`,
		Example: "  farspan init --sites sites.toml --site manchester --address gw.manchester.example:7447",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&path, "sites", "", "the site `file` to create or add to")
	flags.StringVar(&want.Name, "site", "", "this site's `name`")
	flags.StringVar(&want.Address, "address", "", "the `host:port` that other sites dial; none if this site can only dial")
	flags.StringVar(&want.Inside, "inside", "", "the `host:port` for this site's ranks on other nodes")
	flags.StringVar(&want.Listen, "listen", "", "the `[host]:port` that the gateway binds, if not the port of its address")
	flags.StringVar(&want.Via, "via", "", "the `forwarder` at which other sites meet this one: host:port, or a site's name")
	flags.StringVar(&want.Exit, "exit", "", "the `host:port` of the forwarder through which the gateway dials")
	flags.IntVar(&want.Ranks, "ranks", 0, "how many ranks farspan starts here")
	flags.Float64Var(&want.Speed, "speed", 0, "the speed of one rank, relative to other sites")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case path == "" || want.Name == "":
			return errors.New("init needs --sites FILE and --site NAME")
		case flags.Changed("ranks") && want.Ranks < 1:
			return errors.New("--ranks must be at least 1")
		case flags.Changed("speed") && want.Speed <= 0:
			return errors.New("--speed must be more than 0")
		}
		result, err := initSite(path, want)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, result)
		}
		return result.print(cmd)
	}
	return cmd
}

func initSite(path string, want sites.Site) (initResult, error) {
	name, err := sites.ParseName(want.Name)
	if err != nil {
		return initResult{}, fmt.Errorf("--site: %w", err)
	}
	keyFile, err := home.KeyFile(name)
	if err != nil {
		return initResult{}, err
	}
	e, err := sites.Enrol(path, keyFile, want)
	return initResult{
		Site: name, Key: sites.FormatKey(e.Site.Key), Fingerprint: sites.Fingerprint(e.Site.Key),
		KeyFile: keyFile, NewKey: e.NewKey, File: path, Changed: e.Changed, Entry: e.Entry,
	}, err
}

// print puts the entry alone on standard output, so that it can be appended to a file.
func (r initResult) print(cmd *cobra.Command) error {
	key, file := "Using the key", "is already in"
	if r.NewKey {
		key = "Made the key"
	}
	if r.Changed {
		file = "is now in"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s %s (%s).\nSite %s %s %s. Its entry, for the other sites' copies:\n",
		key, r.KeyFile, r.Fingerprint, r.Site, file, r.File)
	_, err := fmt.Fprint(cmd.OutOrStdout(), "\n", r.Entry)
	return err
}
