package model

import "slices"

// A Site is one machine of a WideArea.
type Site struct {
	Computing float64 // for all of its rows
	Latency   float64 // of a broadcast from here
	Transfer  float64 // to broadcast all of B from here
}

// A Turn is the broadcast of one block of B, and every site's computing with it.
type Turn struct {
	Owner int     // index in Sites
	Part  float64 // of B
}

// A WideArea generalises Network to shares that do not match the speeds, links that differ, and any turns.
// Where none of that holds it gives Network's times, but for the sequential form's acknowledgements.
type WideArea struct {
	Sites []Site
	Turns []Turn
}

// Overlapped returns when each site ends. A site computes with a block once it has it, and has done with the
// one before. An owner sends its block when it begins to compute with the one before, and its own last has left.
func (w WideArea) Overlapped() []float64 {
	began, finished, sent := make([]float64, len(w.Sites)), make([]float64, len(w.Sites)), make([]float64, len(w.Sites))
	for _, turn := range w.Turns {
		owner := w.Sites[turn.Owner]
		sent[turn.Owner] = max(began[turn.Owner], sent[turn.Owner]) + turn.Part*owner.Transfer
		for i, site := range w.Sites {
			if began[i] = finished[i]; i != turn.Owner {
				began[i] = max(began[i], sent[turn.Owner]+owner.Latency)
			}
			finished[i] = began[i] + turn.Part*site.Computing
		}
	}
	return finished
}

// Sequential returns when each site ends. An owner sends its block when it has done with the
// one before, and all begin to compute once they have heard that all have it.
func (w WideArea) Sequential() []float64 {
	finished := make([]float64, len(w.Sites))
	for _, turn := range w.Turns {
		owner := w.Sites[turn.Owner]
		arrived := finished[turn.Owner] + owner.Latency + turn.Part*owner.Transfer
		began := max(arrived, slices.Max(finished)) + owner.Latency
		for i, site := range w.Sites {
			finished[i] = began + turn.Part*site.Computing
		}
	}
	return finished
}
