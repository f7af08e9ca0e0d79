package gateway

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// Parts pair by name and token, which a rerun shares with the last run. What is left
// of that may still be on its way, or alive at a site that has not heard of its end.
// Three rules keep the two apart, with no clocks to compare:
//
//   - Two parts have met once each has accepted the other, so both were alive at
//     once. The end of a part that a job has not met only leaves it waiting again.
//   - A job forms once every site has met the same roster of parts. Until then, a failure
//     counts only from the site where it arose: another's word may be of another run.
//   - A part that fails before some site has come tells that site the cause, if it
//     comes within lingerTime, and if no rerun takes it within rerunGrace.
const (
	lingerTime = 10 * time.Second
	rerunGrace = 5 * time.Second

	// What one peer may have open with us: jobs, and the sites and links that they list.
	maxParts   = 2 * maxJobs
	maxEntries = 1 << 20
)

// A jobKey is a job's name and a proof of its token, which is empty if it has none.
type jobKey struct{ name, proof string }

// A part is a peer's part of a job.
type part struct {
	number uint32
	id     string
	key    jobKey
	offer  wire.Job
	job    *job // that has accepted it

	// As its notices have said.
	accepted uint32
	roster   string
	ranks    int
	traits   string
	done     bool
}

// met may be called on nil.
func (pt *part) met() bool { return pt != nil && pt.job != nil && pt.job.number == pt.accepted }

// wants returns the key of the part that the job awaits from a site.
func (j *job) wants(m *member) jobKey { return jobKey{j.offer.Name, m.proof.Expect} }

// invite offers the job to a site, over whatever link there is to it now.
func (j *job) invite(m *member) {
	j.unpair(m)
	m.peer = j.g.peer(m.site)
	m.peer.link.Hurry()
	j.announce(m)
	for _, pt := range m.peer.parts {
		if pt.job == nil && pt.key == j.wants(m) {
			j.pair(m, pt)
			return
		}
	}
}

// announce tells a site that has heard nothing of the job all that there is to know.
func (j *job) announce(m *member) {
	m.peer.tell(notice{Job: j.number, Offer: &j.offer, ID: j.id, Proof: m.proof.Show})
	if j.allJoined() {
		m.peer.tell(notice{Job: j.number, Ranks: j.joined, Traits: j.traits()})
	}
}

// pair accepts a site's part. Only from here on is the site heard on the job's channel.
func (j *job) pair(m *member, pt *part) {
	m.part, pt.job = pt, j
	m.route = &route{job: j, member: m, link: m.peer.link}
	m.peer.link.Handle(j.number, m.route.receive)
	m.peer.tell(notice{Job: j.number, Accept: pt.number})
}

// closeRoster tells the other sites which parts the job has met, once it has met one at each.
func (j *job) closeRoster() {
	if j.roster != "" {
		return
	}
	ids := []string{j.id}
	for _, m := range j.members {
		if !m.part.met() {
			return
		}
		ids = append(ids, m.part.id)
	}
	slices.Sort(ids)
	j.roster = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", ids)))
	j.tell(notice{Roster: j.roster})
}

// unpair lets go of a site's part, if the job has one.
func (j *job) unpair(m *member) {
	if m.part == nil {
		return
	}
	m.peer.link.Handle(j.number, nil)
	m.route.close()
	if m.part.done {
		delete(m.peer.parts, m.part.number)
	}
	m.part.job, m.part, m.route, j.roster = nil, nil, nil, ""
}

// agrees reports whether a part is known to be of the same run as the job at every site.
func (j *job) agrees(pt *part) bool { return pt.met() && j.roster != "" && pt.roster == j.roster }

func (p *peer) takeOffer(n notice) error {
	if err := validate(*n.Offer); err != nil {
		return err
	}
	if n.Job == controlChannel || p.parts[n.Job] != nil || max(len(n.ID), len(n.Proof)) > maxName {
		return fmt.Errorf("a bad offer of job number %d", n.Job)
	}
	var entries int
	for _, pt := range p.parts {
		entries += len(pt.offer.Sites) + len(pt.offer.Links)
	}
	if len(p.parts) >= maxParts || entries > maxEntries {
		return fmt.Errorf("over %d jobs, or over %d sites and links in them", maxParts, maxEntries)
	}
	pt := &part{number: n.Job, id: n.ID, key: jobKey{n.Offer.Name, n.Proof}, offer: *n.Offer}
	p.parts[n.Job] = pt
	p.forAwaiting(pt.key.name, func(j *job, m *member) {
		switch {
		case pt.job != nil || pt.key != j.wants(m):
		case !j.ended():
			j.pair(m, pt)
		case !m.came:
			j.tellLate(m, pt)
		}
	})
	return nil
}

// forAwaiting calls f for each job of a name that has no part from p, and then advances them.
func (p *peer) forAwaiting(name string, f func(*job, *member)) {
	var jobs []*job
	for key, j := range p.g.jobs {
		if key.name != name {
			continue
		}
		if m := j.member(p); m != nil && m.part == nil {
			f(j, m)
			jobs = append(jobs, j)
		}
	}
	for _, j := range jobs {
		j.advance()
	}
}

// tellLate gives a part that has missed the failed job its cause, unless the part turns out to be a rerun's.
func (j *job) tellLate(m *member, pt *part) {
	m.came = true
	p, n, grace := m.peer, notice{Job: j.number, Abort: j.cause, Late: pt.number, Proof: m.proof.Show}, rerunGrace
	if j.onlyRun {
		grace = 0
	}
	time.AfterFunc(grace, func() {
		p.g.mu.Lock()
		defer p.g.mu.Unlock()
		if pt.job == nil {
			p.tell(n)
		}
	})
}

func (p *peer) takeLate(n notice) {
	j := p.g.numbered[n.Late]
	if j == nil {
		return
	}
	if m := j.member(p); m != nil && m.part == nil && n.Proof == m.proof.Expect {
		j.abort(wire.Abort{Site: p.site.Name, Cause: n.Abort.Cause})
	}
}

func (p *peer) takeAbort(pt *part, cause wire.Abort) {
	if j := pt.job; pt.met() {
		if !slices.Contains(siteNames(j.offer), cause.Site) {
			cause.Site = p.site.Name
		}
		if cause.Site == p.site.Name || j.agrees(pt) || j.layout != nil {
			j.abort(cause)
		}
	}
	p.drop(pt)
}

// drop forgets a part that has ended. A job that had accepted it waits for the next.
func (p *peer) drop(pt *part) {
	delete(p.parts, pt.number)
	if j := pt.job; j != nil {
		j.unpair(j.member(p))
	}
	p.forAwaiting(pt.key.name, func(*job, *member) {})
}

// namesake reports whether a job of this name, but with another token, waits for us at a site.
func (j *job) namesake(m *member) bool {
	for _, pt := range m.peer.parts {
		if pt.accepted == 0 && pt.job == nil && pt.key.name == j.offer.Name && pt.key != j.wants(m) {
			return true
		}
	}
	return false
}
