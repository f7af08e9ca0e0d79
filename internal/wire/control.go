package wire

import (
	"encoding/json"
	"fmt"
	"time"
)

// A Site is one site of a job.
type Site struct {
	Name  string  `json:"name"`
	Key   string  `json:"key,omitempty"` // fingerprint
	Ranks int     `json:"ranks"`         // set once the site's processes have joined
	Speed float64 `json:"speed"`         // of one rank, relative to other sites

	Memory int64   `json:"memory,omitempty"` // bytes at the whole site; 0 if unknown
	Watts  float64 `json:"watts,omitempty"`  // drawn by the whole site at work; 0 if unknown

	Traits string `json:"traits,omitempty"` // as the process of its first rank gave them
}

// A Link gives the site file's figures for a pair of sites. Zero means unknown.
type Link struct {
	Between        [2]int        `json:"between"` // indices into the job's sites
	Latency        time.Duration `json:"latency_ns"`
	BytesPerSecond float64       `json:"bytes_per_s"`
}

// A Job is the shape of one job. Global ranks follow the order of its sites.
type Job struct {
	Name  string `json:"name"`
	Sites []Site `json:"sites"`
	Links []Link `json:"links,omitempty"`

	// Record says that this site's launcher wants the run's record. In a Welcome, it says that some site's does.
	Record bool `json:"record,omitempty"`
}

// Open asks a gateway to start its site's part of a job.
type Open struct {
	Job  Job           `json:"job"`
	Site string        `json:"site"`    // the site that the launcher takes this gateway for
	Wait time.Duration `json:"wait_ns"` // how long the job may take to form; 0 is for ever

	// Proofs stand for the job's token, if it has one. See [ProveToken].
	Proofs []Proof `json:"proofs,omitempty"`
	// OnlyRun says that the token was made for this run, so that no part can be a rerun's.
	OnlyRun bool `json:"only_run,omitempty"`
}

// Waiting names the other sites that a job still waits for.
type Waiting struct {
	Sites []string `json:"sites"`
	// Trouble says, for those of which the gateway knows it, what is in the way.
	Trouble []string `json:"trouble,omitempty"`
}

// Join says that a process hosts Count of its site's SiteRanks ranks, from the site's First on.
type Join struct {
	First     int `json:"first"`
	Count     int `json:"count"`
	SiteRanks int `json:"site_ranks"`

	// Traits are what the other sites' programs should know of this one. Gateways do not read them.
	Traits string `json:"traits,omitempty"`
	// Address is where the process listens for the others of its site, if it does.
	Address string `json:"address,omitempty"`
}

// Welcome tells a process that its job has formed.
type Welcome struct {
	Job    Job   `json:"job"`    // the same at every site
	Site   int   `json:"site"`   // index of the process's own site
	Window int64 `json:"window"` // bytes of room in each window
}

// Traffic is what one site has sent to another for one job.
type Traffic struct {
	To        string `json:"to"`
	Bytes     int64  `json:"bytes"`      // messages, before compression
	WireBytes int64  `json:"wire_bytes"` // the same after compression, with their framing
}

// Abort is the first cause of a job's failure.
type Abort struct { //nolint:errname // named after its frame, like the other payloads
	Site  string `json:"site"` // where it arose; set by that site's gateway
	Cause string `json:"cause"`

	// Withdrawn says that nothing is wrong with the job: its user interrupted it or
	// stopped waiting. Sites that arrive just afterwards are then not told of it.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

func (a *Abort) Error() string { return fmt.Sprintf("site %q: %s", a.Site, a.Cause) }

// Control is any payload of a control frame.
type Control interface {
	Open | Ticket | Waiting | Join | Welcome | []Traffic | Abort | Status | Usage
}

// Decode returns what the control frame f carries.
func Decode[T Control](f *Frame) (T, error) {
	var v T
	if err := json.Unmarshal(f.Payload, &v); err != nil {
		return v, fmt.Errorf("%w: %v: %w", ErrMalformed, f.Kind, err)
	}
	return v, nil
}

// SendControl queues on c a control frame that carries v. If v cannot be
// encoded, c fails with that error.
func SendControl[T Control](c *Conn, kind Kind, v T) {
	payload, err := json.Marshal(v)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.fail(fmt.Errorf("encoding %v frame: %w", kind, err))
		return
	}
	c.Send(&Frame{Kind: kind, Payload: payload})
}
