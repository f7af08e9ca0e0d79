package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/sites"
)

// A siteChoice is the site whose gateway a command is about. Most users belong to only one, and need not say.
type siteChoice struct {
	path string
	site sites.Site // without a site file, only its name
}

func addSiteFlags(cmd *cobra.Command) *siteChoice {
	c := new(siteChoice)
	cmd.Flags().StringVar(&c.path, "sites", "", "the site `file`")
	cmd.Flags().StringVar(&c.site.Name, "site", "", "the site's `name` (default: the one whose key or credential you hold)")
	return c
}

// resolve completes the site.
func (c *siteChoice) resolve() (err error) {
	var file *sites.File
	if c.path != "" {
		if file, err = sites.Load(c.path); err != nil {
			return err
		}
	}
	if c.site.Name == "" {
		if c.site.Name, err = onlyOwnSite(file); err != nil {
			return err
		}
	}
	if file == nil {
		c.site.Name, err = sites.ParseName(c.site.Name)
	} else {
		c.site, err = file.Site(c.site.Name)
	}
	return err
}

// onlyOwnSite returns the one site whose key or credential this user holds, among those of file if there is one.
func onlyOwnSite(file *sites.File) (string, error) {
	names, err := home.Sites()
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return file != nil && !slices.Contains(file.Names(), name) })
	switch len(names) {
	case 0:
		return "", errors.New(`you hold no site's key or credential: see "farspan init" and "farspan user accept"`)
	case 1:
		return names[0], nil
	}
	return "", fmt.Errorf("say which site with --site: %s", strings.Join(names, ", "))
}
