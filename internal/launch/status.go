package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/farspan-hpc/farspan/internal/users"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// A Status is a gateway's own, and what only its owner can find out.
type Status struct {
	wire.Status
	Process string `json:"process,omitempty"`
	Metrics string `json:"metrics,omitempty"` // the URL, on the gateway's host
}

// StatusOf asks a site's gateway, as its owner or with this user's credential. It never starts one.
func StatusOf(ctx context.Context, site sites.Site) (Status, error) {
	credential, err := users.Own(site.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return ownStatus(ctx, site.Name)
	}
	if err != nil {
		return Status{}, err
	}
	ticket, err := userTicket(site, credential)
	if err != nil {
		return Status{}, err
	}
	status, err := askStatus(ctx, ticket)
	if errors.Is(err, errNoGateway) {
		err = explainToUser(err, credential)
	}
	return Status{Status: status}, err
}

func ownStatus(ctx context.Context, site string) (Status, error) {
	host, err := os.Hostname()
	if err != nil {
		return Status{}, err
	}
	c, _, err := contactOf(site)
	if errors.Is(err, fs.ErrNotExist) {
		return Status{}, fmt.Errorf("no gateway of yours is running for site %q, and you hold no credential for another's", site)
	}
	if err == nil {
		err = c.reachFrom(host)
	}
	var status wire.Status
	if err == nil {
		status, err = askStatus(ctx, c.Ticket)
	}
	if err != nil {
		return Status{}, fmt.Errorf("site %q: %w", site, err)
	}
	return Status{Status: status, Process: c.String(), Metrics: c.Metrics}, nil
}

func askStatus(ctx context.Context, ticket wire.Ticket) (wire.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := wire.Dial(ctx, ticket)
	if err != nil {
		return wire.Status{}, fmt.Errorf("%w: %w", errNoGateway, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	conn.Send(&wire.Frame{Kind: wire.KindStatus})
	var f wire.Frame
	if err := conn.Next(&f); err != nil {
		return wire.Status{}, fmt.Errorf("%w: %w", errNoGateway, err)
	}
	if f.Kind != wire.KindStatus {
		return wire.Status{}, new(Part).failureIn(&f)
	}
	return wire.Decode[wire.Status](&f)
}
