package launch

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// OnLoginNode reports whether site's gateway serves batch jobs from outside them. Otherwise each starts its own.
func OnLoginNode(site sites.Site) bool {
	return site.InsideHost() != "" || site.Inside != "" && site.Address != ""
}

// CheckBatch returns what would otherwise fail site's part only once its batch job had started.
// It may ask for the nodes that the job would get, as Slurm lists them, which are "" if nobody knows.
func CheckBatch(ctx context.Context, site sites.Site, nodesOfJob func() string) error {
	user, err := CredentialFor(site)
	if user == "" && err == nil {
		_, err = loadKey(site)
	}
	if err != nil || site.Inside != "" && !isLoopback(site.Inside) {
		return err
	}
	host, _ := os.Hostname()
	_, port, _ := net.SplitHostPort(site.Inside)
	fix := fmt.Sprintf(`give the site an inside address that compute nodes reach, such as inside = "%s:%s"`, host, cmp.Or(port, "7448"))
	switch nodes := nodesOfJob(); {
	case strings.ContainsAny(nodes, "[,"):
		return fmt.Errorf("the job would run on %s, and only one host can reach the gateway: %s", nodes, fix)
	case nodes == "" || strings.HasPrefix(host+".", nodes+".") || isThisHost(ctx, nodes):
	case site.Inside != "" || site.Address != "" || servesHere(ctx, site, host):
		return fmt.Errorf("the job would run on %s, which cannot reach a gateway on %s: %s", nodes, host, fix)
	}
	return nil
}

// servesHere reports whether the user has started site's gateway on this host.
func servesHere(ctx context.Context, site sites.Site, host string) bool {
	c, _, err := contactOf(site.Name)
	return err == nil && !c.Detached && c.Host == host && c.answers(ctx)
}

// Hold keeps a gateway that could serve job up for site, starting it as [Open] does, until
// release is closed. It holds it with a job of that site alone, whose one rank comes only then.
func Hold(ctx context.Context, job Job, site string, daemon []string, release <-chan struct{}) error {
	job.Token, job.Ranks, job.alone = wire.NewSecret(), 1, site
	part, err := Open(ctx, job, site, daemon)
	if err != nil {
		return err
	}
	_, err = part.Run(ctx, func(ctx context.Context, part *Part) error {
		select {
		case <-release:
			return Ranks(func(context.Context, *globalcomm.Comm) error { return nil })(ctx, part)
		case <-part.over:
			return part.failure
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	return err
}

// LeaveBatchJob stops site's gateway if it is a detached one on this host that nobody uses, and
// this is a Slurm job. Slurm would kill it, perhaps before the other sites had its last messages.
func LeaveBatchJob(ctx context.Context, site string) {
	if os.Getenv("SLURM_JOB_ID") == "" {
		return
	}
	host, _ := os.Hostname()
	if c, files, err := contactOf(site); err == nil && c.Detached && c.Host == host {
		c.stopIfUnused(ctx, files)
	}
}
