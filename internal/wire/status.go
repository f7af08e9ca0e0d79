package wire

import "time"

// Status is what a gateway reports of itself to one user. Its counts are since Started.
type Status struct {
	Site    string    `json:"site"`
	Started time.Time `json:"started"`
	At      time.Time `json:"at"` // by the gateway's clock

	Links []LinkStatus `json:"links"` // one for each other site
	Jobs  []JobStatus  `json:"jobs"`  // the user's own, or all for the owner; oldest first

	// These count every user's jobs.
	Waiting  int   `json:"jobs_waiting"`
	Running  int   `json:"jobs_running"`
	Finished int64 `json:"jobs_finished"`
	Failed   int64 `json:"jobs_failed"`
}

// A LinkState says how things stand with another site.
type LinkState string

// The states of a link.
const (
	LinkUnused     LinkState = "unused"     // no job has needed it, or it has been closed since
	LinkConnecting LinkState = "connecting" // it is yet to have a lane
	LinkUp         LinkState = "up"
	LinkDown       LinkState = "down" // it has lost its lanes, and may still get new ones
)

// LinkStatus is the state of the link to one site, and what has crossed it.
type LinkStatus struct {
	Site     string        `json:"site"`
	State    LinkState     `json:"state"`
	Trouble  string        `json:"trouble,omitempty"`
	Carrier  string        `json:"carrier"`
	Lanes    int           `json:"lanes"`
	RTT      time.Duration `json:"rtt_ns"`
	Capacity float64       `json:"capacity_bytes_per_s"` // outward, as last estimated; 0 before any bulk
	Volume
}

// Volume counts the bytes of messages.
type Volume struct {
	Sent     int64 `json:"sent_bytes"`      // before compression
	SentWire int64 `json:"sent_wire_bytes"` // the same after compression, with their framing
	Received int64 `json:"received_bytes"`  // after decompression
}

// Plus returns the sum of two volumes.
func (v Volume) Plus(w Volume) Volume {
	return Volume{Sent: v.Sent + w.Sent, SentWire: v.SentWire + w.SentWire, Received: v.Received + w.Received}
}

// JobStatus is the state of one site's part of a job.
type JobStatus struct {
	Name    string    `json:"name"`
	User    string    `json:"user"`
	Opened  time.Time `json:"opened"`
	Running bool      `json:"running"` // it has formed
	Sites   []string  `json:"sites"`
	Ranks   int       `json:"ranks"`   // that have joined at this site
	Awaited Waiting   `json:"awaited"` // this site too, until its own ranks have joined
	Volume
}
