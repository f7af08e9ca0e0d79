package launch

import (
	"context"
	"os"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/wire"
)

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
	files, err := runFilesOf(site)
	if err != nil {
		return
	}
	host, _ := os.Hostname()
	if c, err := readContact(files.contact); err == nil && c.Detached && c.Host == host {
		c.stopIfUnused(ctx, files)
	}
}
