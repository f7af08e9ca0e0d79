package model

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

// A WideArea generalises Network to shares that do not match the speeds, links that
// differ, and any turns. Where none of that holds, its last site ends at Network's times.
type WideArea struct {
	Sites []Site
	Turns []Turn
}

// Finishes returns when each site ends. A site computes with a block once it has it, and has done
// with the one before. An owner sends its block when it begins to compute with the one before, or in
// the sequential form when it has done so; but not before its own last block has left.
func (w WideArea) Finishes(overlapped bool) []float64 {
	began, finished, sent := make([]float64, len(w.Sites)), make([]float64, len(w.Sites)), make([]float64, len(w.Sites))
	for _, turn := range w.Turns {
		owner, ready := w.Sites[turn.Owner], finished[turn.Owner]
		if overlapped {
			ready = began[turn.Owner]
		}
		sent[turn.Owner] = max(ready, sent[turn.Owner]) + turn.Part*owner.Transfer
		for i, site := range w.Sites {
			if began[i] = finished[i]; i != turn.Owner {
				began[i] = max(began[i], sent[turn.Owner]+owner.Latency)
			} else if !overlapped {
				began[i] = sent[i]
			}
			finished[i] = began[i] + turn.Part*site.Computing
		}
	}
	return finished
}
