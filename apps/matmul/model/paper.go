// Package model predicts the time of a matrix product whose B is broadcast in turns.
// Times are in seconds, and speeds in operations a second.
package model

import "slices"

// A Network is the setting of "Parallel Computing in Local Area Networks", chapter 4: machines
// on one shared medium, each of which has rows in proportion to its speed and broadcasts once.
type Network struct {
	Speeds    []float64 // M_i, of each machine at its best
	Reference float64   // M_ref, of the fastest at this size of problem
	Flops     float64   // W
	Latency   float64   // α, of a broadcast
	Transfer  float64   // βn², to broadcast all of B
}

// Speedups are the chapter's four models, each against the fastest machine alone.
type Speedups struct {
	CompRSF float64 `json:"comp_rsf"` // computing only, by relative speeds
	CompMf  float64 `json:"comp_mf"`  // computing only, against Reference
	SeqMsg  float64 `json:"seq_msg"`  // broadcasting and computing alternate
	OverMsg float64 `json:"over_msg"` // the next broadcast runs while the machines compute
}

// power returns pw.
func (n Network) power() (sum float64) {
	for _, speed := range n.Speeds {
		sum += speed
	}
	return sum
}

// SequentialTime returns Pα + βn² + W/pw.
func (n Network) SequentialTime() float64 {
	return float64(len(n.Speeds))*n.Latency + n.Transfer + n.Flops/n.power()
}

// OverlappedTime returns t_b + (P−1)·max(t_b, t_c) + t_c, for one turn's broadcast and computing.
func (n Network) OverlappedTime() float64 {
	turns := float64(len(n.Speeds))
	broadcast, compute := n.Latency+n.Transfer/turns, n.Flops/n.power()/turns
	return broadcast + (turns-1)*max(broadcast, compute) + compute
}

// Speedups returns the four. Comp(Mf) divides by Reference, as the chapter's example does and its equation 4.8 does not.
func (n Network) Speedups() Speedups {
	alone := n.Flops / n.Reference
	return Speedups{
		CompRSF: n.power() / slices.Max(n.Speeds),
		CompMf:  n.power() / n.Reference,
		SeqMsg:  alone / n.SequentialTime(),
		OverMsg: alone / n.OverlappedTime(),
	}
}
