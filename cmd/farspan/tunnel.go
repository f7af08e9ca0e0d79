package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/sites"
)

func newTunnelCommand() *cobra.Command {
	var site string
	cmd := &cobra.Command{
		Use:   "tunnel --site NAME",
		Short: "Join standard input and output to this site's gateway",
		Long: `Join standard input and output to this site's running gateway. This is the far
end of another site's --tunnel, and its ssh runs it for you.

What passes is encrypted between the two gateways, which check each other's keys.`,
		Example: "  farspan gateway --sites sites.toml --site stuttgart --tunnel 'psc=ssh psc farspan tunnel --site psc'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			name, err := sites.ParseName(site)
			if err != nil {
				return fmt.Errorf("--site: %w", err)
			}
			conn, err := launch.DialTunnel(cmd.Context(), name)
			if err != nil {
				return err
			}
			go func() { // a read of standard input cannot be stopped, so this ends with the process
				_, _ = io.Copy(conn, cmd.InOrStdin())
				_ = conn.Close()
			}()
			_, _ = io.Copy(cmd.OutOrStdout(), conn) // the gateways tell why a link ends
			return nil
		},
	}
	cmd.Flags().StringVar(&site, "site", "", "this site's `name`")
	cobra.CheckErr(cmd.MarkFlagRequired("site"))
	return cmd
}

// tunnelFlags are the values of --tunnel. They are flags, and not keys of the site
// file, so that a file from another site cannot make this one run a command.
type tunnelFlags []string

func (t *tunnelFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(t), "tunnel", nil, "reach a site through a shell command's standard input and output, given as `SITE=COMMAND`; may be repeated")
}

// means returns this host's network and the tunnels, for the site own of file.
func (t tunnelFlags) means(file *sites.File, own string) (reach.Means, error) {
	means := reach.HostMeans()
	means.Tunnels = map[string]string{}
	for _, flag := range t {
		name, command, _ := strings.Cut(flag, "=")
		if strings.TrimSpace(command) == "" {
			return means, errors.New("--tunnel takes SITE=COMMAND, such as 'psc=ssh psc farspan tunnel --site psc'")
		}
		site, err := file.Site(name)
		switch here, _ := file.Site(own); {
		case err != nil:
			return means, fmt.Errorf("--tunnel: %w", err)
		case site.Name == here.Name:
			return means, fmt.Errorf("--tunnel names this site, %q: name the one at the far end", site.Name)
		case means.Tunnels[site.Name] != "":
			return means, fmt.Errorf("--tunnel names %q twice", site.Name)
		case !site.Reachable():
			return means, fmt.Errorf(`--tunnel: give site %q "tunnel = true" in every copy of %s`, site.Name, file.Path)
		}
		means.Tunnels[site.Name] = command
	}
	return means, nil
}
