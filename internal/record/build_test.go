package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// oneRank is the usage of a site whose only rank computed for some seconds, and finished after ten.
func oneRank(site int, computed float64, energy *wire.Energy) wire.Usage {
	effort := wire.Effort{Spent: wire.Spent{computed}, Finish: 10}
	return wire.Usage{Site: site, Ranks: 1, Effort: effort, Listed: []wire.Listing{{Rank: site, Effort: effort}}, Energy: energy}
}

func pair(watts float64) *Builder {
	return NewBuilder(wire.Job{Sites: []wire.Site{{Name: "a", Ranks: 1, Speed: 1, Watts: watts}, {Name: "b", Ranks: 1, Speed: 1}}})
}

func TestEnergyIsMeasuredOrElseMarked(t *testing.T) {
	x, y := &wire.Energy{Joules: 400, Machine: "x"}, &wire.Energy{Joules: 300, Machine: "y"}
	cluster := &wire.Energy{Joules: 900}
	for name, c := range map[string]struct {
		watts    float64 // of the first site
		counters [2]*wire.Energy
		emulated bool
		want     [2]Energy
	}{
		"counters come before watts": {50, [2]*wire.Energy{x, y}, false, [2]Energy{{400, false}, {300, false}}},
		"sites of several machines":  {0, [2]*wire.Energy{cluster, cluster}, false, [2]Energy{{900, false}, {900, false}}},
		"no counters":                {50, [2]*wire.Energy{}, false, [2]Energy{{500, true}, {}}},
		"one machine counts once":    {0, [2]*wire.Energy{x, x}, true, [2]Energy{{100, true}, {300, true}}},
		"watts come before a share":  {50, [2]*wire.Energy{x, x}, true, [2]Energy{{500, true}, {300, true}}},
	} {
		b := pair(c.watts)
		b.Add(oneRank(0, 2, c.counters[0]))
		b.Add(oneRank(1, 6, c.counters[1]))
		r, err := b.Record(c.emulated)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]Energy{r.Sites[0].Energy, r.Sites[1].Energy}; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoRecordIsMadeOfBadUsages(t *testing.T) {
	for want, spoil := range map[string]func(*wire.Usage){
		`site "b" did not arrive`:     func(u *wire.Usage) { *u = wire.Usage{Site: 1} },
		"that the job does not have":  func(u *wire.Usage) { u.Site = 2 },
		"more ranks than the site":    func(u *wire.Usage) { u.Ranks = 2 },
		"an absurd number":            func(u *wire.Usage) { u.Listed[0].Finish = -1 },
		"too long a timeline":         func(u *wire.Usage) { u.Timeline.Doublings = 1 << 40 },
		"does not join two of the re": func(u *wire.Usage) { u.Traffic = []wire.Traffic{{To: "c"}} },
	} {
		b, usage := pair(0), oneRank(1, 1, nil)
		spoil(&usage)
		b.Add(oneRank(0, 1, nil))
		b.Add(usage)
		if _, err := b.Record(false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// BenchmarkLargestRecord passes the largest job's usages through frames into a record, and reads that back.
func BenchmarkLargestRecord(b *testing.B) {
	const ranks = wire.MaxRanks / maxSites
	spent := wire.Spent{1e4 * math.Pi, 1e3 * math.E, 1e3 * math.Phi}
	effort := wire.Effort{Spent: spent, Finish: 1e5 / 3, Work: wire.Work{Ranks: 1, Workers: 1, Planned: 1e9 / 3, Done: 1e9 / 7, Start: 1e3 / 3, End: 1e5 / 7, Predicted: 1e5 / 9, Spent: spent}}
	var job wire.Job
	var traffic []wire.Traffic
	for i := range maxSites {
		job.Sites = append(job.Sites, wire.Site{Name: fmt.Sprint("computing-centre-", i), Ranks: ranks, Speed: 1})
		traffic = append(traffic, wire.Traffic{To: job.Sites[i].Name, Bytes: 1 << 40, WireBytes: 1 << 39})
	}
	for b.Loop() {
		builder := NewBuilder(job)
		for site := range job.Sites {
			u := wire.Usage{Site: site, Ranks: ranks, Unit: "records", Effort: effort, Traffic: slices.Delete(slices.Clone(traffic), site, site+1)}
			u.Timeline.Steps = slices.Repeat([]wire.Spent{spent}, wire.MaxSteps)
			for rank := 0; rank < ranks; rank += wire.ListingStride(wire.MaxRanks) {
				u.Listed = append(u.Listed, wire.Listing{Rank: site*ranks + rank, Effort: effort})
			}
			frame, _ := json.Marshal(u)
			b.ReportMetric(float64(len(frame))/1e3, "kB/site")
			builder.Add(u)
		}
		r, err := builder.Record(false)
		if err != nil {
			b.Fatal(err)
		}
		text := written(b, r)
		if _, err := Read(bytes.NewReader(text)); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(text))/1e6, "MB/record")
		b.ReportMetric(float64(bytes.Count(text, []byte(","))), "values")
	}
}
