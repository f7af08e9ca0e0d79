package loadbalance

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func mustExplain(t *testing.T, p Problem) Explanation {
	t.Helper()
	e, err := Explain(p)
	if err != nil {
		t.Fatalf("%+v: %v", p, err)
	}
	return e
}

func (p Problem) without(site int) Problem {
	p.Sites = slices.Delete(slices.Clone(p.Sites), site, site+1)
	return p
}

// simulateEverySplit returns the earliest simulated end over every split of the
// records, and every number of workers that fits beside each share.
func simulateEverySplit(p Problem) float64 {
	best := slices.Repeat([]float64{math.Inf(1)}, int(p.Records)+1) // for so many records, on the sites so far
	best[0] = 0
	for _, s := range p.Sites {
		before := slices.Clone(best)
		for share := int64(1); share <= p.Records; share++ {
			for used := s; used.Workers > 0; used.Workers-- {
				if s.Memory > 0 && int64(used.Workers)*p.WorkerBytes+share*p.HeldBytes > s.Memory {
					continue
				}
				alone := p
				alone.Sites = []Site{used}
				finish := simulate(alone, []int64{share})[0]
				for all := share; all <= p.Records; all++ {
					best[all] = min(best[all], max(finish, before[all-share]))
				}
			}
		}
	}
	return best[p.Records]
}

func TestMemoryAndAbsencesAgainstEverySplit(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	seen := make(map[Limit]int)
	refused := 0
	for range trials(250) {
		p := randomProblem(r, 4, 4, 14)
		p.WorkerBytes, p.HeldBytes = r.Int64N(3)*5, r.Int64N(3)
		for i := range p.Sites {
			p.Sites[i].Memory = r.Int64N(30)
		}
		best := simulateEverySplit(p)
		if math.IsInf(best, 1) {
			if _, err := Explain(p); !errors.Is(err, ErrNoRoom) {
				t.Fatalf("%+v: nothing fits, but the error is %v", p, err)
			}
			refused++
			continue
		}
		e := mustExplain(t, p)
		agrees := func(got, want float64) bool {
			return got == want || !math.IsInf(got+want, 0) && (near(got, want, 1e-9) || e.Model == Linear && near(got, want, 0.05))
		}
		if !agrees(e.Total, best) {
			t.Fatalf("%+v: ends at %v, but the best is %v", p, e.Total, best)
		}
		if e.Ideal > e.Total*roundingSlack || min(e.EqualBySite, e.EqualByWorker, slices.Min(e.Alone)) < e.Total {
			t.Fatalf("%+v: the times are out of order: %+v", p, e)
		}
		for i, s := range p.Sites {
			seen[e.Limits[i]]++
			if used := int64(e.Workers[i])*p.WorkerBytes + e.Shares[i]*p.HeldBytes; s.Memory > 0 && used > s.Memory {
				t.Fatalf("%+v: site %d needs %d bytes", p, i, used)
			}
			if want := simulateEverySplit(p.without(i)); !agrees(e.Without[i], want) {
				t.Fatalf("%+v: without site %d it ends at %v, not %v", p, i, want, e.Without[i])
			}
		}
	}
	if min(seen[Memory], seen[Unused]) < trials(40) || refused < trials(10) {
		t.Errorf("the problems try too little: %v, and %d refused", seen, refused)
	}
}

func TestTimesWithoutEachOfManySites(t *testing.T) {
	for _, records := range []int64{1e5, 1e12} {
		p := largeProblem(2*exactSites, records)
		e := mustExplain(t, p)
		for i := 0; i < len(p.Sites); i += 21 {
			want := plan(records, p.without(i).costs(), e.Model).Total
			if got := e.Without[i]; got < want || got > want*(1+withoutTolerance) {
				t.Errorf("%d records: without site %d it ends at %v, not %v", records, i, want, got)
			}
		}
	}
}

// The work is counted rather than timed. Solving afresh for each site would take 500 times one solution's.
func TestAbsencesCostFarLessThanASolutionEach(t *testing.T) {
	p := largeProblem(500, 1e8)
	costs, calls := p.costs(), 0
	finish := func(i int, share int64) float64 { calls++; return costs[i].finish(Rounds, share) }
	minimax(p.Records, len(costs), finish)
	once := calls
	withoutEach(p.Records, len(costs), finish)
	if ratio := (calls - once) / once; ratio > 50 {
		t.Errorf("it takes the work of %d solutions", ratio)
	}
}

func TestMostClientsHaveNoDeadTimeAndOneMoreDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	for range 100 {
		site := Site{Workers: 1, RecordTime: logUniform(r, 1, 20), BytesPerSecond: logUniform(r, 1, 2)}
		p := Problem{Records: 1, RecordBytes: 1, DiskBytesPerSecond: logUniform(r, 1, 10), Prefetch: r.IntN(2) == 0, Sites: []Site{site}}
		most := mustExplain(t, p).Clients[0]
		// A round lasts as long as it does for a lone worker, unless workers queue.
		round := func(workers int64) float64 {
			p.Sites[0].Workers = int(workers)
			return simulate(p, []int64{3 * workers})[0] - simulate(p, []int64{2 * workers})[0]
		}
		if lone := round(1); !near(round(most), lone, 1e-9) || near(round(most+1), lone, 1e-9) {
			t.Fatalf("%+v: rounds of 1, %d and one more take %v, %v and %v", p, most, lone, round(most), round(most+1))
		}
	}
}

func TestWhySitesAreLeftOut(t *testing.T) {
	e := mustExplain(t, Problem{Records: 10, RecordBytes: 1, WorkerBytes: 2, Sites: []Site{
		{Workers: 10, RecordTime: 5},
		{RecordTime: 1},
		{Workers: 1, RecordTime: 1, Memory: 1},
		{Workers: 1, RecordTime: 6, Latency: 0.1},
		{Workers: 1, RecordTime: 1, BytesPerSecond: 0.1},
		{Workers: 1, RecordTime: 4, Latency: 1},
		{Workers: 1, RecordTime: 6, Latency: 100},
	}})
	if want := []Reason{"", NoWorkers, NoMemory, SlowProcessors, SlowLink, SlowLink, SlowLink}; !slices.Equal(e.Reasons, want) {
		t.Errorf("the reasons are %q, want %q", e.Reasons, want)
	}
	twins := mustExplain(t, Problem{Records: 1, Sites: slices.Repeat([]Site{{Workers: 1, RecordTime: 1}}, 2)})
	if twins.Reasons[1] != NotNeeded {
		t.Errorf("the second of two like sites is left out for %q", twins.Reasons[1])
	}
}

func BenchmarkExplain(b *testing.B) {
	for _, p := range []Problem{largeProblem(3, 20000), largeProblem(1000, 1e12), largeProblem(10000, MaxRecords)} {
		b.Run(fmt.Sprintf("%d-sites", len(p.Sites)), func(b *testing.B) {
			for b.Loop() {
				if _, err := Explain(p); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
