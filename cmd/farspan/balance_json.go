package main

import (
	"math"

	"github.com/farspan-hpc/farspan/loadbalance"
)

// balanceResult's slices follow the order of the sites. Null stands for a time
// that is impossible, a ratio to one, or a count without limit.
type balanceResult struct {
	Source      string               `json:"source"`
	Records     int64                `json:"records"`
	Model       loadbalance.Model    `json:"model"`
	Sites       []string             `json:"sites"`
	Shares      []int64              `json:"shares"`
	SiteFinish  []float64            `json:"site_finish_s"`
	Limits      []loadbalance.Limit  `json:"limits"`
	LeftOut     []loadbalance.Reason `json:"left_out"`
	Workers     []int                `json:"workers"`
	Memory      []float64            `json:"memory_needed_bytes"`
	MaxClients  []*int64             `json:"max_clients"`
	Without     []*float64           `json:"without_s"`
	EqualRanks  *float64             `json:"equal_ranks_s"`
	EqualSites  *float64             `json:"equal_sites_s"`
	BestAlone   *float64             `json:"best_alone_s"`
	Ideal       float64              `json:"ideal_s"`
	Speedup     *float64             `json:"speedup"`
	BestSpeedup *float64             `json:"best_speedup"`
	Finish      float64              `json:"finish_s"`
}

func (r balanceReport) result() balanceResult {
	possible := func(x float64) *float64 {
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return nil
		}
		return new(roundPrediction(x))
	}
	alone := r.Alone[r.bestAlone()]
	result := balanceResult{
		Source: r.source, Records: r.problem.Records, Model: r.Model, Sites: r.names,
		Shares: r.Shares, Limits: r.Limits, LeftOut: r.Reasons, Workers: r.Workers,
		EqualRanks: possible(r.EqualByWorker), EqualSites: possible(r.EqualBySite), BestAlone: possible(alone),
		Speedup: possible(alone / r.Total), BestSpeedup: possible(alone / r.Ideal),
		Ideal: roundPrediction(r.Ideal), Finish: roundPrediction(r.Total),
	}
	for i := range r.names {
		clients := &r.Clients[i]
		if *clients == loadbalance.NoLimit {
			clients = nil
		}
		result.SiteFinish = append(result.SiteFinish, roundPrediction(r.Finish[i]))
		result.Memory = append(result.Memory, r.memoryNeeded(i))
		result.MaxClients = append(result.MaxClients, clients)
		result.Without = append(result.Without, possible(r.Without[i]))
	}
	return result
}
