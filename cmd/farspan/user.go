package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/users"
)

func newUserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "user",
		Short: "Share a gateway with a group, without sharing the site's key",
		Long: `The owner of a gateway, who holds the site's key, issues a credential to each of
its users. A user accepts it once, and then runs jobs as the owner does, but always
with a token. Issuing and revoking need no restart.`,
	}
	cmd.AddCommand(newUserAddCommand(), newUserListCommand(), newUserRevokeCommand(), newUserAcceptCommand())
	return cmd
}

func newUserAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add --sites FILE [--site NAME] USER [FILE]",
		Short: "Issue a credential",
		Long: `Issue a credential, and print it or put it in a new FILE that only you can read.
Pass it on as you would a password, along with the site file.`,
		Example: "  farspan user add --sites sites.toml --site stuttgart alice alice.credential",
		Args:    cobra.RangeArgs(1, 2),
	}
	choice := addSiteFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("sites"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := users.ParseName(args[0])
		if err != nil {
			return err
		}
		registry, err := choice.registry()
		if err != nil {
			return err
		}
		if choice.site.InsideHost() == "" {
			return fmt.Errorf("site %q needs an \"inside\" address that names a host, by which users reach its gateway: give one to \"farspan init\" with --inside, such as 127.0.0.1:7448 on a single host", choice.site.Name)
		}
		credential, err := registry.Issue(name)
		if err != nil {
			return err
		}
		if err := deliverSecret(cmd, credential.Text(), args[1:]); err != nil {
			return errors.Join(err, registry.Revoke(name))
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Issued a credential to %s, who installs it with \"farspan user accept\".\nUsers cannot start the gateway, so keep it running: farspan gateway --sites %s --site %s\n",
			name, choice.path, choice.site.Name)
		return nil
	}
	return cmd
}

func newUserListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [--site NAME]", Short: "List the users who hold a credential", Args: cobra.NoArgs}
	choice, asJSON := addSiteFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		registry, err := choice.registry()
		if err != nil {
			return err
		}
		entries, err := registry.List()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, map[string][]users.Entry{"users": entries})
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "USER\tISSUED")
		for _, e := range entries {
			fmt.Fprintf(table, "%s\t%s\n", e.Name, e.Issued.Format(time.DateTime))
		}
		return table.Flush()
	}
	return cmd
}

func newUserRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke [--site NAME] USER", Short: "Withdraw a credential, and end its user's jobs", Args: cobra.ExactArgs(1)}
	choice := addSiteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := users.ParseName(args[0])
		if err != nil {
			return err
		}
		registry, err := choice.registry()
		if err != nil {
			return err
		}
		if err := registry.Revoke(name); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Revoked the credential of %s, whose jobs end now.\n", name)
		return nil
	}
	return cmd
}

func newUserAcceptCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "accept [FILE]",
		Short:   "Install the credential that you were given",
		Long:    "Install the credential in FILE or on standard input, in place of any earlier one for its site.",
		Example: "  farspan user accept alice.credential",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var credential users.Credential
			if len(args) == 1 && args[0] != "-" {
				credential, err = users.ReadFile(args[0])
			} else if credential, err = users.Read(cmd.InOrStdin()); err != nil {
				err = fmt.Errorf("standard input: %w", err)
			}
			if err != nil {
				return err
			}
			path, err := users.Accept(credential)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "You are now %s at site %s. The credential is kept in %s; delete any other copy.\n", credential.User, credential.Site, path)
			return nil
		},
	}
}

// registry returns the users of the site, whose owner this must be.
func (c *siteChoice) registry() (users.Registry, error) {
	if err := c.resolve(); err != nil {
		return users.Registry{}, err
	}
	key, err := home.KeyFile(c.site.Name)
	if err != nil {
		return users.Registry{}, err
	}
	if _, err := os.Stat(key); errors.Is(err, fs.ErrNotExist) {
		return users.Registry{}, fmt.Errorf("only the owner of site %q manages its users, and its key is not at %s", c.site.Name, key)
	}
	return users.RegistryOf(c.site.Name)
}
