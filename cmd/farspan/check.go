package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/sites"
)

type checkResult struct {
	File    string          `json:"file"`
	Sites   []checkedSite   `json:"sites"`
	Links   []checkedLink   `json:"links"`
	Ranks   int             `json:"ranks"`
	Missing []string        `json:"missing"`
	Ready   bool            `json:"ready"`
	Here    *checkedKey     `json:"here,omitempty"`
	Connect []reach.Verdict `json:"connect,omitempty"`
}

type checkedSite struct {
	Name        string  `json:"name"`
	Address     string  `json:"address,omitempty"`
	Inside      string  `json:"inside,omitempty"`
	Via         string  `json:"via,omitempty"`
	Exit        string  `json:"exit,omitempty"`
	Tunnel      bool    `json:"tunnel,omitempty"`
	Fingerprint string  `json:"fingerprint,omitempty"`
	Ranks       int     `json:"ranks"`
	Speed       float64 `json:"speed"`
	MemoryBytes int64   `json:"memory_bytes,omitempty"`
	Watts       float64 `json:"watts,omitempty"`
}

type checkedLink struct {
	Between        [2]string `json:"between"`
	LatencySeconds float64   `json:"latency_s,omitempty"`
	BytesPerSecond float64   `json:"bytes_per_s,omitempty"`
	Loss           float64   `json:"loss,omitempty"`
}

// A checkedKey says whether this machine can act as a site.
type checkedKey struct {
	Site    string `json:"site"`
	User    string `json:"user,omitempty"` // if it holds a credential, and not the key
	KeyFile string `json:"key_file"`
	Matches bool   `json:"key_matches"`
	Fault   string `json:"fault,omitempty"`
}

func newCheckCommand() *cobra.Command {
	var path, site string
	var connect bool
	var tunnels tunnelFlags
	cmd := &cobra.Command{
		Use:   "check --sites FILE [--site NAME [--connect]]",
		Short: "Check a site file, and say what real sites still need",
		Long: `Check a site file, show how farspan reads it, and say what is missing before
its sites can run a job for real.

Nothing is sent over the network without --connect. That tries every hop from
this site to the others' running gateways, and says how to mend each that fails.

The exit status is 1 if the file has a fault, if this machine holds neither the
key of --site nor a credential for it, or if --connect finds a site that a job
would not reach. A file that is only good for --local passes.`,
		Example: "  farspan check --sites sites.toml --site manchester --connect",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&path, "sites", "", "the site `file`")
	cmd.Flags().StringVar(&site, "site", "", "also check this machine's key for the site of this `name`")
	cmd.Flags().BoolVar(&connect, "connect", false, "try every hop from --site to the other sites")
	tunnels.addTo(cmd)
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if path == "" {
			return errors.New("check needs --sites FILE")
		}
		if connect && site == "" || len(tunnels) > 0 && !connect {
			return errors.New("--connect needs --site NAME, whose key it uses, and --tunnel needs --connect")
		}
		f, err := sites.Load(path)
		if err != nil {
			return err
		}
		result, err := checkFile(f, site)
		if err != nil {
			return err
		}
		if connect && result.Here.User != "" {
			return fmt.Errorf(`--connect needs the key of site %q, so ask its owner to run it; "farspan status --sites %s" tries your credential, and shows the gateway's links`, result.Here.Site, path)
		}
		if connect && result.Here.Matches {
			if result.Connect, err = tryConnections(cmd.Context(), f, result.Here, tunnels); err != nil {
				return err
			}
			result.Ready = result.Ready && unusable(result.Connect) == nil
		}
		if *asJSON {
			err = printJSON(cmd, result)
		} else {
			err = result.print(cmd.OutOrStdout())
		}
		if here := result.Here; here != nil && here.Fault != "" {
			return fmt.Errorf("this machine cannot act as site %q: %s", here.Site, here.Fault)
		}
		return errors.Join(err, unusable(result.Connect))
	}
	return cmd
}

func checkFile(f *sites.File, site string) (checkResult, error) {
	r := checkResult{File: f.Path, Links: []checkedLink{}, Missing: append([]string{}, f.Missing()...)}
	for _, s := range f.Sites {
		r.Ranks += s.Ranks
		r.Sites = append(r.Sites, checkedSite{s.Name, s.Address, s.Inside, s.Via, s.Exit, s.Tunnel, sites.Fingerprint(s.Key), s.Ranks, s.Speed, int64(s.Memory), s.Watts})
	}
	for _, l := range f.Links {
		r.Links = append(r.Links, checkedLink{l.Between, l.Latency.Seconds(), float64(l.Bandwidth), l.Loss})
	}
	r.Ready = len(r.Missing) == 0
	if site == "" {
		return r, nil
	}

	s, err := f.Site(site)
	if err != nil {
		return r, err
	}
	r.Here = &checkedKey{Site: s.Name}
	if r.Here.KeyFile, err = home.KeyFile(s.Name); err != nil {
		return r, err
	}
	var fault error
	if r.Here.User, fault = launch.CredentialFor(s); r.Here.User == "" && fault == nil {
		fault = s.CheckKey(r.Here.KeyFile)
		r.Here.Matches = fault == nil
	}
	if fault != nil {
		r.Here.Fault, r.Ready = fault.Error(), false
	}
	return r, nil
}

func (r checkResult) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s is valid: %s, %s, %s.\n\n", r.File,
		countOf(int64(len(r.Sites)), "site"), countOf(int64(r.Ranks), "rank"), countOf(int64(len(r.Links)), "link"))
	fmt.Fprintln(w, "site\tranks\tspeed\taddress\tinside\tkey")
	for _, s := range r.Sites {
		fmt.Fprintf(w, "%s\t%d\t%g\t%s\t%s\t%s\n", s.Name, s.Ranks, s.Speed, s.reachedBy(), cmp.Or(s.Inside, "-"), cmp.Or(s.Fingerprint, "-"))
	}
	if len(r.Links) > 0 {
		fmt.Fprintln(w, "\nbetween\tand\tlatency\tbandwidth\tloss")
	}
	for _, l := range r.Links {
		bandwidth := "-"
		if l.BytesPerSecond > 0 {
			bandwidth = sites.Rate(l.BytesPerSecond).String()
		}
		fmt.Fprintf(w, "%s\t%s\t%.6g ms\t%s\t%.6g%%\n", l.Between[0], l.Between[1], 1000*l.LatencySeconds, bandwidth, 100*l.Loss)
	}

	if len(r.Missing) == 0 {
		fmt.Fprintln(w, "\nThe file has every key and address that real sites need.")
	} else {
		fmt.Fprintln(w, "\nThe file will do for --local. Real sites need more:")
	}
	for _, missing := range r.Missing {
		fmt.Fprintln(w, "  -", missing)
	}
	if r.Here != nil && r.Here.Matches {
		fmt.Fprintf(w, "This machine holds the key of %s, in %s.\n", r.Here.Site, r.Here.KeyFile)
	} else if r.Here != nil && r.Here.User != "" {
		fmt.Fprintf(w, "This machine holds the credential of user %s at %s. \"farspan status\" tries it.\n", r.Here.User, r.Here.Site)
	}
	err := w.Flush()
	if r.Connect != nil {
		printVerdicts(out, r.Connect, r.Here.Site)
	}
	return err
}

// reachedBy says how other sites get to s.
func (s checkedSite) reachedBy() string {
	switch {
	case s.Address == "" && s.Via != "":
		return "via " + s.Via
	case s.Address == "" && s.Tunnel:
		return "tunnel"
	}
	return cmp.Or(s.Address, "-")
}

// countOf returns "1 site" or "3 sites".
func countOf(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
