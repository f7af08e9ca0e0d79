package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"github.com/farspan-hpc/farspan/internal/users"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// redialInterval is how often a user tries a gateway that may be restarting.
const redialInterval = 250 * time.Millisecond

// openAsUser opens a part at someone else's gateway, which only they can start.
func openAsUser(ctx context.Context, job Job, site sites.Site, c users.Credential) (*Part, error) {
	if job.Token == "" {
		return nil, wire.ErrNoToken
	}
	ticket, err := userTicket(site, c)
	if err != nil {
		return nil, err
	}
	patience := gatewayPatience
	if job.Wait > 0 {
		patience = min(patience, job.Wait)
	}
	for deadline := time.Now().Add(patience); ; {
		part := &Part{Site: site.Name, Dial: new(net.Dialer).DialContext, job: job}
		switch err := part.open(ctx, ticket); {
		case err == nil:
			return part, nil
		case !errors.Is(err, errNoGateway):
			return nil, err
		case errors.Is(err, wire.ErrRefused) || time.Now().After(deadline):
			return nil, explainToUser(err, c)
		}
		select {
		case <-time.After(redialInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// CredentialFor returns the user as whom site's parts open, or "" for its owner, and any fault that they would meet.
func CredentialFor(site sites.Site) (user string, err error) {
	c, err := users.Own(site.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		_, err = userTicket(site, c)
	}
	return c.User, err
}

func userTicket(site sites.Site, c users.Credential) (wire.Ticket, error) {
	if site.InsideHost() == "" {
		return wire.Ticket{}, fmt.Errorf("the site file gives site %q no \"inside\" HOST:PORT, by which its users reach the gateway: get the owner's copy", site.Name)
	}
	return c.Ticket(site.Inside), nil
}

// explainToUser says what to do about a gateway that could not be greeted.
func explainToUser(err error, c users.Credential) error {
	if errors.Is(err, wire.ErrRefused) {
		return fmt.Errorf("the gateway of site %q refuses the credential of user %q: it was revoked, or is for another gateway; ask the owner for a new one", c.Site, c.User)
	}
	return fmt.Errorf("site %q: %w; its owner must keep \"farspan gateway\" running", c.Site, err)
}
