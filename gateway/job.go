package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	// lingerTime is how long a failed job is remembered, so that a site which
	// arrives a moment too late learns the cause instead of waiting.
	lingerTime = 10 * time.Second
	// maxCause leaves room for a stack trace.
	maxCause = 16 << 10
	// windowBudget is shared among a site's processes, by their ranks, for each window.
	windowBudget = 4 << 20
)

// A job is this site's part of a job. It forms when every site has offered the
// same job and all their ranks have joined, and ends when all are done or one fails.
//
// The gateway's mu guards it, and the caller of every method here holds that.
type job struct {
	g        *gateway
	number   uint32
	secret   string
	offer    wire.Job
	site     int // this site's index in offer
	launcher *wire.Conn
	members  []*member
	over     chan struct{} // closed when it ends
	timer    *time.Timer   // for giving up before it forms, and for lingering after it fails

	processes []*process
	hosts     []*process   // by rank within the site
	joined    int          // ranks
	awaited   wire.Waiting // as the launcher last heard
	layout    *layout      // set when it forms
	done      bool         // this site's ranks are
	cause     *wire.Abort
}

// A member is another site of a job.
type member struct {
	site  sites.Site
	index int // among the job's sites
	peer  *peer
	part  *part // nil until it has offered
	route *route
}

func (j *job) member(p *peer) *member {
	if i := slices.IndexFunc(j.members, func(m *member) bool { return m.peer == p }); i >= 0 {
		return j.members[i]
	}
	return nil
}

// open starts this site's part of a job.
func (g *gateway) open(launcher *wire.Conn, open wire.Open) (*job, error) {
	members, err := g.membersOf(open)
	if err != nil {
		return nil, err
	}
	if g.stopping {
		return nil, errShutdown
	}
	if old := g.jobs[open.Job.Name]; old != nil && !old.ended() {
		return nil, fmt.Errorf("a job named %q is already running here", open.Job.Name)
	}
	g.lastJob = max(g.lastJob+1, controlChannel+1)
	j := &job{
		g: g, number: g.lastJob, secret: wire.NewSecret(), offer: open.Job,
		site: slices.Index(siteNames(open.Job), g.cfg.Site), launcher: launcher, members: members,
		over: make(chan struct{}),
	}
	g.jobs[j.offer.Name], g.numbered[j.number] = j, j
	g.countJob(+1)
	g.log.Info("job opened", "job", j.offer.Name)
	wire.SendControl(launcher, wire.KindOpened, wire.Ticket{Job: uint64(j.number), Secret: j.secret})

	if open.Wait > 0 {
		j.after(open.Wait, func() { j.giveUp(open.Wait) })
	}
	for _, m := range members {
		j.invite(m)
	}
	j.advance()
	return j, nil
}

// after replaces the job's timer by one that calls f with mu held.
func (j *job) after(d time.Duration, f func()) {
	j.stopTimer()
	j.timer = time.AfterFunc(d, func() {
		j.g.mu.Lock()
		defer j.g.mu.Unlock()
		f()
	})
}

func (j *job) stopTimer() {
	if j.timer != nil {
		j.timer.Stop()
	}
}

func (j *job) giveUp(waited time.Duration) {
	if j.layout != nil {
		return
	}
	missing := j.missing()
	if !j.allJoined() {
		missing.Sites = append(missing.Sites, "this site's own ranks")
	}
	cause := fmt.Sprintf("gave up after waiting %v for %s", waited, strings.Join(missing.Sites, ", "))
	cause = strings.Join(append([]string{cause}, missing.Trouble...), "; ")
	j.abort(wire.Abort{Site: j.g.cfg.Site, Cause: cause, Withdrawn: true})
}

// invite offers the job to a site, over whatever link there is to it now.
func (j *job) invite(m *member) {
	m.peer = j.g.peer(m.site)
	m.route = &route{job: j, member: m, link: m.peer.link}
	m.peer.link.Handle(j.number, m.route.receive)
	j.announce(m.peer)
	j.pair(m)
}

// announce tells a site that has heard nothing of the job all that there is to know.
func (j *job) announce(p *peer) {
	p.tell(notice{Job: j.number, Offer: &j.offer})
	if j.allJoined() {
		p.tell(notice{Job: j.number, Ranks: j.joined, Traits: j.traits()})
	}
	if j.cause != nil {
		p.tell(notice{Job: j.number, Abort: j.cause})
	}
}

// pair takes the site's offer of a job of this name, if it has made one.
func (j *job) pair(m *member) {
	pt := m.peer.unpaired[j.offer.Name]
	delete(m.peer.unpaired, j.offer.Name)
	if pt == nil || pt.stale() {
		return
	}
	m.part, pt.job = pt, j
	if j.ended() {
		delete(m.peer.parts, pt.number)
	}
}

func (j *job) tell(n notice) {
	n.Job = j.number
	for _, m := range j.members {
		m.peer.tell(n)
	}
}

// join admits a process.
func (j *job) join(conn *wire.Conn, join wire.Join) (*process, error) {
	if join.First < 0 || join.Count < 1 || join.SiteRanks > wire.MaxRanks || join.Count > join.SiteRanks-join.First {
		return nil, fmt.Errorf("a process claims %d ranks from %d on, of %d", join.Count, join.First, join.SiteRanks)
	}
	if len(join.Traits) > wire.MaxTraits {
		return nil, fmt.Errorf("a process has traits of over %d bytes", wire.MaxTraits)
	}
	if len(join.Address) > wire.MaxAddress {
		return nil, fmt.Errorf("a process has an address of over %d bytes", wire.MaxAddress)
	}
	if j.hosts == nil {
		j.hosts = make([]*process, join.SiteRanks)
	}
	if len(j.hosts) != join.SiteRanks {
		return nil, fmt.Errorf("its processes disagree on whether it has %d ranks or %d", len(j.hosts), join.SiteRanks)
	}
	p := &process{conn: conn, join: join, ready: make(chan struct{})}
	for rank := join.First; rank < join.First+join.Count; rank++ {
		if j.hosts[rank] != nil {
			return nil, fmt.Errorf("two processes joined as the site's rank %d: was the program started twice, or by a launcher that does not match its MPI?", rank)
		}
		j.hosts[rank] = p
	}
	j.processes = append(j.processes, p)
	if j.joined += join.Count; j.allJoined() {
		j.tell(notice{Ranks: j.joined, Traits: j.traits()})
		j.advance()
	}
	return p, nil
}

func (j *job) allJoined() bool { return j.joined > 0 && j.joined == len(j.hosts) }

// traits may be called once all have joined.
func (j *job) traits() string { return j.hosts[0].join.Traits }

// finish notes that a process's ranks have all returned.
func (j *job) finish(p *process) {
	p.done = true
	if !j.done && !j.ended() && !slices.ContainsFunc(j.processes, func(p *process) bool { return !p.done }) {
		j.done = true
		j.tell(notice{Done: true})
		j.advance()
	}
}

// missing names the other sites whose ranks have not all joined.
func (j *job) missing() (missing wire.Waiting) {
	for _, m := range j.members {
		if m.part != nil && m.part.ranks > 0 {
			continue
		}
		missing.Sites = append(missing.Sites, m.site.Name)
		if m.peer.trouble != "" {
			missing.Trouble = append(missing.Trouble, m.site.Name+": "+m.peer.trouble)
		}
	}
	return missing
}

// advance takes the job as far as what is now known allows.
func (j *job) advance() {
	if j.ended() {
		return
	}
	allDone := j.done
	for _, m := range j.members {
		if m.part == nil {
			continue
		}
		if m.part.abort != nil {
			j.abort(*m.part.abort)
			return
		}
		if j.layout == nil {
			if err := agree(j.g.cfg.Site, j.offer, m.site.Name, m.part.offer); err != nil {
				j.fail(err)
				return
			}
		}
		allDone = allDone && m.part.done
	}

	if allDone {
		j.g.log.Info("job finished", "job", j.offer.Name)
		for _, conn := range j.clients() {
			wire.SendControl(conn, wire.KindEnd, j.traffic())
		}
		j.end()
		j.forget()
		return
	}
	missing := j.missing()
	if !slices.Equal(missing.Sites, j.awaited.Sites) || !slices.Equal(missing.Trouble, j.awaited.Trouble) {
		j.awaited = missing
		wire.SendControl(j.launcher, wire.KindWaiting, missing)
	}
	if j.layout == nil && len(missing.Sites) == 0 && j.allJoined() {
		if err := j.form(); err != nil {
			j.fail(err)
		}
	}
}

// form fixes the job's layout, welcomes its processes and opens its routes.
func (j *job) form() error {
	agreed := j.offer
	if j.site != 0 {
		agreed = j.members[0].part.offer
	}
	agreed.Sites = slices.Clone(agreed.Sites)
	agreed.Sites[j.site].Ranks, agreed.Sites[j.site].Traits = j.joined, j.traits()
	for _, m := range j.members {
		agreed.Sites[m.index].Ranks, agreed.Sites[m.index].Traits = m.part.ranks, m.part.traits
	}
	l := newLayout(agreed.Sites, j.site, j.hosts, j.processes)
	if l.size() > wire.MaxRanks {
		return fmt.Errorf("the job has %d ranks, over the limit of %d", l.size(), wire.MaxRanks)
	}
	j.layout = l
	j.stopTimer()
	j.g.log.Info("job formed", "job", j.offer.Name, "ranks", l.size())

	for _, m := range j.members {
		l.routes[m.index] = m.route
		m.route.connect(l)
	}
	for _, p := range j.processes {
		window := max(windowBudget*int64(p.join.Count)/int64(j.joined), wire.MinWindow)
		p.connect(l, window)
		wire.SendControl(p.conn, wire.KindWelcome, wire.Welcome{Job: agreed, Site: j.site, Window: window})
	}
	var errs []error
	for _, m := range j.members {
		errs = append(errs, m.route.open())
	}
	return errors.Join(errs...)
}
