package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

const (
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
	id       string // see [notice]
	key      jobKey
	onlyRun  bool // see [wire.Open]
	user     User
	opened   time.Time
	log      *slog.Logger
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
	roster    string       // while it has met a part at every site
	awaited   wire.Waiting // as the launcher last heard
	layout    *layout      // set when it forms
	tally     *tally       // set then, if it is recorded
	done      bool         // this site's ranks are
	cause     *wire.Abort
}

// A member is another site of a job.
type member struct {
	site  sites.Site
	index int // among the job's sites
	proof wire.Proof
	peer  *peer

	// Set while the job has accepted a part of the site's.
	part  *part
	route *route

	listed   int  // ranks of its usage so far
	reported bool // no more of that will come

	came bool // before the job ended, or has been told since
}

func (j *job) member(p *peer) *member {
	if i := slices.IndexFunc(j.members, func(m *member) bool { return m.peer == p }); i >= 0 {
		return j.members[i]
	}
	return nil
}

// open starts this site's part of a job.
func (g *gateway) open(launcher *wire.Conn, user User, open wire.Open) (*job, error) {
	members, err := g.membersOf(open)
	if err != nil {
		return nil, err
	}
	if g.stopping {
		return nil, errShutdown
	}
	if err := g.allow(user, open); err != nil {
		return nil, err
	}
	site, key := slices.Index(siteNames(open.Job), g.cfg.Site), jobKey{name: open.Job.Name}
	if len(open.Proofs) > 0 {
		key.proof = open.Proofs[site].Show
	}
	if old := g.jobs[key]; old != nil && !old.ended() {
		return nil, fmt.Errorf("a job named %q is already running here", open.Job.Name)
	}
	for g.lastJob++; g.lastJob == controlChannel || g.numbered[g.lastJob] != nil; {
		g.lastJob++ // the numbers have wrapped around
	}
	j := &job{
		g: g, number: g.lastJob, id: wire.NewSecret(), key: key, onlyRun: open.OnlyRun, user: user, opened: time.Now(),
		log: g.log.With("user", user.Name, "job", key.name), secret: wire.NewSecret(), offer: open.Job, site: site, launcher: launcher, members: members,
		over: make(chan struct{}),
	}
	g.jobs[key], g.numbered[j.number] = j, j
	if a := g.accounts[user]; a != nil {
		a.conns[launcher] = j
	}
	g.countJob(+1)
	j.log.Info("job opened")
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
	missing := j.awaits()
	if !j.allJoined() {
		missing.Sites = append(missing.Sites, "this site's own ranks")
	}
	cause := fmt.Sprintf("gave up after waiting %v for %s", waited, strings.Join(missing.Sites, ", "))
	cause = strings.Join(append([]string{cause}, missing.Trouble...), "; ")
	j.abort(wire.Abort{Site: j.g.cfg.Site, Cause: cause, Withdrawn: true})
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
		if m.part.met() && m.part.ranks > 0 {
			continue
		}
		missing.Sites = append(missing.Sites, m.site.Name)
		switch {
		case m.peer.trouble != "":
			missing.Trouble = append(missing.Trouble, m.site.Name+": "+m.peer.trouble)
		case m.part == nil && j.namesake(m):
			missing.Trouble = append(missing.Trouble, m.site.Name+": a job of this name waits there, but not with the same token; if it is yours, give both parts one token")
		}
	}
	return missing
}

// awaits is missing or, once all have come here, the sites that still miss each other.
func (j *job) awaits() wire.Waiting {
	awaited := j.missing()
	if len(awaited.Sites) > 0 || j.layout != nil {
		return awaited
	}
	for _, m := range j.members {
		if !j.agrees(m.part) {
			awaited.Sites = append(awaited.Sites, m.site.Name)
			awaited.Trouble = append(awaited.Trouble, m.site.Name+": it has come, but has not met all the job's other sites")
		}
	}
	return awaited
}

// advance takes the job as far as what is now known allows.
func (j *job) advance() {
	switch {
	case j.ended():
	case j.layout == nil:
		if err := j.assemble(); err != nil {
			j.fail(err)
		}
	case j.done && !slices.ContainsFunc(j.members, func(m *member) bool { return !m.part.done }):
		if j.exchangeTallies() {
			j.succeed()
		}
	}
}

// assemble tells the launcher who is missing, and forms the job if nobody is.
func (j *job) assemble() error {
	j.closeRoster()
	agreed := true
	for _, m := range j.members {
		if m.part.met() {
			if err := agree(j.g.cfg.Site, j.offer, m.site.Name, m.part.offer); err != nil {
				return err
			}
		}
		agreed = agreed && j.agrees(m.part)
	}
	missing := j.missing()
	if len(missing.Sites) == 0 && !agreed {
		return nil // as a rule for half a round trip, which is not worth a report
	}
	if !slices.Equal(missing.Sites, j.awaited.Sites) || !slices.Equal(missing.Trouble, j.awaited.Trouble) {
		j.awaited = missing
		wire.SendControl(j.launcher, wire.KindWaiting, missing)
	}
	if len(missing.Sites) > 0 || !j.allJoined() {
		return nil
	}
	return j.form()
}

// form fixes the job's layout, welcomes its processes and opens its routes.
func (j *job) form() error {
	agreed := j.offer
	if j.site != 0 {
		agreed = j.members[0].part.offer
	}
	agreed.Sites = slices.Clone(agreed.Sites)
	agreed.Record = j.offer.Record || slices.ContainsFunc(j.members, func(m *member) bool { return m.part.offer.Record })
	speakFor := func(index int, offer wire.Job, ranks int, traits string) { // what a site knows best itself
		s := &agreed.Sites[index]
		s.Ranks, s.Traits, s.Watts = ranks, traits, cmp.Or(offer.Sites[index].Watts, s.Watts)
	}
	speakFor(j.site, j.offer, j.joined, j.traits())
	for _, m := range j.members {
		speakFor(m.index, m.part.offer, m.part.ranks, m.part.traits)
	}
	l := newLayout(agreed.Sites, j.site, j.hosts, j.processes)
	if l.size() > wire.MaxRanks {
		return fmt.Errorf("the job has %d ranks, over the limit of %d", l.size(), wire.MaxRanks)
	}
	j.layout = l
	j.stopTimer()
	j.log.Info("job formed", "ranks", l.size())
	if agreed.Record {
		j.tally = &tally{machines: map[string]float64{}}
	}
	if j.offer.Record {
		wire.SendControl(j.launcher, wire.KindWelcome, wire.Welcome{Job: agreed, Site: j.site})
	}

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
