package loadbalance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestCases runs testdata/cases.txtar, whose head explains its form.
func TestCases(t *testing.T) {
	text, err := os.ReadFile("testdata/cases.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range txtar.Parse(text).Files {
		t.Run(c.Name, func(t *testing.T) {
			input, want, _ := strings.Cut(string(c.Data), "----\n")
			plan := mustBalance(t, parseProblem(t, input))
			var got strings.Builder
			for i, share := range plan.Shares {
				fmt.Fprintf(&got, "%d %.2f %s\n", share, plan.Finish[i], plan.Limits[i])
			}
			fmt.Fprintf(&got, "%s %.2f", plan.Model, plan.Total)
			if got.String() != strings.TrimSpace(want) {
				t.Errorf("got\n%s\nwant\n%s", &got, want)
			}
		})
	}
}

func parseProblem(t *testing.T, text string) (p Problem) {
	t.Helper()
	for line := range strings.Lines(text) {
		var err error
		switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); word {
		case "#":
		case "prefetch":
			p.Prefetch = true
		case "needs":
			_, err = fmt.Sscan(rest, &p.WorkerBytes, &p.HeldBytes)
		case "memory":
			_, err = fmt.Sscan(rest, &p.Sites[len(p.Sites)-1].Memory)
		case "job":
			_, err = fmt.Sscan(rest, &p.Records, &p.RecordBytes, &p.DiskBytesPerSecond)
		default:
			var s Site
			_, err = fmt.Sscanf(line, "site %d %g %g %g", &s.Workers, &s.RecordTime, &s.BytesPerSecond, &s.Latency)
			p.Sites = append(p.Sites, s)
		}
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
	}
	return p
}

// The paper's system, solved as printed, gives these 600 records as 555, 104
// and -59. Without the third site it gives 519.66 and 80.34.
func TestLinearSystemHasNoNegativeShare(t *testing.T) {
	costs := Problem{RecordBytes: 1e6, DiskBytesPerSecond: 10e6, Sites: []Site{
		{Workers: 570, RecordTime: 900},
		{Workers: 510, RecordTime: 1200, BytesPerSecond: 800e3},
		{Workers: 510, RecordTime: 1200, BytesPerSecond: 500e3},
	}}.costs()
	shares := minimax(600, len(costs), func(i int, share int64) float64 { return costs[i].linear(share) })
	if finish := costs[0].linear(shares[0]); !slices.Equal(shares, []int64{520, 80, 0}) || !near(finish, 878.052632, 1e-9) {
		t.Errorf("shares %v, ending at %v", shares, finish)
	}
}

// bruteForce returns the earliest end over every split of the records.
func bruteForce(records int64, costs []cost, m Model) float64 {
	if records == 0 {
		return 0
	}
	if len(costs) == 0 {
		return math.Inf(1)
	}
	best := bruteForce(records, costs[1:], m)
	for share := int64(1); share <= records; share++ {
		best = min(best, max(costs[0].finish(m, share), bruteForce(records-share, costs[1:], m)))
	}
	return best
}

func TestNoSplitEndsSooner(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range trials(500) {
		p := randomProblem(r, 4, 5, 24)
		p.DiskBytesPerSecond = float64(r.IntN(2)) * logUniform(r, 0.1, 10)
		for _, m := range []Model{Linear, Rounds} {
			if got, want := plan(p.Records, p.costs(), m), bruteForce(p.Records, p.costs(), m); got.Total != want {
				t.Fatalf("%+v: %s shares %v end at %v, but %v is possible", p, m, got.Shares, got.Total, want)
			}
		}
	}
}

func TestNoSiteOutrunsItsLinkOrItsWorkers(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		p := randomProblem(r, 6, 1000, 1e6)
		plan := mustBalance(t, p)
		for i, s := range p.Sites {
			share, finish := float64(plan.Shares[i]), plan.Finish[i]*(1+1e-12) // for rounding
			if s.BytesPerSecond > 0 && finish < share*p.RecordBytes/s.BytesPerSecond ||
				share > 0 && finish < s.RecordTime*max(1, share/float64(s.Workers)) {
				t.Fatalf("%+v: site %d cannot do %v records by %v", p, i, share, plan.Finish[i])
			}
		}
	}
}

func largeProblem(sites int, records int64) Problem {
	r := rand.New(rand.NewPCG(6, 6))
	p := Problem{Records: records, RecordBytes: 1e6, DiskBytesPerSecond: 1e11}
	for range sites {
		p.Sites = append(p.Sites, Site{
			Workers: 1 + r.IntN(5000), RecordTime: logUniform(r, 1, 100),
			BytesPerSecond: logUniform(r, 1e6, 1e9), Latency: 0.1 * r.Float64(),
		})
	}
	return p
}

func TestLargeJobsEndTogether(t *testing.T) {
	for _, records := range []int64{1e12, MaxRecords} {
		plan := mustBalance(t, largeProblem(trials(1000), records))
		if first := slices.Min(plan.Finish); !near(first, plan.Total, 1e-5) {
			t.Errorf("%d records: sites end from %v to %v", records, first, plan.Total)
		}
	}
}

func TestBadProblems(t *testing.T) {
	one := []Site{{Workers: 1, RecordTime: 1}}
	for want, p := range map[string]Problem{
		"no site has a worker":      {Records: 1, Sites: []Site{{}}},
		"from 0 to 1e+15, not -1":   {Records: -1, Sites: one},
		"not 1000000000000001":      {Records: MaxRecords + 1, Sites: one},
		"record size":               {RecordBytes: math.NaN(), Sites: one},
		"disk rate":                 {DiskBytesPerSecond: -1, Sites: one},
		"site 0: the number of":     {Sites: []Site{{Workers: -1}}},
		"site 1: the record time":   {Sites: []Site{one[0], {RecordTime: math.Inf(1)}}},
		"site 0: the link rate":     {Sites: []Site{{BytesPerSecond: -1}}},
		"site 0: the latency":       {Sites: []Site{{Latency: math.NaN()}}},
		"site 0: the memory":        {Sites: []Site{{Memory: -1}}},
		"memory for a worker":       {WorkerBytes: -1, Sites: one},
		"memory for a record":       {HeldBytes: -1, Sites: one},
		"too large to compute":      {Records: 1e9, Sites: []Site{{Workers: 1, RecordTime: 1e300}}},
		"time is too large to comp": {Records: 1, RecordBytes: 1e300, DiskBytesPerSecond: 1e-300, Sites: one},
	} {
		if _, err := Balance(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: error %v, want one with %q", p, err, want)
		}
	}
}

func BenchmarkBalance(b *testing.B) {
	for _, p := range []Problem{largeProblem(3, 20000), largeProblem(1000, 1e12), largeProblem(10000, MaxRecords)} {
		b.Run(fmt.Sprintf("%d-sites", len(p.Sites)), func(b *testing.B) {
			for b.Loop() {
				if _, err := Balance(p); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
