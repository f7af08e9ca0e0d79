package gateway

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/farspan-hpc/farspan/internal/wire"
)

func (j *job) clients() []*wire.Conn {
	conns := []*wire.Conn{j.launcher}
	for _, p := range j.processes {
		conns = append(conns, p.conn)
	}
	return conns
}

func (j *job) traffic() []wire.Traffic {
	traffic := make([]wire.Traffic, len(j.members))
	for i, m := range j.members {
		volume := m.volume()
		traffic[i] = wire.Traffic{To: m.site.Name, Bytes: volume.Sent, WireBytes: volume.SentWire}
	}
	return traffic
}

// succeed ends the job once every rank of every site is done.
func (j *job) succeed() {
	j.log.Info("job finished")
	traffic := j.traffic()
	for _, conn := range j.clients() {
		wire.SendControl(conn, wire.KindEnd, traffic)
	}
	j.end()
	j.forget()
}

// fail aborts the job for a cause that arose at this site.
func (j *job) fail(err error) { j.abort(wire.Abort{Site: j.g.cfg.Site, Cause: err.Error()}) }

// abort ends the job everywhere, unless it has ended. Every site passes the
// cause on, since the site where it arose may not be able to reach them all.
func (j *job) abort(cause wire.Abort) {
	if j.ended() {
		return
	}
	cause.Cause = strings.Map(harmless, cause.Cause[:min(len(cause.Cause), maxCause)])
	j.cause = &cause
	j.log.Warn("job failed", "cause", cause.Error())
	j.tell(notice{Abort: &cause})
	for _, conn := range j.clients() {
		wire.SendControl(conn, wire.KindAbort, cause)
	}
	j.end()
	if !lingers(&cause, j.g.cfg.Site) {
		delete(j.g.jobs, j.key)
	}
	j.after(lingerTime, j.forget)
}

// harmless drops broken characters, and those with which another site could command a terminal.
func harmless(r rune) rune {
	if r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}

// lingers reports whether a site's failed part is kept for sites that arrive late.
// Only the part where the cause arose is: were the parts that it fails kept too,
// they would fail the next run, and that run's parts the one after.
func lingers(cause *wire.Abort, site string) bool { return !cause.Withdrawn && cause.Site == site }

// ended may be called without mu.
func (j *job) ended() bool {
	select {
	case <-j.over:
		return true
	default:
		return false
	}
}

func (j *job) end() {
	close(j.over)
	j.stopTimer()
	j.g.countJob(-1)
	j.g.past.add(j)
	for _, m := range j.members {
		m.came = m.part != nil
		j.unpair(m)
	}
	j.launcher, j.processes, j.hosts, j.layout, j.tally = nil, nil, nil, nil, nil // a job that lingers holds no buffers
}

func (j *job) forget() {
	delete(j.g.numbered, j.number)
	if j.g.jobs[j.key] == j {
		delete(j.g.jobs, j.key)
	}
	for _, m := range j.members {
		m.peer.closeIfUnwanted()
	}
}
