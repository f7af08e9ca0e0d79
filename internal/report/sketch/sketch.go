// Package sketch makes run records for tests, from a line of letters for each rank.
package sketch

import (
	"strings"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
)

// What a rank does in the second that a letter stands for.
var seconds = map[rune]record.Times{
	'#': {Compute: 1},
	's': {SiteWait: 1},
	'.': {WideWait: 1},
	'+': {Compute: 0.5, WideWait: 0.5}, // by turns too quick for a timeline, as are the next two
	'-': {Compute: 0.1, WideWait: 0.9},
	'=': {Compute: 0.5, SiteWait: 0.5},
}

// Site makes a site of speed 1. Its ranks' lines are separated by spaces.
func Site(name, lines string) record.Site {
	ranks := strings.Split(lines, " ")
	s := record.Site{Name: name, Speed: 1, RankCount: len(ranks), Timeline: record.Timeline{Step: 1}}
	for _, line := range ranks {
		rank := record.Rank{Finish: float64(len(line))}
		for i, letter := range line {
			if i == len(s.Timeline.Steps) {
				s.Timeline.Steps = append(s.Timeline.Steps, record.Times{})
			}
			s.Timeline.Steps[i] = verdict.AddTimes(s.Timeline.Steps[i], seconds[letter], 1/float64(len(ranks)))
			rank.Times = verdict.AddTimes(rank.Times, seconds[letter], 1)
		}
		s.Times, s.Finish = verdict.AddTimes(s.Times, rank.Times, 1/float64(len(ranks))), max(s.Finish, rank.Finish)
		s.Ranks = append(s.Ranks, rank)
	}
	return s
}

// Marked has a site do an amount of work as planned, from one second to another.
func Marked(s record.Site, amount float64, start, end int) record.Site {
	s.Work = record.Work{Unit: "rows", Planned: amount, Done: amount, Start: float64(start), End: float64(end)}
	for _, step := range s.Timeline.Steps[start:end] {
		s.Work.Times = verdict.AddTimes(s.Work.Times, step, 1)
	}
	return s
}

// Link makes a link of 20 ms and 1 MB/s that sends for the given time.
func Link(from, to string, sending float64) record.Link {
	wire := int64(sending * 1e6)
	return record.Link{From: from, To: to, Bytes: 2 * wire, WireBytes: wire, Latency: 0.02, BytesPerSecond: 1e6}
}

// Run makes a record, and numbers its ranks.
func Run(sites []record.Site, links ...record.Link) *record.Record {
	r := &record.Record{Version: record.Version, Job: "sketch", Sites: sites, Links: links}
	next := 0
	for _, s := range sites {
		r.Seconds = max(r.Seconds, s.Finish)
		for i := range s.Ranks {
			s.Ranks[i].Rank = next + i
		}
		next += s.RankCount
	}
	return r
}
