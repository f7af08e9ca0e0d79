package wire

import (
	"encoding/json"
	"errors"
	"time"
)

// SeatVariable names the environment variable in which a launcher hands a
// program its [Seat]. Unlike a command line, other users cannot read it.
const SeatVariable = "FARSPAN_SEAT"

// InterfaceVariable names the one with which a user picks the network interface,
// such as ib0, on which a Go program's processes talk within their site.
const InterfaceVariable = "FARSPAN_INTERFACE"

// A Seat is all that a program needs to take its place in a job.
type Seat struct {
	Ticket Ticket `json:"ticket"`
	Ranks  int    `json:"ranks"` // how many to start at this site

	Slowdowns []Slowdown `json:"slowdowns,omitempty"` // in order of time
}

// A Slowdown emulates a slower machine: a rank sleeps until its work has
// taken Factor times the CPU time that it used. It lasts until the next.
type Slowdown struct {
	From   time.Duration `json:"from_ns"` // since the job formed
	Factor float64       `json:"factor"`
}

// Encode returns s as a value for [SeatVariable].
func (s Seat) Encode() (string, error) {
	text, err := json.Marshal(s)
	return string(text), err
}

// ParseSeat reads the value of [SeatVariable].
func ParseSeat(value string) (Seat, error) {
	var s Seat
	if json.Unmarshal([]byte(value), &s) != nil || s.Ranks < 1 || s.Ranks > MaxRanks {
		// The value holds a secret, so the error does not quote it.
		return Seat{}, errors.New(SeatVariable + " holds a value that farspan run did not set")
	}
	return s, nil
}
