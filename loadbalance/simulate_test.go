package loadbalance

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/farspan-hpc/farspan/internal/testbed"
)

// A simulation follows every record from request to result. It shares no
// arithmetic with the models.
type simulation struct {
	problem Problem
	now     float64
	events  []event // in order of time
	finish  []float64
}

type event struct {
	at float64
	do func()
}

func (s *simulation) after(delay float64, do func()) {
	e := event{s.now + delay, do}
	i, _ := slices.BinarySearchFunc(s.events, e, func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), -1) })
	s.events = slices.Insert(s.events, i, e)
}

// A queue serves one customer at a time, in order of arrival.
type queue struct{ waiting []func(release func()) }

func (q *queue) join(serve func(release func())) {
	if q.waiting = append(q.waiting, serve); len(q.waiting) == 1 {
		serve(q.release)
	}
}

func (q *queue) release() {
	if q.waiting = q.waiting[1:]; len(q.waiting) > 0 {
		q.waiting[0](q.release)
	}
}

// transfer passes one record through q at a rate.
func (s *simulation) transfer(q *queue, bytesPerSecond float64, then func()) {
	q.join(func(release func()) {
		s.after(s.problem.RecordBytes/cmp.Or(bytesPerSecond, math.Inf(1)), func() { release(); then() })
	})
}

// simulate returns when each site ends. Each has one server at the source, and
// the servers take turns at the disk.
func simulate(p Problem, shares []int64) []float64 {
	s := &simulation{problem: p, finish: make([]float64, len(shares))}
	var disk queue
	for i, site := range p.Sites {
		var server, link queue
		serve := func(deliver func()) {
			server.join(func(release func()) {
				s.transfer(&disk, p.DiskBytesPerSecond, func() {
					if p.Prefetch {
						release()
					}
					s.transfer(&link, site.BytesPerSecond, func() {
						if !p.Prefetch {
							release()
						}
						deliver()
					})
				})
			})
		}
		fetch := func(have func()) {
			s.after(site.Latency, func() { serve(func() { s.after(site.Latency, have) }) })
		}
		for w := range int64(site.Workers) {
			s.startWorker(i, (shares[i]+int64(site.Workers)-1-w)/int64(site.Workers), fetch)
		}
	}
	for len(s.events) > 0 {
		e := s.events[0]
		s.events, s.now = s.events[1:], e.at
		e.do()
	}
	return s.finish
}

func (s *simulation) startWorker(site int, records int64, fetch func(have func())) {
	var processor queue
	var next func()
	next = func() {
		if records == 0 {
			return
		}
		records--
		fetch(func() {
			processor.join(func(release func()) {
				if s.problem.Prefetch {
					next()
				}
				s.after(s.problem.Sites[site].RecordTime, func() {
					s.finish[site] = s.now
					release()
					if !s.problem.Prefetch {
						next()
					}
				})
			})
		})
	}
	for range max(s.problem.Ahead, 1) {
		next()
	}
}

// randomProblem spreads every figure over orders of magnitude, so that each
// limit turns up. The disk is left unlimited.
func randomProblem(r *rand.Rand, maxSites, maxWorkers int, maxRecords int64) Problem {
	p := Problem{Records: 1 + r.Int64N(maxRecords), RecordBytes: 1, Prefetch: r.IntN(2) == 0}
	for i := range 1 + r.IntN(maxSites) {
		s := Site{Workers: 1 + r.IntN(maxWorkers), RecordTime: logUniform(r, 1, 30)}
		if i > 0 || r.IntN(4) == 0 {
			s.BytesPerSecond = logUniform(r, 0.1, 30)
			s.Latency = float64(r.IntN(2)) * logUniform(r, 0.01, 10)
		}
		p.Sites = append(p.Sites, s)
	}
	return p
}

func logUniform(r *rand.Rand, lo, hi float64) float64 { return lo * math.Pow(hi/lo, r.Float64()) }

func mustBalance(t *testing.T, p Problem) Plan {
	t.Helper()
	plan, err := Balance(p)
	if err != nil {
		t.Fatalf("%+v: %v", p, err)
	}
	var sum int64
	for _, share := range plan.Shares {
		sum += share
	}
	if sum != p.Records || slices.Min(plan.Shares) < 0 {
		t.Fatalf("%+v: shares %v", p, plan.Shares)
	}
	return plan
}

// trials spares the race detector most of the cases, in which it has nothing to find.
func trials(n int) int {
	if testbed.RaceDetectorIsOn() {
		return n / 5
	}
	return n
}

func near(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance*max(a, b) }

func TestRoundsAreExactWhenSitesDoNotQueueForTheDisk(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range trials(400) {
		p := randomProblem(r, 4, 12, 300)
		if len(p.Sites) == 1 {
			p.DiskBytesPerSecond = logUniform(r, 0.1, 30)
		}
		got := plan(p.Records, p.costs(), Rounds)
		for i, want := range simulate(p, got.Shares) {
			if !near(got.Finish[i], want, 1e-9) {
				t.Fatalf("%+v: site %d with %d records ends at %v, predicted %v", p, i, got.Shares[i], want, got.Finish[i])
			}
		}
	}
}

func TestAskingFurtherAheadHidesALongerRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range trials(50) {
		p := randomProblem(r, 3, 3, 1)
		p.Records, p.Prefetch, p.Ahead = 1000, true, 2+r.IntN(4)
		got := mustBalance(t, p)
		if want := slices.Max(simulate(p, got.Shares)); !near(got.Total, want, 0.05) {
			t.Fatalf("%+v: ends at %v, predicted %v", p, want, got.Total)
		}
	}
}

func TestPredictionHoldsWhicheverModelIsChosen(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	chosen := make(map[Model]int)
	for range trials(400) {
		p := randomProblem(r, 4, 12, 600)
		got := mustBalance(t, p)
		chosen[got.Model]++
		if want := slices.Max(simulate(p, got.Shares)); !near(got.Total, want, 0.05) {
			t.Fatalf("%+v: ends at %v, predicted %v by the %s model", p, want, got.Total, got.Model)
		}
	}
	if min(chosen[Linear], chosen[Rounds]) < trials(40) {
		t.Errorf("the problems try too few of one model: %v", chosen)
	}
}

// The models know the disk's total but not the queue for it, which matters
// most when the sites ask for about as much as it reads.
func TestPredictionWithASharedDisk(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var ratios []float64
	for range 400 {
		p := randomProblem(r, 4, 12, 600)
		demand := float64(p.Records) / mustBalance(t, p).Total
		p.DiskBytesPerSecond = demand * logUniform(r, 0.25, 4)
		got := mustBalance(t, p)
		if reading := float64(p.Records) / p.DiskBytesPerSecond; got.Total < reading {
			t.Fatalf("%+v: ends at %v, before the disk has read it at %v", p, got.Total, reading)
		}
		ratios = append(ratios, slices.Max(simulate(p, got.Shares))/got.Total)
	}
	slices.Sort(ratios)
	least, median, tail, most := ratios[0], ratios[len(ratios)/2], ratios[len(ratios)*95/100], slices.Max(ratios)
	t.Logf("simulated over predicted: least %.3f, median %.3f, 95th percentile %.3f, most %.3f", least, median, tail, most)
	if least < 0.8 || !near(median, 1, 0.02) || tail > 1.1 || most > 1.25 {
		t.Error("the prediction strays further than the manual says")
	}
}
