package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/users"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	// rateWindow is the time between the two looks that a lone report takes its rates from.
	rateWindow  = 500 * time.Millisecond
	minInterval = 100 * time.Millisecond
	clearScreen = "\x1b[H\x1b[2J"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [--sites FILE] [--site NAME]",
		Short: "Show a gateway's links and jobs",
		Long: `Show the links of a site's gateway, its jobs, and whom they await.

The gateway's owner sees every job. A user with a credential sees their own, and
needs --sites to find the gateway. With --watch and --json, each report is a line.`,
		Example: "  farspan status --watch",
		Args:    cobra.NoArgs,
	}
	choice, asJSON := addSiteFlags(cmd), addJSONFlag(cmd)
	watch := cmd.Flags().Bool("watch", false, "report again and again, until interrupted")
	interval := cmd.Flags().Duration("interval", 2*time.Second, "with --watch, the time between reports")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *interval < minInterval {
			return fmt.Errorf("--interval must be at least %v", minInterval)
		}
		if err := choice.resolve(); err != nil {
			return err
		}
		if _, err := users.Own(choice.site.Name); err == nil && choice.path == "" {
			return errors.New("add --sites FILE, which says where the gateway is")
		}
		observer := &observer{site: choice.site}
		if *watch {
			return observer.watch(cmd, *interval, *asJSON)
		}
		report, err := observer.look(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, report)
		}
		return report.print(cmd.OutOrStdout())
	}
	return cmd
}

// An observer gets rates by comparing each status with the one before.
type observer struct {
	site sites.Site
	last launch.Status
}

func (o *observer) look(ctx context.Context) (statusReport, error) {
	now, err := launch.StatusOf(ctx, o.site)
	if err == nil && !now.Started.Equal(o.last.Started) { // the first look at this gateway
		if o.last = now; now.Running > 0 {
			time.Sleep(rateWindow)
			return o.look(ctx)
		}
	}
	if err != nil {
		return statusReport{}, err
	}
	report := newStatusReport(o.last, now)
	o.last = now
	return report, nil
}

// watch reports until it is interrupted. It outlasts the gateway's restarts.
func (o *observer) watch(cmd *cobra.Command, interval time.Duration, asJSON bool) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	for ctx.Err() == nil {
		var page bytes.Buffer // written at once, so that it does not flicker
		if !asJSON && term.IsTerminal(int(os.Stdout.Fd())) {
			page.WriteString(clearScreen)
		}
		report, err := o.look(ctx)
		switch {
		case ctx.Err() != nil:
			continue
		case err != nil && asJSON:
			err = json.NewEncoder(&page).Encode(map[string]string{"error": err.Error()})
		case asJSON:
			err = json.NewEncoder(&page).Encode(report)
		case err != nil:
			_, err = fmt.Fprintf(&page, "%v\n\n", err)
		default:
			err = report.print(&page)
			page.WriteByte('\n')
		}
		if err == nil {
			_, err = page.WriteTo(cmd.OutOrStdout())
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
	return nil
}
