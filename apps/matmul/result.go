package matmul

import (
	"io"
	"slices"

	"github.com/farspan-hpc/farspan/apps/matmul/model"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// Overlap can be judged only where it should save more than the clock's noise.
const (
	minSavedPart    = 0.1 // of the sequential form's time
	minSavedSeconds = 0.1
)

// A Result describes a product that has passed its check: A is M × K, and B is K × N.
type Result struct {
	M      int    `json:"m"`
	K      int    `json:"k"`
	N      int    `json:"n"`
	Type   string `json:"dtype"`
	Kernel string `json:"kernel"` // rank 0's

	// Seconds and Gflops are those of the last run. They leave out what TotalSeconds includes:
	// reading or generating the matrices, measuring, moving A and C, and checking.
	Seconds      float64 `json:"seconds"`
	Gflops       float64 `json:"gflops"`
	TotalSeconds float64 `json:"total_seconds"`

	// MaxError is the largest that the check found, relative to the sum of the terms' magnitudes.
	MaxError      float64 `json:"max_error"`
	Tolerance     float64 `json:"tolerance"`
	UncheckedRows int     `json:"unchecked_rows"` // because they overflow

	Turns int `json:"turns"`
	// Trials says that the models' inputs were measured with care. Otherwise they are quick estimates.
	Trials bool `json:"trials"`
	// Models are the paper's. They are nil if there was nothing to compute.
	Models *model.Speedups `json:"models"`
	Runs   []Run           `json:"runs"`
	Sites  []Site          `json:"sites"`

	// WriteProduct writes C as a .npy file. It is nil for generated matrices.
	WriteProduct func(io.Writer) error `json:"-"`
}

// A Run is the product in one form. Speed-ups are against the fastest site alone.
type Run struct {
	Form         string  `json:"form"`
	Seconds      float64 `json:"seconds"`
	Speedup      float64 `json:"speedup"`
	PaperSeconds float64 `json:"paper_model_seconds"`
	ModelSeconds float64 `json:"wide_area_model_seconds"`
	ModelSpeedup float64 `json:"wide_area_model_speedup"`
}

// A Site is one site's share, the figures that the models use, and its part in each run.
type Site struct {
	Name   string  `json:"name"`
	Ranks  int     `json:"ranks"`
	Rows   int     `json:"rows"`
	Gflops float64 `json:"gflops"`
	// These describe a broadcast from the site, and are 0 if it sends none. So is the rate if blocks are too small to show one.
	Latency       float64   `json:"broadcast_latency_seconds"`
	MbitPerSecond float64   `json:"broadcast_mbit_per_second"`
	Runs          []SiteRun `json:"runs"`

	// Overlap is the time that the site saved by overlapping, as a part of what the model expects.
	// It is nil unless both forms ran, and there was enough to save.
	Overlap *float64 `json:"overlap"`
}

// A SiteRun divides a site's time in one run.
type SiteRun struct {
	Computing float64 `json:"computing_seconds"`
	Waiting   float64 `json:"waiting_seconds"`
}

// Overlaps reports whether the site saved at least half of what it should have.
func (s Site) Overlaps() bool { return s.Overlap != nil && *s.Overlap >= 0.5 }

func newResult(p plan, sites []globalcomm.Site, measured measurements, runs []run) *Result {
	r := &Result{M: p.M, K: p.K, N: p.N, Tolerance: p.tolerance(), Turns: len(p.turns), Trials: p.Trials}
	for i, s := range sites {
		r.Sites = append(r.Sites, Site{Name: s.Name, Ranks: len(s.Ranks), Rows: p.siteRows[i]})
	}
	for i, m := range measured {
		s := &r.Sites[p.holders[i]]
		s.Gflops, s.Latency = rate(p.flops(s.Rows), m.Computing)/1e9, m.Latency
		s.MbitPerSecond = rate(8*float64(p.K)*p.rowBytes(), m.Transfer) / 1e6
	}
	for _, done := range runs {
		r.MaxError, r.UncheckedRows = max(r.MaxError, done.MaxError), done.Unchecked
		r.Seconds = slices.Max(done.seconds)
		r.Runs = append(r.Runs, Run{Form: done.form.String(), Seconds: r.Seconds, ModelSeconds: slices.Max(p.predict(measured, done.form))})
		for i := range r.Sites {
			r.Sites[i].Runs = append(r.Sites[i].Runs, SiteRun{done.computing[i], done.seconds[i] - done.computing[i]})
		}
	}
	if r.Gflops = p.flops(p.M) / r.Seconds / 1e9; r.Gflops > 0 {
		r.addSpeedups(p.network(measured, runs[0]), runs)
	}
	if p.Form == Both {
		r.addOverlap(p.predict(measured, Sequential), p.predict(measured, Overlapped), runs[0].seconds, runs[1].seconds)
	}
	return r
}

// network puts the job in the paper's terms. Sites are its machines, and its one
// medium has the mean figures of the turns' broadcasts.
func (p plan) network(measured measurements, done run) model.Network {
	n := model.Network{Flops: p.flops(p.M)}
	for i, site := range p.holders {
		if flops := p.flops(p.siteRows[site]); flops > 0 {
			n.Speeds = append(n.Speeds, flops/measured[i].Computing)
			n.Reference = max(n.Reference, flops/max(done.computing[site], clockTick.Seconds()))
		}
	}
	for _, t := range p.turns {
		n.Latency += measured[t.owner].Latency / float64(len(p.turns))
		n.Transfer += measured[t.owner].Transfer * float64(t.rows) / float64(p.K)
	}
	return n
}

func (r *Result) addSpeedups(n model.Network, runs []run) {
	r.Models = new(n.Speedups())
	alone := n.Flops / n.Reference
	for i := range r.Runs {
		run := &r.Runs[i]
		run.Speedup, run.ModelSpeedup, run.PaperSeconds = alone/run.Seconds, alone/run.ModelSeconds, n.OverlappedTime()
		if runs[i].form == Sequential {
			run.PaperSeconds = n.SequentialTime()
		}
	}
}

// addOverlap takes each site's finish in each form, as predicted and as measured.
func (r *Result) addOverlap(modelSequential, modelOverlapped, sequential, overlapped []float64) {
	for i := range r.Sites {
		if expected := modelSequential[i] - modelOverlapped[i]; expected > max(minSavedPart*modelSequential[i], minSavedSeconds) {
			r.Sites[i].Overlap = new((sequential[i] - overlapped[i]) / expected)
		}
	}
}

// rate is 0 for what was not measured.
func rate(amount, seconds float64) float64 {
	if seconds == 0 {
		return 0
	}
	return amount / seconds
}
