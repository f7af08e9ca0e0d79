// Package record is the run record: where a job's time, bytes and energy went.
//
// docs/records.md is the reference. Users keep records, so every later release
// must read what this one writes. Times are in seconds from when the job formed.
package record

import "time"

// Version is that of the format that Write writes.
const Version = 1

// A Record tells of one run of a job, at all its sites.
type Record struct {
	Version  int       `json:"farspan_record"`
	Job      string    `json:"job"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"` // until the last rank finished
	Emulated bool      `json:"emulated,omitzero"`
	Sites    []Site    `json:"sites"`
	Links    []Link    `json:"links"`
}

// A Site is one site's part in a run.
type Site struct {
	Name  string  `json:"name"`
	Speed float64 `json:"speed"` // of one rank, as the job was told
	MPI   bool    `json:"mpi,omitzero"`

	Times             // the mean over its ranks
	Finish   float64  `json:"finish_s"`      // of its last rank
	Work     Work     `json:"work,omitzero"` // of its ranks together
	Energy   Energy   `json:"energy,omitzero"`
	Timeline Timeline `json:"timeline"`

	// Ranks lists them all, unless the job has over 65,536. It is then an even sample, from the first on.
	Ranks     []Rank `json:"ranks"`
	RankCount int    `json:"rank_count"` // listed or not
}

// A Rank is one rank's part in a run.
type Rank struct {
	Rank int `json:"rank"` // in the whole job
	Times
	Finish float64 `json:"finish_s"`
	Work   Work    `json:"work,omitzero"`
}

// Times divides a span of time by what was done in it.
type Times struct {
	Compute  float64 `json:"compute_s"`   // whatever is not waiting
	SiteWait float64 `json:"site_wait_s"` // in calls that waited for the own site alone
	WideWait float64 `json:"wide_wait_s"` // in calls that waited for another site
}

// Total returns the whole span.
func (t Times) Total() float64 { return t.Compute + t.SiteWait + t.WideWait }

// Work is the balanced part of a run, as a Go program has marked it. It is zero without marks.
type Work struct {
	Unit      string  `json:"unit"` // such as "records"
	Planned   float64 `json:"planned"`
	Done      float64 `json:"done"`
	Start     float64 `json:"start_s"`
	End       float64 `json:"end_s"`
	Predicted float64 `json:"predicted_s,omitzero"` // for the marked stretches together
	Times             // within those stretches; for a site, the mean over the ranks that did any work
}

// Energy is what a site used over the run. It is zero if nothing is known.
type Energy struct {
	Joules    float64 `json:"joules"`
	Estimated bool    `json:"estimated"` // from the site file's watts, or as a share of a machine's counters
}

// A Timeline cuts a site's run into equal steps, of which there is a bounded number.
type Timeline struct {
	Step  float64 `json:"step_s"`
	Steps []Times `json:"steps"` // the mean over the site's ranks; what is left of a step is after they finished
}

// A Link is the traffic from one site to another.
type Link struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Bytes     int64  `json:"bytes"`      // of messages
	WireBytes int64  `json:"wire_bytes"` // the same after compression, with their framing

	// The path's figures, as the job was told. Zero means unknown.
	Latency        float64 `json:"latency_s,omitzero"` // one way
	BytesPerSecond float64 `json:"bytes_per_s,omitzero"`
}
