package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// Limits of a gateway and of a job.
const (
	maxJobs  = 4096
	maxSites = 256
	maxName  = 256 // bytes, of a job, a site or a key
)

// validate checks a job that a launcher or a peer has described.
func validate(job wire.Job) error {
	if job.Name == "" || len(job.Name) > maxName {
		return fmt.Errorf("a job's name must have 1 to %d bytes", maxName)
	}
	if len(job.Sites) == 0 || len(job.Sites) > maxSites {
		return fmt.Errorf("a job must have 1 to %d sites", maxSites)
	}
	if names := siteNames(job); len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
		return errors.New("a job lists a site twice")
	}
	if slices.ContainsFunc(job.Sites, func(s wire.Site) bool { return max(len(s.Name), len(s.Key)) > maxName }) {
		return fmt.Errorf("a site's name has over %d bytes", maxName)
	}
	if slices.ContainsFunc(job.Sites, func(s wire.Site) bool { return s.Ranks != 0 || s.Traits != "" }) {
		return errors.New("a job gives ranks or traits before its processes have joined")
	}
	if n := len(job.Sites); len(job.Links) > n*(n-1)/2 {
		return errors.New("a job has more links than pairs of sites")
	}
	for _, l := range job.Links {
		if min(l.Between[0], l.Between[1]) < 0 || max(l.Between[0], l.Between[1]) >= len(job.Sites) {
			return errors.New("a job lists a link to a site that it does not have")
		}
	}
	return nil
}

func siteNames(job wire.Job) []string {
	names := make([]string, len(job.Sites))
	for i, s := range job.Sites {
		names[i] = s.Name
	}
	return names
}

// membersOf returns the other sites of a launcher's job, once it has checked
// them against the site file that the gateway runs on.
func (g *gateway) membersOf(open wire.Open) ([]*member, error) {
	if err := validate(open.Job); err != nil {
		return nil, err
	}
	if open.Site != g.cfg.Site || !slices.Contains(siteNames(open.Job), open.Site) {
		return nil, fmt.Errorf("this gateway serves site %q, and the job is for site %q of %s",
			g.cfg.Site, open.Site, strings.Join(siteNames(open.Job), ", "))
	}
	proofs, err := proofsOf(open)
	if err != nil {
		return nil, err
	}
	var members []*member
	for i, s := range open.Job.Sites {
		site, err := g.reach.Sites.Site(s.Name)
		switch {
		case err != nil || site.Name != s.Name || site.Key == nil || sites.Fingerprint(site.Key) != s.Key:
			return nil, fmt.Errorf("the gateway's site file (%s) lacks site %q or gives it another key: bring that file up to date, and send the gateway SIGHUP",
				g.reach.Sites.Path, s.Name)
		case s.Name == g.cfg.Site:
		default:
			if err := g.checkWay(site); err != nil {
				return nil, err
			}
			members = append(members, &member{site: site, index: i, proof: proofs[i]})
		}
	}
	return members, nil
}

// proofsOf returns a launcher's proof for each site. Without a token they are empty.
func proofsOf(open wire.Open) ([]wire.Proof, error) {
	if len(open.Proofs) == 0 {
		return make([]wire.Proof, len(open.Job.Sites)), nil
	}
	bad := func(p wire.Proof) bool { return len(p.Show) != wire.ProofSize || len(p.Expect) != wire.ProofSize }
	if len(open.Proofs) != len(open.Job.Sites) || slices.ContainsFunc(open.Proofs, bad) {
		return nil, errors.New("a job's token must be proved to each of its sites")
	}
	return open.Proofs, nil
}

// agree checks that two copies of the site file give a job the same sites, in the
// same order, with the same keys. Weights and links may differ: the first site's count.
func agree(site string, job wire.Job, otherSite string, other wire.Job) error {
	if names, otherNames := siteNames(job), siteNames(other); !slices.Equal(names, otherNames) {
		return fmt.Errorf("the site files differ: at %q the job's sites are %s, but at %q they are %s",
			site, strings.Join(names, ", "), otherSite, strings.Join(otherNames, ", "))
	}
	for i, s := range job.Sites {
		if key := other.Sites[i].Key; key != s.Key {
			return fmt.Errorf("the site files differ: the key of %q is %s at %q, but %s at %q",
				s.Name, s.Key, site, key, otherSite)
		}
	}
	return nil
}
